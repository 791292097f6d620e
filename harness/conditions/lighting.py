"""Too little light, too much, and light from the wrong place."""

import math
from functools import cache, lru_cache

import cv2
import numpy as np

from harness.conditions.units import world_scale
from harness.core.boxes import Array
from harness.core.frames import CLIP_FRAMES, Frame
from harness.core.optics import (
    GAMMA,
    SKY_MM,
    add_light,
    as_mask,
    at_full_size,
    coarse_size,
    depth_mm,
    scale_light,
    seconds,
    smooth_noise,
    with_sensor_noise,
)
from harness.core.randomness import Key, Randomness, generator

_ELECTRONS_IN_GOOD_LIGHT = 1500
_STOPS_REGAINED = 0.3  # the share of lost light that automatic gain makes up
_SHADOW_TILE = 256
_SHADOW_MM_PER_TEXEL = 5
# The change in log light, in red, green and blue, for each mired: too warm, cool and green.
_CASTS = np.array([(0.0035, 0, -0.0065), (-0.0035, 0, 0.0065), (-0.003, 0.0015, -0.005)])


def low_light(frame: Frame, stops: float, randomness: Randomness) -> Array:
    gain = 2 ** (-stops * (1 - _STOPS_REGAINED))
    return with_sensor_noise(
        frame.image, _ELECTRONS_IN_GOOD_LIGHT * 2**-stops, gain, randomness.frame
    )


def overexposure(frame: Frame, stops: float, randomness: Randomness) -> Array:
    """Highlights clip, and bleed into what is beside them."""
    bright = scale_light(frame.image, 2**stops)
    small = cv2.resize(bright, coarse_size(bright), interpolation=cv2.INTER_LINEAR)
    clipped = cv2.subtract(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), np.array(215.0))
    return add_light(
        bright, cv2.convertScaleAbs(cv2.GaussianBlur(clipped, (0, 0), 2), alpha=0.8 * stops)
    )


@lru_cache(maxsize=CLIP_FRAMES)
def _sun(key: Key, time: float, width: int, height: int) -> tuple[Array, Array, Array]:
    """The rays' pattern, each pixel's squared distance from the sun, and the lens's ghosts."""
    rng = generator(key)
    drift = 0.12 * math.sin(rng.uniform(0, 2 * math.pi) + 0.5 * time)
    sun_x, sun_y = rng.uniform(-0.3, 0.3) + drift, rng.uniform(-0.36, -0.1) * height / width
    x = np.linspace(-0.5, 0.5, width, dtype=np.float32)
    y = np.linspace(-0.5, 0.5, height, dtype=np.float32)[:, None] * (height / width)
    rays = np.cos(3 * np.arctan2(y - sun_y, x - sun_x) + rng.uniform(0, math.pi)) ** 2
    rays *= rays
    rays *= rays
    ghosts = np.zeros((height, width), np.uint8)
    for along, radius in zip(rng.uniform(-1.2, 0.4, 3), rng.uniform(0.02, 0.07, 3), strict=True):
        centre = (round(width * (0.5 + along * sun_x)), round(height / 2 + width * along * sun_y))
        cv2.circle(ghosts, centre, round(width * radius), (26,), cv2.FILLED, cv2.LINE_AA)
    return 1 + 0.3 * rays * rays, (x - sun_x) ** 2 + (y - sun_y) ** 2, ghosts


def glare(frame: Frame, strength: float, randomness: Randomness) -> Array:
    """A low sun or a lamp in view: its veil, its rays and the ghosts it leaves in the lens."""
    rays, distance, ghosts = _sun(randomness.key, seconds(frame), *coarse_size(frame.image, 2))
    light = strength * rays / (0.35 + distance * 14) + 0.002 / (distance + 1e-4)
    veil = as_mask(1 - np.exp(-light))
    warm = cv2.merge(
        [veil, cv2.convertScaleAbs(veil, alpha=0.98), cv2.convertScaleAbs(veil, alpha=0.92)]
    )
    return add_light(frame.image, add_light(warm, ghosts))


@cache
def _shade_pattern() -> Array:
    """Window bars and foliage, shading half of the ground."""
    leaves = smooth_noise(np.random.default_rng(0), (_SHADOW_TILE, _SHADOW_TILE), (7, 18, 40))
    bars = np.sin(np.arange(_SHADOW_TILE) * 8 * np.pi / _SHADOW_TILE)
    return as_mask(0.5 + 5 * (leaves + bars).astype(np.float32))


def shadows(frame: Frame, stops: float, randomness: Randomness) -> Array:
    """Cast through the scene's depth, so that they lie on the floor and break across objects."""
    rng, (width, height) = randomness.episode, coarse_size(frame.image, 2)
    depth = depth_mm(frame, (width, height)) / world_scale(frame)
    # Far shadows would be finer than a pixel.
    ahead = np.minimum(depth, 1500) / _SHADOW_MM_PER_TEXEL
    right = np.linspace(-0.77, 0.77, width, dtype=np.float32)
    up = np.linspace(0.58, -0.58, height, dtype=np.float32)[:, None]
    bearing, start_u, start_v = rng.uniform(0, (2 * math.pi, _SHADOW_TILE, _SHADOW_TILE)).tolist()
    cos, sin = math.cos(bearing), math.sin(bearing)
    u = ahead * (right * cos + sin + 0.6 * up) + start_u
    v = ahead * (cos - right * sin + 0.8 * up) + (start_v + 30 * seconds(frame)) % _SHADOW_TILE
    shade = cv2.remap(_shade_pattern(), u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    shade[depth > SKY_MM / world_scale(frame)] = 0
    lit = cv2.convertScaleAbs(shade, alpha=2 ** (-stops / GAMMA) - 1, beta=255)
    return cv2.multiply(frame.image, at_full_size(lit, frame.image), scale=1 / 255)


def color_cast(frame: Frame, mireds: float, randomness: Randomness) -> Array:
    """A white balance that is too warm, too cool or, as under fluorescent tubes, too green."""
    gains = np.exp(_CASTS[randomness.episode.integers(len(_CASTS))] * mireds)
    return scale_light(frame.image, *gains / (gains @ (0.3, 0.55, 0.15)))

"""Fog, rain and snow. Each drop keeps its path from frame to frame, and hides behind objects.

Lengths are those of the indoor track, and grow with the frame's world.
"""

import math
from functools import lru_cache

import cv2
import numpy as np

from harness.conditions.units import world_scale
from harness.core.boxes import Array
from harness.core.frames import CLIP_FRAMES, Frame
from harness.core.optics import (
    BACKDROP_MM,
    blend_color,
    coarse_size,
    depth_mm,
    scale_of,
    seconds,
    size_of,
    smooth_noise,
)
from harness.core.randomness import Key, Randomness, generator

# Visibility is the distance at which 5% of an object's contrast is left.
_EXTINCTION = -math.log(0.05)
_MOST_PARTICLES = 2400
_MOST_LENS_DROPS = 40


def as_optical_depth(visibility_m: float) -> str:
    """Of a photo's backdrop, since a photo has no metres."""
    return f"optical depth {_EXTINCTION * BACKDROP_MM / (1000 * visibility_m):.1f}"


def _mist(frame: Frame, visibility_m: float, patchiness: Array | float = 1) -> Array:
    """Opacity by Koschmieder's law. Only real depth has edges that need the full size."""
    size = coarse_size(frame.image) if frame.depth is None else size_of(frame.image)
    if isinstance(patchiness, np.ndarray):
        patchiness = cv2.resize(patchiness, size)
    visibility_mm = 1000 * visibility_m * world_scale(frame)
    optical_depth = depth_mm(frame, size) * (patchiness * (-_EXTINCTION / visibility_mm))
    return cv2.convertScaleAbs(cv2.exp(optical_depth), alpha=-255, beta=255)


@lru_cache(maxsize=CLIP_FRAMES)
def _fog_banks(key: Key, time: float) -> tuple[Array, float]:
    """How thick the fog is across the picture, and its shade of grey."""
    rng, drift = generator(key), np.array([[1, 0, -(2 * time % 126)], [0, 1, 0]])
    banks = smooth_noise(rng, (64, 24), (8, 20))
    banks = cv2.warpAffine(banks, drift, (32, 24), borderMode=cv2.BORDER_REFLECT_101)
    return 1 + 0.12 * banks, float(rng.uniform(185, 215))


def fog(frame: Frame, visibility_m: float, randomness: Randomness) -> Array:
    patchiness, grey = _fog_banks(randomness.key, seconds(frame))
    return blend_color(frame.image, _mist(frame, visibility_m, patchiness), (grey,) * 3)


def _particles(
    frame: Frame, count: int, velocity: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The pixel and the nearness, from 0 to 1, of each particle in view. Near ones move faster."""
    x, y, remoteness = rng.random((_MOST_PARTICLES, 3))[:count].T
    nearness = (1 - remoteness) ** 2.5
    travelled = velocity * seconds(frame) * (0.4 + nearness[:, None])
    sway = 0.01 * np.sin(3 * seconds(frame) + 40 * y)
    pixels = (np.column_stack([x + sway, y]) + travelled) % 1 * (np.array(size_of(frame.image)) - 1)
    if frame.depth is None:
        return pixels, nearness
    columns, rows = pixels.astype(int).T
    in_front = frame.depth[rows, columns] > (40 + 400 * remoteness) * world_scale(frame)
    return pixels[in_front], nearness[in_front]


def _strokes(
    image: Array, starts: Array, ends: Array, layers: Array, looks: list[tuple[float, int]]
) -> Array:
    """A mask of lines; `looks` gives each layer's thickness and opacity, from far to near."""
    shrink = max(1, scale_of(image) / 1.25)
    mask = np.zeros(
        (math.ceil(image.shape[0] / shrink), math.ceil(image.shape[1] / shrink)), np.uint8
    )
    lines = (np.stack([starts, ends], axis=1) / shrink).round().astype(np.int32)
    for layer, (thickness, opacity) in enumerate(looks):
        width = max(1, round(thickness * scale_of(image) / shrink))
        cv2.polylines(mask, lines[layers == layer], False, (opacity,), width)
    return cv2.GaussianBlur(mask, (3, 3), 0)


def _overlaid(mist: Array, strokes: Array) -> Array:
    if mist.size < strokes.size:
        mist = cv2.resize(mist, size_of(strokes))
    else:
        strokes = cv2.resize(strokes, size_of(mist))
    return cv2.add(mist, cv2.multiply(cv2.bitwise_not(mist), strokes, scale=1 / 255))


@lru_cache(maxsize=128)
def _drop_opacity(width: int, height: int) -> Array:
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    return np.asarray(np.clip(3 * (1 - x**2 - y**2), 0, 0.92), np.float32)


def _wet_lens(image: Array, count: int, time: float, rng: np.random.Generator) -> None:
    """Each drop is a small lens: it shows a wider view, upside down and out of focus."""
    scale = scale_of(image)
    for x, y, size, creep in rng.random((_MOST_LENS_DROPS, 4))[:count].tolist():
        radius = max(1, round((4 + 10 * size**2) * scale))
        column, row = int(x * image.shape[1]), int((y + 0.04 * creep * time) % 1 * image.shape[0])
        drop, view = (
            image[max(0, row - reach) : row + reach, max(0, column - reach) : column + reach]
            for reach in (radius, 3 * radius)
        )
        refracted = cv2.resize(cv2.resize(cv2.flip(view, -1), (5, 5)), size_of(drop))
        brighter, opacity = cv2.convertScaleAbs(refracted, beta=12), _drop_opacity(*size_of(drop))
        drop[:] = cv2.blendLinear(brighter, drop, opacity, 1 - opacity)


def rain(frame: Frame, mm_per_hour: float, randomness: Randomness) -> Array:
    rng = randomness.episode
    fall = np.array([rng.uniform(-0.3, 0.3), 1])
    starts, nearness = _particles(frame, round(11 * mm_per_hour), 2.3 * fall, rng)
    ends = starts + fall * (7 + 26 * nearness[:, None]) * scale_of(frame.image)
    layers = np.digitize(nearness, (0.2, 0.75))
    streaks = _strokes(frame.image, starts, ends, layers, [(1, 70), (1, 125), (1.6, 120)])
    opacity = _overlaid(_mist(frame, 130 / mm_per_hour**0.7), streaks)
    image = blend_color(frame.image, opacity, (185.0,) * 3)
    _wet_lens(image, round(mm_per_hour / 4), seconds(frame), rng)
    return image


def snow(frame: Frame, flakes: float, randomness: Randomness) -> Array:
    rng = randomness.episode
    fall = np.array([rng.uniform(-0.5, 0.5), 1])
    starts, nearness = _particles(frame, round(flakes), 0.37 * fall, rng)
    ends = starts + fall * (0.5 + 3 * nearness[:, None]) * scale_of(frame.image)
    layers = np.digitize(nearness, (0.2, 0.6, 0.93))
    flurry = _strokes(frame.image, starts, ends, layers, [(1, 255), (2, 235), (3, 225), (6, 205)])
    return blend_color(frame.image, _overlaid(_mist(frame, 9000 / flakes), flurry), (238.0,) * 3)

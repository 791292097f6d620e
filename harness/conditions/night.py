"""A lit street at night: a dark sky, pools of coloured light, lamps in view and a long exposure."""

from functools import lru_cache

import cv2
import numpy as np

from harness.conditions.camera import motion_blur
from harness.conditions.units import world_scale
from harness.core.boxes import Array
from harness.core.frames import CLIP_FRAMES, Frame
from harness.core.optics import (
    GAMMA,
    SKY_MM,
    add_light,
    at_full_size,
    coarse_size,
    depth_mm,
    scale_of,
    seconds,
    size_of,
    smooth_noise,
    with_sensor_noise,
)
from harness.core.randomness import Key, Randomness, generator

# Light in red, green and blue: sodium, halogen, white LED, mercury and a shop's violet.
_LAMP_COLORS = np.array(
    [(1, 0.42, 0.12), (1, 0.8, 0.5), (0.9, 0.95, 1), (0.72, 1, 0.78), (1, 0.75, 1)]
)
_TAIL_LIGHT, _HEADLIGHT = np.array((1, 0.16, 0.08)), np.array((1, 0.92, 0.78))
_POOLS = 5
_MOST_LIGHTS = 64
_LIGHTS_A_STOP = 11
_BRIGHTEST = 2  # times a pixel's value, which is all that a byte of gain holds
_ELECTRONS_IN_GOOD_LIGHT = 3000


def _sky(frame: Frame, size: tuple[int, int]) -> Array:
    """From 0 to 1. In a photo it is whatever is bright, smooth and high up."""
    if frame.depth is not None and world_scale(frame) > 1:
        return (depth_mm(frame, size) > SKY_MM).astype(np.float32)
    small = cv2.resize(frame.image, size)
    blue = cv2.blur(small[..., 2], (3, 3)).astype(np.float32)
    rough = cv2.morphologyEx(small[..., 2], cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    bright = np.clip((np.minimum(blue, rough + 25.0) - 130) / 70, 0, 1)
    height = np.linspace(0, 1, size[1], dtype=np.float32)[:, None]
    return np.asarray(bright * np.clip((0.55 - height) / 0.2, 0, 1))


@lru_cache(maxsize=CLIP_FRAMES)
def _lighting(key: Key, time: float, width: int, height: int) -> tuple[Array, Array]:
    """The light that is everywhere, and that of the lamps' pools, which drift past."""
    rng = generator((*key, "lighting"))
    x = np.linspace(0, 1, width, dtype=np.float32)
    y = np.linspace(0, 1, height, dtype=np.float32)[:, None]
    main = _LAMP_COLORS[rng.integers(len(_LAMP_COLORS))]
    everywhere = (0.25 + 0.75 * np.clip(2 * y, 0, 1))[..., None] * (0.15 + 0.85 * main)
    pools = np.zeros((height, width, 3), np.float32)
    for across, down, radius, power, odd in rng.random((_POOLS, 5)).tolist():
        other = _LAMP_COLORS[rng.integers(len(_LAMP_COLORS))]
        away = (x - ((across + 0.05 * time) % 1.4 - 0.2)) ** 2 + (y - 0.3 - 0.6 * down) ** 2 / 2
        pool = np.exp(-away / (0.08 + 0.2 * radius) ** 2) * (0.2 + 2 * power**2)
        pools += pool[..., None] * (other if odd < 0.4 else main).astype(np.float32)
    shade = np.exp(0.4 * smooth_noise(rng, (width, height), (6, 16)))[..., None]
    return (everywhere * shade).astype(np.float32), pools * shade


def _relit(frame: Frame, stops: float, key: Key) -> Array:
    size = coarse_size(frame.image)
    everywhere, pools = _lighting(key, seconds(frame), *size)
    light = (everywhere * 2**-stops + pools * 2 ** (-stops / 4)) * (
        1 - 0.97 * _sky(frame, size)[..., None]
    )
    gain = cv2.convertScaleAbs(cv2.pow(light, 1 / GAMMA), alpha=255 / _BRIGHTEST)
    # With no light from the sky, nothing fills the shadows.
    curve = np.clip(290 * np.linspace(0, 1, 256) ** 1.3, 0, 255).astype(np.uint8)
    contrasty = cv2.LUT(frame.image, curve)
    return cv2.multiply(contrasty, at_full_size(gain, frame.image), scale=_BRIGHTEST / 255)


def _lights(image: Array, count: int, time: float, rng: np.random.Generator) -> Array:
    """Street lamps above, lit signs along the street, and vehicles' lights in pairs below."""
    lights, (width, height), scale = np.zeros_like(image), size_of(image), scale_of(image)
    for kind, across, down, size, shape, hue in rng.random((_MOST_LIGHTS, 6))[:count].tolist():
        x = round((across + 0.03 * time) % 1 * width)
        color = _LAMP_COLORS[int(hue * len(_LAMP_COLORS))]
        radius = max(1, round((0.6 + 4 * size**3) * scale))
        if kind < 0.5:
            y, reach = round((0.05 + 0.42 * down) * height), [0]
        elif kind < 0.75:
            y, reach = round((0.15 + 0.3 * down) * height), []
            corner = x + round(radius * (3 + 9 * shape)), y + round(radius * (5 - 2 * shape))
            cv2.rectangle(lights, (x, y), corner, (255 * color**0.5).tolist(), cv2.FILLED)
        else:
            y, reach = round((0.38 + 0.25 * down) * height), [0, round(radius * (6 + 6 * shape))]
            color = _TAIL_LIGHT if hue < 0.5 else _HEADLIGHT
        for step in reach:
            cv2.circle(lights, (x + step, y), radius, (255 * color).tolist(), -1, cv2.LINE_AA)
    return lights


def _with_halos(image: Array, lights: Array) -> Array:
    small = cv2.resize(lights, coarse_size(image, 2), interpolation=cv2.INTER_AREA)
    near = cv2.GaussianBlur(small, (7, 7), 1.5)
    tiny = cv2.resize(near, coarse_size(image), interpolation=cv2.INTER_AREA).astype(np.float32)
    far = cv2.convertScaleAbs(cv2.GaussianBlur(tiny, (0, 0), 3.5), alpha=3)
    halos = cv2.addWeighted(near, 1.3, cv2.resize(far, size_of(near)), 1, 0)
    # The middle of a lamp clips, so only its halo keeps the colour.
    return cv2.addWeighted(add_light(image, halos), 1, lights, 2.5, 0)


def night(frame: Frame, stops: float, randomness: Randomness) -> Array:
    rng = randomness.episode
    smear = 1 + 2.2 * stops * rng.random() ** 2
    lights = _lights(frame.image, round(_LIGHTS_A_STOP * stops), seconds(frame), rng)
    lit = _with_halos(_relit(frame, stops, randomness.key), lights)
    exposed = motion_blur(Frame(frame.info, lit), smear, randomness)
    return with_sensor_noise(
        exposed, _ELECTRONS_IN_GOOD_LIGHT * 2 ** (-stops / 2), 1, rng=randomness.frame
    )

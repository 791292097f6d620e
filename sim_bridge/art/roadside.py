"""What lines the road, seen square on: houses, trees, hedges and posts; and the shade they cast."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sim_bridge.art.clutter import cloud, draw_clutter
from sim_bridge.art.skyline import draw_building, draw_tree

ROADSIDES = 3
TEXEL_MM, LENGTH, HEIGHT = 80.0, 3072, 160
BLUR_LEVELS = 7
SHADE_TEXEL_MM, SHADE_SIDE = 400.0, 512
_COARSER = 3  # buildings are drawn to the skyline's scale
_LOW = 22  # texels: about as high as a person


def _houses(rng: np.random.Generator) -> NDArray[Any]:
    row = np.zeros((HEIGHT // _COARSER, LENGTH // _COARSER, 4), np.uint8)
    for x in rng.integers(row.shape[1] - 110, size=int(rng.integers(5, 14))).tolist():
        draw_building(row, rng, x, rng.uniform(25, 50), 0)
    return cv2.resize(row, (LENGTH, HEIGHT))


def _street_level(row: NDArray[Any], rng: np.random.Generator) -> None:
    """Fences, bins and whatever else stands behind an object, and hides its outline."""
    things = draw_clutter(rng, LENGTH, _LOW, 2500)
    grey = things.mean(axis=2, keepdims=True)
    muted = 255 * ((0.75 * grey + 0.25 * things) / 255) ** 1.8
    for x in rng.integers(LENGTH, size=70).tolist():
        stretch = slice(-int(rng.integers(8, _LOW)), None), slice(x, x + int(rng.integers(8, 70)))
        row[..., :3][stretch], row[..., 3][stretch] = muted[stretch], 255
    for x in rng.integers(LENGTH, size=40).tolist():
        shade = float(rng.uniform(30, 190))
        top = HEIGHT - int(rng.integers(20, 90))
        cv2.line(row, (x, HEIGHT), (x, top), (shade, shade, shade, 255), int(rng.integers(1, 4)))


@cache
def roadside(number: int) -> NDArray[Any]:
    """Premultiplied RGBA, stacked: each copy is twice as blurred along the road as the last."""
    rng = np.random.default_rng([number, 5])
    row = _houses(rng)
    for count, lowest, tallest in ((30, 70, 150), (90, 14, 45)):
        for x in rng.integers(60, LENGTH - 60, count).tolist():
            draw_tree(row, rng, x, rng.uniform(lowest, tallest), 0)
    _street_level(row, rng)
    patches = sum(
        strength * cloud(rng, LENGTH, HEIGHT, cells)
        for cells, strength in ((40, 0.3), (250, 0.15), (1500, 0.12))
    )
    row[..., :3] = np.minimum(row[..., :3] * (0.7 * np.exp(patches))[..., None], row[..., 3:])
    row[:2] = 0
    blurs = ((2**level + (level > 0), 1 + 2 * (level // 4)) for level in range(BLUR_LEVELS))
    return np.vstack([cv2.blur(row, size) for size in blurs])


@cache
def shade_pattern() -> NDArray[Any]:
    """1 in the shade, which lies in ragged bands across the road. Columns run along it."""
    rng, side = np.random.default_rng(6), SHADE_SIDE
    along, across = np.fft.rfftfreq(side), np.fft.fftfreq(side)[:, None]
    gains = 1 / np.maximum(np.hypot(along, 2 * across), 0.02) ** 1.8
    field = np.fft.irfft2(np.fft.rfft2(rng.standard_normal((side, side))) * gains)
    return np.asarray(np.clip(0.4 + 3 * field / field.std(), 0, 1), np.float32)

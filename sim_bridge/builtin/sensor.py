"""What a small camera adds to a perfect picture: softness, dark corners and grain."""

import zlib
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_LENS_SOFTNESS = 0.55
_VIGNETTE = 0.25
_GRAIN, _GRAIN_SHIFTS = 3.0, 64  # its spread is in pixel values


@lru_cache(maxsize=2)
def _vignette(width: int, height: int) -> NDArray[np.uint8]:
    x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
    return np.dstack([255 * (1 - _VIGNETTE * (x**2 + y**2) / 2)] * 3).astype(np.uint8)


def softened(image: NDArray[Any]) -> NDArray[Any]:
    image = cv2.GaussianBlur(image, (3, 3), _LENS_SOFTNESS)
    return cv2.multiply(image, _vignette(*image.shape[1::-1]), scale=1 / 255)


@lru_cache(maxsize=2)
def _grain(height: int, width: int) -> NDArray[Any]:
    shape = (height + _GRAIN_SHIFTS, width + _GRAIN_SHIFTS)
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    return cv2.cvtColor((128.5 + _GRAIN * noise).astype(np.uint8), cv2.COLOR_GRAY2RGB)


def with_grain(image: NDArray[Any], *seed: float) -> NDArray[Any]:
    """No photo is perfectly smooth, and detectors take a smooth surface for plastic."""
    height, width = image.shape[:2]
    top, left = divmod(zlib.crc32(np.array(seed, "<f8").data) % _GRAIN_SHIFTS**2, _GRAIN_SHIFTS)
    grain = _grain(height, width)[top : top + height, left : left + width]
    return cv2.addWeighted(image, 1, grain, 1, -128)

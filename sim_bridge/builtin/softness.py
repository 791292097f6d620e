"""The softness and the dark corners of the indoor robots' small camera."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_LENS_SOFTNESS = 0.55
_VIGNETTE = 0.25


@lru_cache(maxsize=2)
def _vignette(width: int, height: int) -> NDArray[np.uint8]:
    x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
    return np.dstack([255 * (1 - _VIGNETTE * (x**2 + y**2) / 2)] * 3).astype(np.uint8)


def softened(image: NDArray[Any]) -> NDArray[Any]:
    image = cv2.GaussianBlur(image, (3, 3), _LENS_SOFTNESS)
    return cv2.multiply(image, _vignette(*image.shape[1::-1]), scale=1 / 255)

"""An image sensor's noise: photons counted with Poisson error, then amplified."""

from functools import cache, lru_cache

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.core.optics import LINEAR, encoded

_READ_NOISE_ELECTRONS = 0.6
_GRAIN_SIDE = 512
_GRAIN_SPREAD = 32


@cache
def _grain() -> Array:
    """Drawing fresh normals costs more than a network does; frames cut windows from this sheet."""
    normals = np.random.default_rng(0).standard_normal((_GRAIN_SIDE, _GRAIN_SIDE, 3), np.float32)
    return np.asarray(np.clip(normals * _GRAIN_SPREAD, -127, 127).round(), np.int8)


@lru_cache(maxsize=4)
def _sheet(rows: int, columns: int) -> Array:
    return np.tile(_grain(), (rows, columns, 1))


@lru_cache(maxsize=64)
def _response(electrons: float, gain: float) -> tuple[Array, Array]:
    """The mean and the spread of the pixel value that each clean value becomes."""
    deviations = np.linspace(-3.5, 3.5, 57)
    weights = np.exp(-(deviations**2) / 2)
    counted = LINEAR[:, None] * electrons
    values = encoded(
        gain * (counted + np.sqrt(counted + _READ_NOISE_ELECTRONS**2) * deviations) / electrons
    )
    mean = np.average(values, axis=1, weights=weights)
    spread = np.sqrt(np.average((values - mean[:, None]) ** 2, axis=1, weights=weights))
    return mean.round().astype(np.uint8), spread.round().astype(np.int8)


def sensed(image: Array, electrons: float, gain: float, rng: np.random.Generator) -> Array:
    """As seen by a sensor that counts `electrons` at white, with the result multiplied by
    `gain`.
    """
    mean, spread = _response(electrons, gain)
    height, width = image.shape[:2]
    top, left = rng.integers(_GRAIN_SIDE, size=2)
    sheet = _sheet(height // _GRAIN_SIDE + 2, width // _GRAIN_SIDE + 2)
    noise = cv2.multiply(
        sheet[top : top + height, left : left + width],
        cv2.LUT(image, spread),
        scale=1 / _GRAIN_SPREAD,
    )
    return cv2.add(cv2.LUT(image, mean), noise, dtype=cv2.CV_8U)

"""An image sensor's noise: photons counted with Poisson error, then amplified."""

from functools import cache, lru_cache

import cv2
import numpy as np
from numpy.random import Generator

from harness.core.boxes import Array
from harness.core.optics import LINEAR, gamma_encoded

_READ_NOISE_ELECTRONS = 0.6
_GRAIN_SIDE = 512
_GRAIN_SPREAD = 32


@cache
def _grain() -> Array:
    """Drawing fresh normals costs more than a network does; frames cut windows from this tile."""
    normals = np.random.default_rng(0).standard_normal((_GRAIN_SIDE, _GRAIN_SIDE, 3), np.float32)
    return np.asarray(np.clip(normals * _GRAIN_SPREAD, -127, 127).round(), np.int8)


@lru_cache(maxsize=4)
def _tiled_grain(columns: int) -> Array:
    return np.tile(_grain(), (2, columns, 1))


@lru_cache(maxsize=64)
def _response(electrons: float, gain: float) -> tuple[Array, Array]:
    """The mean, less 128, and the spread of the pixel value that each clean value becomes."""
    deviations = np.linspace(-3.5, 3.5, 57)
    weights = np.exp(-(deviations**2) / 2)
    counted = LINEAR[:, None] * electrons
    values = gamma_encoded(
        gain * (counted + np.sqrt(counted + _READ_NOISE_ELECTRONS**2) * deviations) / electrons
    )
    mean = np.average(values, axis=1, weights=weights)
    spread = np.sqrt(np.average((values - mean[:, None]) ** 2, axis=1, weights=weights))
    return (mean.round() - 128).astype(np.int8), spread.round().astype(np.int8)


def with_sensor_noise(image: Array, electrons: float, gain: float, rng: Generator) -> Array:
    """The sensor counts `electrons` at white, and multiplies the result by `gain`."""
    mean, spread = _response(electrons, gain)
    top, left = rng.integers(_GRAIN_SIDE, size=2)
    width = image.shape[1]
    grain = _tiled_grain(width // _GRAIN_SIDE + 2)[top : top + _GRAIN_SIDE, left : left + width]
    signed = cv2.LUT(image, mean)  # OpenCV adds bytes of one type five times as fast as mixed ones
    for row in range(0, len(image), _GRAIN_SIDE):
        rows = slice(row, row + _GRAIN_SIDE)
        spreads = cv2.LUT(image[rows], spread)
        noise = cv2.multiply(grain[: len(spreads)], spreads, spreads, scale=1 / _GRAIN_SPREAD)
        cv2.add(signed[rows], noise, signed[rows])
    noisy: Array = signed.view(np.uint8)
    noisy += 128
    return noisy

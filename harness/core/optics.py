"""What the conditions share: light, depth, smooth fields and an image sensor's noise."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.core.frames import Frame

GAMMA = 2.2
LINEAR = (np.arange(256) / 255) ** GAMMA  # the light that each pixel value stands for
_REFERENCE_PIXELS = 320 * 240
_COARSE_PIXELS = 80 * 60
_ASSUMED_FPS = 10
# A photo is taken to show a ground plane up to this row, and a backdrop above it.
_HORIZON = 0.55
BACKDROP_MM = 700
SKY_MM = 500_000  # in a real depth map, whatever is farther is sky
_READ_NOISE_ELECTRONS = 0.6
_GRAIN_SIDE = 512
_GRAIN_SPREAD = 32


def gamma_encoded(light: Array) -> Array:
    """Pixel values, not yet rounded, for amounts of light."""
    return np.asarray(255 * np.clip(light, 0, 1) ** (1 / GAMMA))


@lru_cache(maxsize=64)
def _exposure_table(gains: tuple[float, ...]) -> Array:
    return gamma_encoded(LINEAR[:, None] * gains).round().astype(np.uint8)[None]


def scale_light(image: Array, *gains: float) -> Array:
    """Multiplies the light, by one gain or one for each channel."""
    return cv2.LUT(image, _exposure_table(gains))


def size_of(image: Array) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def scale_of(image: Array) -> float:
    """Lengths in pixels are stated for 320×240, and grow with the picture."""
    return math.sqrt(image.shape[0] * image.shape[1] / _REFERENCE_PIXELS)


def coarse_size(image: Array, detail: int = 1) -> tuple[int, int]:
    """Smooth effects are worked out at this size, then enlarged."""
    shrink = min(1, detail * math.sqrt(_COARSE_PIXELS / (image.shape[0] * image.shape[1])))
    return max(2, round(image.shape[1] * shrink)), max(2, round(image.shape[0] * shrink))


def seconds(frame: Frame) -> float:
    return frame.info.frame / _ASSUMED_FPS if math.isnan(frame.info.time_s) else frame.info.time_s


@lru_cache(maxsize=8)
def _ground_plane(width: int, height: int) -> Array:
    below = np.maximum((np.arange(height) + 0.5) / height - _HORIZON, 0)
    return np.repeat((BACKDROP_MM / (1 + 7 * below)).astype(np.float32)[:, None], width, axis=1)


def depth_mm(frame: Frame, size: tuple[int, int]) -> Array:
    if frame.depth is None:
        return _ground_plane(*size)
    depth = frame.depth
    if size != size_of(depth):
        depth = cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST)
    return depth.astype(np.float32)


def smooth_noise(rng: np.random.Generator, size: tuple[int, int], cells: Sequence[int]) -> Array:
    """Of about unit spread. Each further entry of `cells` adds finer, fainter detail."""
    field = np.zeros(size[::-1], np.float32)
    for octave, across in enumerate(cells):
        bumps = rng.standard_normal((max(2, across * size[1] // size[0]), across), np.float32)
        field += cv2.resize(bumps, size, interpolation=cv2.INTER_CUBIC) * 0.5**octave
    return field


def as_mask(share: Array) -> Array:
    """Shares from 0 to 1 as bytes."""
    return cv2.convertScaleAbs(cv2.max(share, 0.0), alpha=255)


def at_full_size(field: Array, image: Array) -> Array:
    """`field` at the image's size, with three channels."""
    if field.shape[:2] != image.shape[:2]:
        field = cv2.resize(field, size_of(image), interpolation=cv2.INTER_LINEAR)
    return field if field.ndim == 3 else cv2.cvtColor(field, cv2.COLOR_GRAY2RGB)


def blend_color(image: Array, opacity: Array, color: Sequence[float]) -> Array:
    """Lays `color` over the image. `opacity` is a mask of bytes, of any size."""
    cover = at_full_size(opacity, image)
    blend = cv2.bitwise_not(cover)
    cv2.multiply(image, blend, blend, scale=1 / 255)
    if len(set(color)) == 1:
        return cv2.addWeighted(blend, 1, cover, color[0] / 255, 0, blend)
    return cv2.add(blend, cv2.transform(cover, np.diag(color) / 255), blend)


def add_light(image: Array, light: Array) -> Array:
    """Adds stray light, of any size, without ever quite clipping."""
    light = at_full_size(light, image)
    added = cv2.bitwise_not(image)
    cv2.multiply(added, light, added, scale=1 / 255)
    return cv2.add(image, added, added)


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


def with_sensor_noise(
    image: Array, electrons: float, gain: float, rng: np.random.Generator
) -> Array:
    """The sensor counts `electrons` at white with Poisson error, and multiplies by `gain`."""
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

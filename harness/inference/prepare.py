"""Turns an image into a network's input, and the network's boxes back into the image's pixels."""

from functools import lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.inference.card import Preprocessing
from harness.inference.detections import Tensor

_LETTERBOX_GREY = 114


def _input_table(spec: Preprocessing, wanted: Tensor) -> Array:
    """The input value for each of the 256 pixel values, in one column or one per channel."""
    pixels = np.arange(256.0)[:, None]
    dtype = wanted.values.dtype
    if dtype.kind == "f":
        return np.asarray((pixels - (spec.mean or 0)) / (spec.std or 1), dtype)
    limits = np.iinfo(dtype)
    if spec.mean is None or spec.std is None:
        return (pixels + limits.min).astype(dtype)
    steps = (pixels - spec.mean) / spec.std / wanted.scale + wanted.zero_point
    return np.asarray(np.clip(steps.round(), limits.min, limits.max), dtype)


class _Placement(NamedTuple):
    """Where an image lies in the input, and how a normalised box maps back onto the image."""

    size: tuple[int, int]
    region: tuple[slice, slice]
    scale: Array
    offset: Array
    limit: Array


def _placement(spec: Preprocessing, height: int, width: int) -> _Placement:
    size = full = spec.width, spec.height
    if spec.resize != "stretch":
        ratio = min(spec.width / width, spec.height / height)
        size = max(1, round(width * ratio)), max(1, round(height * ratio))
    left, top = (spec.width - size[0]) // 2, (spec.height - size[1]) // 2
    stretch = np.divide((width, height), size)
    region = slice(top, top + size[1]), slice(left, left + size[0])
    back = full * stretch, (left, top) * stretch, np.array((width, height), float)
    return _Placement(size, region, *(np.tile(one, 2) for one in back))


class Preparer:
    def __init__(self, spec: Preprocessing, wanted: Tensor) -> None:
        self._spec = spec
        self._placement = lru_cache(64)(partial(_placement, spec))
        self._table = np.ascontiguousarray(_input_table(spec, wanted)[None])
        pixels = np.arange(256)[:, None]
        self._unchanged = self._table.dtype == np.uint8 and bool((self._table == pixels).all())
        self._shifted = self._table.dtype == np.int8 and bool((self._table == pixels - 128).all())
        # The padding is kept from frame to frame, so that only the picture is converted.
        self._input = np.empty((spec.height, spec.width, 3), self._table.dtype)
        self._padded_around: tuple[int, int] | None = None

    def __call__(self, image: Array) -> Array:
        """The next call may overwrite the array that this one returns."""
        size, region = self._placement(*image.shape[:2])[:2]
        if image.shape[1::-1] != size:
            image = cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
        if self._spec.channels == "bgr":
            image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        if self._unchanged and image.shape == self._input.shape:
            return image
        if size != self._padded_around:
            self._input[0] = self._table[0, _LETTERBOX_GREY]
            self._input[1:], self._padded_around = self._input[0], size
        if self._shifted:
            np.bitwise_xor(image, 128, out=self._input[region].view(np.uint8))
        else:
            cv2.LUT(image, self._table, self._input[region])
        return self._input

    def to_image(self, boxes: Array, image: Array) -> Array:
        """From normalised coordinates of the network's input to the image's pixels, clipped."""
        if not len(boxes):
            return np.zeros((0, 4), np.float32)
        scale, offset, limit = self._placement(*image.shape[:2])[2:]
        return np.asarray(np.minimum(np.maximum(boxes * scale - offset, 0), limit), np.float32)

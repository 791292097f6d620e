"""Turns an image into a network's input, and the network's boxes back into the image's pixels."""

from functools import lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from harness.core.boxes import Array, Tensor
from harness.inference.card import Preprocessing

_LETTERBOX_GREY = 114
_CONVERSIONS = {"bgr": cv2.COLOR_RGB2BGR, "grey": cv2.COLOR_RGB2GRAY}


def _input_table(spec: Preprocessing, wanted: Tensor) -> Array:
    """The input value for each of the 256 pixel values, in one column or one per channel."""
    pixels = np.arange(256.0)[:, None]
    dtype = wanted.values.dtype
    if dtype.kind == "f":
        return np.asarray((pixels - (spec.mean or 0)) / (spec.std or 1), dtype)
    limits = np.iinfo(dtype)
    if spec.mean is None and dtype.itemsize == 1:
        return (pixels + limits.min).astype(dtype)
    steps = (pixels - (spec.mean or 0)) / (spec.std or 1) / wanted.scale + wanted.zero_point
    return np.asarray(np.clip(steps.round(), limits.min, limits.max), dtype)


class _Placement(NamedTuple):
    """Where an image lies in the input, and how a normalised box maps back onto the image."""

    size: tuple[int, int]  # to which the image is resized
    kept: tuple[slice, slice]  # the part of it that fits
    region: tuple[slice, slice]  # the part of the input that it fills
    scale: Array
    offset: Array
    limit: Array


def _placement(spec: Preprocessing, height: int, width: int) -> _Placement:
    size = full = spec.width, spec.height
    is_top_left = spec.resize == "letterbox_top_left"
    if spec.resize != "stretch":
        ratio = (max if spec.resize == "crop" else min)(spec.width / width, spec.height / height)
        whole = int if is_top_left else round  # as YOLOX and Ultralytics do
        size = max(1, whole(width * ratio)), max(1, whole(height * ratio))
    left, top = (0, 0) if is_top_left else ((full[0] - size[0]) // 2, (full[1] - size[1]) // 2)
    kept = slice(max(0, -top), full[1] - top), slice(max(0, -left), full[0] - left)
    region = slice(max(0, top), top + size[1]), slice(max(0, left), left + size[0])
    stretch = np.divide((width, height), size)
    back = full * stretch, (left, top) * stretch, np.array((width, height), float)
    return _Placement(size, kept, region, *(np.tile(one, 2) for one in back))


class Preparer:
    def __init__(self, spec: Preprocessing, wanted: Tensor, channels_first: bool = False) -> None:
        self._spec, self._channels_first = spec, channels_first
        self._placement = lru_cache(64)(partial(_placement, spec))
        table, pixels = _input_table(spec, wanted), np.arange(256)[:, None]
        is_bytes = table.itemsize == 1 and not channels_first
        self._unchanged = is_bytes and bool((table == pixels).all())
        self._shifted = is_bytes and bool((table == pixels - 128).all())
        # The padding is kept from frame to frame, so that only the picture is converted.
        channels = 1 if spec.channels == "grey" else 3
        planes = np.empty((channels, spec.height, spec.width), table.dtype)
        self._input = (
            planes.transpose(1, 2, 0)
            if channels_first
            else planes.reshape(spec.height, spec.width, channels)
        )
        self._padded_around: tuple[int, int] | None = None
        # OpenCV's tables cannot hold every type, and need only carry the bits.
        self._table = table.view(np.int16 if table.itemsize == 2 else table.dtype)[None]
        self._written = self._input.view(self._table.dtype)
        columns = np.broadcast_to(self._table[0], (256, channels)).T
        self._channel_tables = np.ascontiguousarray(columns)

    def __call__(self, image: Array) -> Array:
        """Shaped (rows, columns, channels). The next call may overwrite it."""
        size, kept, region = self._placement(*image.shape[:2])[:3]
        if image.shape[1::-1] != size:
            image = cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
        if self._spec.resize == "crop":
            image = image[kept]
        if self._spec.channels != "rgb":
            image = np.atleast_3d(cv2.cvtColor(image, _CONVERSIONS[self._spec.channels]))
        if self._unchanged and image.shape == self._input.shape:
            return image
        if size != self._padded_around:
            padding = 0 if self._spec.resize == "letterbox_black" else _LETTERBOX_GREY
            self._written[0] = self._table[0, padding]
            self._written[1:], self._padded_around = self._written[0], size
        self._convert(image, self._written[region])
        return self._input

    def _convert(self, image: Array, target: Array) -> None:
        if self._shifted:
            np.bitwise_xor(image, 128, out=target.view(np.uint8))
        elif self._channels_first:
            for channel, plane in enumerate(cv2.split(image)):
                cv2.LUT(plane, self._channel_tables[channel], target[..., channel])
        else:
            cv2.LUT(image, self._table, target)

    def to_image(self, boxes: Array, image: Array) -> Array:
        """From normalised coordinates of the network's input to the image's pixels, clipped."""
        if not len(boxes):
            return np.zeros((0, 4), np.float32)
        scale, offset, limit = self._placement(*image.shape[:2])[3:]
        return np.asarray(np.minimum(np.maximum(boxes * scale - offset, 0), limit), np.float32)

"""Turns an image into a network's input."""

from functools import lru_cache

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.inference.card import Preprocessing
from harness.inference.detections import Tensor

_LETTERBOX_GREY = (114, 114, 114)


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


@lru_cache(maxsize=64)
def _way_back(
    input_size: tuple[int, int],
    inner: tuple[int, int],
    corner: tuple[int, int],
    size: tuple[int, int],
) -> tuple[Array, Array, Array]:
    """A box's scale, offset and limit, for an image of `size` that lay in the network's input."""
    stretch = np.divide(size, inner)
    return (
        np.tile(input_size * stretch, 2),
        np.tile(corner * stretch, 2),
        np.tile(size, 2).astype(float),
    )


class Preparer:
    def __init__(self, spec: Preprocessing, wanted: Tensor) -> None:
        self._spec = spec
        self._table = np.ascontiguousarray(_input_table(spec, wanted)[None])
        pixels = np.arange(256)[:, None]
        self._unchanged = self._table.dtype == np.uint8 and bool((self._table == pixels).all())
        self._shifted = self._table.dtype == np.int8 and bool((self._table == pixels - 128).all())

    def __call__(self, image: Array) -> Array:
        spec = self._spec
        (width, height), (left, top) = self._layout(image)
        if image.shape[:2] != (height, width):
            image = cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)
        if (width, height) != (spec.width, spec.height):
            bottom, right = spec.height - height - top, spec.width - width - left
            image = cv2.copyMakeBorder(
                image, top, bottom, left, right, cv2.BORDER_CONSTANT, value=_LETTERBOX_GREY
            )
        if spec.channels == "bgr":
            image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        if self._shifted:
            return (image ^ 128).view(np.int8)
        return image if self._unchanged else cv2.LUT(image, self._table)

    def to_image(self, boxes: Array, image: Array) -> Array:
        """From shares of the network's input to the image's pixels, clipped."""
        if not len(boxes):
            return np.zeros((0, 4), np.float32)
        input_size = self._spec.width, self._spec.height
        scale, offset, limit = _way_back(input_size, *self._layout(image), image.shape[1::-1])
        return np.asarray(np.minimum(np.maximum(boxes * scale - offset, 0), limit), np.float32)

    def _layout(self, image: Array) -> tuple[tuple[int, int], tuple[int, int]]:
        """The size of the image inside the input, and its top-left corner there."""
        width, height = self._spec.width, self._spec.height
        if self._spec.resize == "stretch":
            return (width, height), (0, 0)
        scale = min(width / image.shape[1], height / image.shape[0])
        inner = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
        return inner, ((width - inner[0]) // 2, (height - inner[1]) // 2)

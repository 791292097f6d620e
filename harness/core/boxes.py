"""Boxes are rows of x1, y1, x2, y2 in pixels, measured from the picture's top-left corner."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def area(boxes: Array) -> Array:
    return np.asarray((boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1]))


def intersection(a: Array, b: Array) -> Array:
    """Pairs rows by broadcasting, as `iou` does."""
    # A side at a time, since NumPy is slow along an axis of length 2.
    width, height = (
        np.maximum(np.minimum(a[..., n + 2], b[..., n + 2]) - np.maximum(a[..., n], b[..., n]), 0)
        for n in (0, 1)
    )
    return np.asarray(width * height)


def iou(a: Array, b: Array) -> Array:
    shared = intersection(a, b)
    return np.asarray(shared / np.maximum(area(a) + area(b) - shared, 1e-12))

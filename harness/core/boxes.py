"""Boxes, and the one form that detections take from a decoder to a metric.

Boxes are rows of x1, y1, x2, y2 in pixels, measured from the picture's top-left corner.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# Kept this low so that a result set can be scored again at another confidence.
LOWEST_CONFIDENCE = 0.05
MOST_DETECTIONS = 100
# From this share of a network's usual threshold, a detection is a sign that something is there.
FAINTEST_SHARE = 0.4


class Tensor(NamedTuple):
    """A runtime's output as it came; the numbers meant are (values - zero_point) * scale."""

    values: Array
    scale: float = 1.0
    zero_point: int = 0

    def real(self, rows: Array | slice = slice(None)) -> Array:
        return (self.values[rows].astype(np.float32) - self.zero_point) * self.scale


@dataclass(frozen=True)
class Detections:
    boxes: Array  # (n, 4), in the pixels of the image that was given; a decoder's are normalised
    confidences: Array
    labels: Array  # indices into the detector's `classes`
    features: tuple[Tensor, ...] = ()  # backbone layers, each (rows, columns, channels)
    frames: Any = None  # where they are those of many frames, an array of each one's frame

    def __len__(self) -> int:
        return len(self.confidences)

    def where(self, chosen: Array) -> "Detections":
        """Those that a mask or an array of indices picks."""
        frames = None if self.frames is None else self.frames[chosen]
        columns = self.boxes[chosen], self.confidences[chosen], self.labels[chosen]
        return Detections(*columns, self.features, frames)

    def above(self, confidence: float) -> "Detections":
        return self.where(self.confidences >= confidence)

    @classmethod
    def joined(cls, parts: Sequence["Detections"], first_frames: Any = ()) -> "Detections":
        """`first_frames` has the number that each part's frame 0 gets, if frames are wanted."""
        frames = (part.frames + first for part, first in zip(parts, first_frames, strict=False))
        return cls(
            np.concatenate([NO_DETECTIONS.boxes, *(part.boxes for part in parts)]),
            np.concatenate([NO_DETECTIONS.confidences, *(part.confidences for part in parts)]),
            np.concatenate([NO_DETECTIONS.labels, *(part.labels for part in parts)]),
            frames=np.concatenate([NO_DETECTIONS.labels, *frames]),
        )


NO_DETECTIONS = Detections(
    np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64)
)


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


class Detector(Protocol):
    """Whatever finds objects: a model with its card, or a user's own object."""

    @property
    def classes(self) -> Sequence[str | None]: ...

    def detect(self, image: Array) -> Detections:
        """`image` is RGB, uint8, of any size."""

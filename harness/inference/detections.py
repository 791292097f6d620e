"""What a detector is, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from harness.core.boxes import Array

# Kept this low so that a result set can be scored again at another confidence.
LOWEST_CONFIDENCE = 0.05
MOST_DETECTIONS = 100


class Tensor(NamedTuple):
    """A runtime's output as it came; the numbers meant are (values - zero_point) * scale."""

    values: Array
    scale: float = 1.0
    zero_point: int = 0

    def real(self, rows: Array | slice = slice(None)) -> Array:
        return (self.values[rows].astype(np.float32) - self.zero_point) * self.scale


@dataclass(frozen=True)
class Detections:
    boxes: Array  # (n, 4): x1, y1, x2, y2 in the pixels of the image that was given
    confidences: Array
    labels: Array  # places in the detector's `classes`
    features: tuple[Tensor, ...] = ()  # backbone layers, each (rows, columns, channels)

    def __len__(self) -> int:
        return len(self.confidences)

    def above(self, confidence: float) -> "Detections":
        kept = self.confidences >= confidence
        return Detections(
            self.boxes[kept], self.confidences[kept], self.labels[kept], self.features
        )


class Detector(Protocol):
    @property
    def classes(self) -> Sequence[str | None]: ...

    def detect(self, image: Array) -> Detections:
        """`image` is RGB, uint8, of any size."""

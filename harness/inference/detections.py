"""What a detector is, and what it returns."""

from collections.abc import Sequence
from typing import Protocol

from harness.core.boxes import Array
from harness.core.boxes import Detections as Detections
from harness.core.boxes import Tensor as Tensor

# Kept this low so that a result set can be scored again at another confidence.
LOWEST_CONFIDENCE = 0.05
MOST_DETECTIONS = 100


class Detector(Protocol):
    @property
    def classes(self) -> Sequence[str | None]: ...

    def detect(self, image: Array) -> Detections:
        """`image` is RGB, uint8, of any size."""

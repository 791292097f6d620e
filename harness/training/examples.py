"""A training picture with its boxes."""

from dataclasses import dataclass

import numpy as np

from harness.core.boxes import Array, area


@dataclass(frozen=True)
class Example:
    image: Array
    boxes: Array
    labels: Array
    visible: Array  # each box's visible share; 0 teaches that it is background

    @classmethod
    def empty(cls, image: Array) -> "Example":
        return cls(image, np.zeros((0, 4), np.float32), np.zeros(0, int), np.zeros(0))

    def clipped(self) -> "Example":
        height, width = self.image.shape[:2]
        boxes = np.clip(self.boxes, 0, (width, height, width, height))
        return Example(
            self.image, boxes, self.labels, self.visible * area(boxes) / area(self.boxes)
        )

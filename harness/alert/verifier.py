"""The verifier: a tiny classifier that takes a close look at a box which the detector drew."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from harness.alert.convnet import Layers, Shape, forward, standardised
from harness.boxes import Array

CROP_SIDE = 20
_CONTEXT = 1.2  # the crop's size, in boxes


def verifier_shapes(classes: int) -> tuple[Shape, ...]:
    """The output after the last class stands for no object."""
    return Shape(4, 4, 32), Shape(5, 5, 64), Shape(1, 1, classes + 1)


def crop(image: Array, box: Sequence[float]) -> Array:
    x1, y1, x2, y2 = box
    across, down = (x2 - x1) * _CONTEXT / CROP_SIDE, (y2 - y1) * _CONTEXT / CROP_SIDE
    middle = (CROP_SIDE - 1) / 2
    left, top = (x1 + x2 - 1) / 2 - across * middle, (y1 + y2 - 1) / 2 - down * middle
    return cv2.warpAffine(
        image,
        np.array([[across, 0, left], [0, down, top]]),
        (CROP_SIDE, CROP_SIDE),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Verifier:
    layers: Layers

    def chances(self, image: Array, boxes: Sequence[Sequence[float]]) -> list[list[float]]:
        """For each box, of each class and then of no object."""
        if not boxes:
            return []
        crops = np.array([standardised(crop(image, box)) for box in boxes])
        logits, _ = forward(verifier_shapes(len(self.layers[-1][1]) - 1), self.layers, crops)
        chances: list[list[float]] = softmax(logits[:, 0, 0]).tolist()
        return chances

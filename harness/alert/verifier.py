"""The verifier: a tiny classifier that takes a close look at a box which the detector drew."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from harness.alert.auxiliary import AuxiliaryNetwork, standardised
from harness.core.boxes import Array

CROP_SIDE = 20
MOST_BOXES = 4
_CONTEXT = 1.2  # the crop's size, in boxes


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


class Verifier(AuxiliaryNetwork):
    """Its model takes MOST_BOXES crops, one below the other."""

    def probabilities(self, image: Array, boxes: Sequence[Sequence[float]]) -> list[list[float]]:
        """For each box, of each class and then of no object."""
        if not boxes:
            return []
        crops = np.zeros((MOST_BOXES * CROP_SIDE, CROP_SIDE, 3), np.float32)
        for top, box in zip(range(0, len(crops), CROP_SIDE), boxes, strict=False):
            crops[top : top + CROP_SIDE] = standardised(crop(image, box))
        logits = self.runtime.invoke(crops)[0].values.tolist()
        return [_softmax(own) for (own,) in logits[: len(boxes)]]


def _softmax(logits: list[float]) -> list[float]:
    highest = max(logits)
    odds = [math.exp(logit - highest) for logit in logits]
    total = sum(odds)
    return [one / total for one in odds]

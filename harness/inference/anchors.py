"""SSD anchors, shared by training and decoding."""

import math
from collections.abc import Sequence

import numpy as np

from harness.core.boxes import Array

# A head's stride, and the side of each square anchor in one of its cells, in input pixels.
Levels = Sequence[tuple[int, Sequence[float]]]


def grid_anchors(levels: Levels, width: int, height: int) -> Array:
    """Rows of centre x, centre y, width, height and stride, in the order that heads emit them."""
    return np.array(
        [
            ((column + 0.5) * stride, (row + 0.5) * stride, side, side, stride)
            for stride, sides in levels
            for row in range(math.ceil(height / stride))
            for column in range(math.ceil(width / stride))
            for side in sides
        ],
        np.float32,
    )

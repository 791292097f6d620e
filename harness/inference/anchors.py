"""Anchors and grids, shared by training and decoding."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from harness.core.boxes import Array

# A head's stride, and the side of each square anchor in one of its cells, in input pixels.
Levels = Sequence[tuple[int, Sequence[float]]]
Anchors = Iterator[list[float]]  # centre x, centre y, width and height, normalised
_LOWEST_LAYER_SCALE = 0.1
_USUAL_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))


def strides_with(cells: float, size: tuple[int, int]) -> tuple[int, ...]:
    """The usual strides whose grids have this many cells in all, if there are any."""
    for strides in _USUAL_STRIDES:
        if cells == sum(math.prod(math.ceil(side / n) for side in size) for n in strides):
            return strides
    return ()


def grid_cells(strides: Sequence[int], size: tuple[int, int]) -> Array:
    """Rows of each cell's left, top and stride, in pixels."""
    cells = (
        (left, top, stride)
        for stride in strides
        for top, left in product(range(0, size[1], stride), range(0, size[0], stride))
    )
    return np.array(list(cells), np.float32)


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


def ssd_anchors(
    width: int,
    height: int,
    strides: Sequence[int] = (16, 32, 64, 128, 256, 512),
    min_scale: float = 0.2,
    max_scale: float = 0.95,
    aspect_ratios: Sequence[float] = (1, 2, 0.5, 3, 1 / 3),
    reduce_boxes_in_lowest_layer: bool = True,
) -> Anchors:
    """As the Object Detection API's ssd_anchor_generator, with its defaults."""
    scales = [*np.linspace(min_scale, max_scale, len(strides)).tolist(), 1.0]
    side = min(width, height)
    for layer, stride in enumerate(strides):
        scale = scales[layer]
        if layer == 0 and reduce_boxes_in_lowest_layer:
            shapes = [(_LOWEST_LAYER_SCALE, 1.0), (scale, 2.0), (scale, 0.5)]
        else:
            between = math.sqrt(scale * scales[layer + 1])
            shapes = [*((scale, ratio) for ratio in aspect_ratios), (between, 1.0)]
        rows, columns = math.ceil(height / stride), math.ceil(width / stride)
        for row, column, (size, ratio) in product(range(rows), range(columns), shapes):
            across, down = size * side * ratio**0.5, size * side / ratio**0.5
            yield [(column + 0.5) / columns, (row + 0.5) / rows, across / width, down / height]


def multiscale_anchors(
    width: int,
    height: int,
    min_level: int = 3,
    max_level: int = 7,
    anchor_scale: float = 4,
    aspect_ratios: Sequence[float] = (1, 2, 0.5),
    scales_per_octave: int = 2,
) -> Anchors:
    """As its multiscale_anchor_generator, which FPN models use."""
    octave = [2 ** (step / scales_per_octave) for step in range(scales_per_octave)]
    for stride in (2**level for level in range(min_level, max_level + 1)):
        # A grid that does not divide the input starts on its edge.
        left, top = (0 if side % stride else stride / 2 for side in (width, height))
        cells = product(range(0, height, stride), range(0, width, stride))
        for (y, x), ratio, scale in product(cells, aspect_ratios, octave):
            size = anchor_scale * stride * scale
            across, down = size * ratio**0.5, size / ratio**0.5
            yield [(x + left) / width, (y + top) / height, across / width, down / height]

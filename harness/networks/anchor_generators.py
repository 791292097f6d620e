"""The TensorFlow Object Detection API's anchors, as centre x, centre y, width and height."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from harness.networks.card_file import MultiscaleAnchors, SsdAnchors

Anchors = Iterator[list[float]]
_LOWEST_LAYER_SCALE = 0.1


def ssd_anchors(spec: SsdAnchors, width: int, height: int) -> Anchors:
    scales = [*np.linspace(spec.min_scale, spec.max_scale, len(spec.strides)).tolist(), 1.0]
    side = min(width, height)
    for layer, stride in enumerate(spec.strides):
        scale = scales[layer]
        if layer == 0 and spec.reduce_boxes_in_lowest_layer:
            shapes = [(_LOWEST_LAYER_SCALE, 1.0), (scale, 2.0), (scale, 0.5)]
        else:
            between = math.sqrt(scale * scales[layer + 1])
            shapes = [*((scale, ratio) for ratio in spec.aspect_ratios), (between, 1.0)]
        rows, columns = math.ceil(height / stride), math.ceil(width / stride)
        for row, column, (size, ratio) in product(range(rows), range(columns), shapes):
            across, down = size * side * ratio**0.5, size * side / ratio**0.5
            yield [(column + 0.5) / columns, (row + 0.5) / rows, across / width, down / height]


def multiscale_anchors(spec: MultiscaleAnchors, width: int, height: int) -> Anchors:
    octave = [2 ** (step / spec.scales_per_octave) for step in range(spec.scales_per_octave)]
    for stride in (2**level for level in range(spec.min_level, spec.max_level + 1)):
        # A grid that does not divide the input starts on its edge.
        left, top = (0 if side % stride else stride / 2 for side in (width, height))
        cells = product(range(0, height, stride), range(0, width, stride))
        for (y, x), ratio, scale in product(cells, spec.aspect_ratios, octave):
            size = spec.anchor_scale * stride * scale
            across, down = size * ratio**0.5, size / ratio**0.5
            yield [(x + left) / width, (y + top) / height, across / width, down / height]

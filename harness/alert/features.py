"""What an alert sees of a frame. It has only what the robot has."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from harness.boxes import Array
from harness.detectors.protocol import Detections, Tensor

_DOUBTFUL = 3
_BOX_FIGURES = 8


class Seen(NamedTuple):
    found: Detections
    size: tuple[int, ...]  # the image's width and height
    confidence: float  # the operating point


def pooled(layer: Tensor) -> tuple[Array, Array, Array]:
    """Each channel's mean, maximum and standard deviation (Rahman, equations 2 to 4)."""
    cells = layer.values.reshape(-1, layer.values.shape[-1])
    steps = cells.astype(np.float32) - layer.zero_point
    weights = np.full(len(cells), 1 / len(cells), np.float32)
    mean = weights @ steps
    spread = np.sqrt(np.maximum(weights @ np.square(steps, out=steps) - mean**2, 0))
    highest = cells.max(axis=0).astype(np.float32) - layer.zero_point
    return mean * layer.scale, highest * layer.scale, spread * layer.scale


def mean_max_std(seen: Seen) -> Array:
    """The paper's feature: the last backbone layer, pooled."""
    return np.concatenate(pooled(seen.found.features[-1]))


def _box_figures(box: list[float], confidence: float) -> list[float]:
    """`box` is in shares of the picture."""
    width, height = max(320 * (box[2] - box[0]), 1), max(240 * (box[3] - box[1]), 1)
    side, sure = max(width, height), min(max(confidence, 1e-4), 1 - 1e-4)
    from_edge = min(320 * box[0], 320 * (1 - box[2]), 8)
    sizes = [math.log(side / 12), min(max(side, 9), 16) - 9, math.log(width / height)]
    return [1, sure, math.log(sure / (1 - sure)), *sizes, from_edge, box[1] + box[3]]


def _cell_under(layer: Tensor, box: list[float] | None) -> Array:
    rows, columns, channels = layer.values.shape
    if box is None:
        return np.zeros(channels, np.float32)
    row, column = int(rows * (box[1] + box[3]) / 2), int(columns * (box[0] + box[2]) / 2)
    return Tensor(
        layer.values[min(max(row, 0), rows - 1), min(max(column, 0), columns - 1)], *layer[1:]
    ).real()


def _highest_elsewhere(layer: Tensor, boxes: list[list[float]]) -> Array:
    """Each channel's maximum away from `boxes`: what is left that looks like something."""
    rows, columns, _ = layer.values.shape
    free = np.full((rows, columns), True)
    for x1, y1, x2, y2 in boxes:
        free[
            max(0, int(y1 * rows - 0.6)) : int(y2 * rows + 1.6),
            max(0, int(x1 * columns - 0.6)) : int(x2 * columns + 1.6),
        ] = False
    cells = layer.values[free] if free.any() else layer.values[0, :1]
    return Tensor(cells.max(axis=0), *layer[1:]).real()


def doubts(seen: Seen) -> Array:
    """The paper's feature, the same of the middle layer, and the detections nearest the threshold.

    The last layer alone knows little of small objects, which an SSD finds in an earlier one.
    """
    found = seen.found
    boxes, confidences = (found.boxes / (seen.size * 2)).tolist(), found.confidences.tolist()
    accepted = sum(confidence >= seen.confidence for confidence in confidences)
    figures: list[float] = [accepted]
    # Detections come in falling confidence: the weakest that pass, and the strongest that do not.
    for place in range(accepted - _DOUBTFUL, accepted + _DOUBTFUL):
        figures += (
            _box_figures(boxes[place], confidences[place])
            if 0 <= place < len(boxes)
            else [0] * _BOX_FIGURES
        )
    parts = [
        np.array(figures, np.float32),
        *(part for layer in found.features[-2:] for part in pooled(layer)),
    ]
    for layer in found.features[-2:][:1]:
        parts += [
            _cell_under(layer, boxes[place] if 0 <= place < len(boxes) else None)
            for place in (accepted - 1, accepted)
        ]
        parts.append(_highest_elsewhere(layer, boxes[:accepted]))
    return np.concatenate(parts)


FEATURE_SETS: dict[str, Callable[[Seen], Array]] = {"doubts": doubts, "mean_max_std": mean_max_std}
DEFAULT_FEATURES = "doubts"

"""The sets of features that an alert can be fitted on."""

from collections.abc import Callable

import numpy as np

from harness.alert.inputs import BOX_FIGURES, AlertInputs, box_figures
from harness.alert.second_look import second_look
from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.inference.detections import Tensor

_DOUBTFUL = 3
_SCORES, _CLASS_SCORES = 10, 4
SECOND_LOOK, SCORES_AND_DOUBTS = "second_look", "scores_and_doubts"
# How many of a set's first features are a few telling figures, before thousands of weak ones.
LEADING_FIGURES = {SCORES_AND_DOUBTS: _SCORES + _CLASS_SCORES}


def pooled(layer: Tensor) -> tuple[Array, Array, Array]:
    """Each channel's mean, maximum and standard deviation (Rahman, equations 2 to 4)."""
    cells = layer.values.reshape(-1, layer.values.shape[-1])
    steps = cells.astype(np.float32) - layer.zero_point
    weights = np.full(len(cells), 1 / len(cells), np.float32)
    mean = weights @ steps
    spread = np.sqrt(np.maximum(weights @ np.square(steps, out=steps) - mean**2, 0))
    highest = cells.max(axis=0).astype(np.float32) - layer.zero_point
    return mean * layer.scale, highest * layer.scale, spread * layer.scale


def backbone(inputs: AlertInputs) -> tuple[Tensor, ...]:
    if not inputs.found.features:
        raise InputError(
            "the network gives no backbone layer to pool. Name one in its card's `features`."
        )
    return inputs.found.features


def mean_max_std(inputs: AlertInputs) -> Array:
    """The paper's feature: the last backbone layer, pooled."""
    return np.concatenate(pooled(backbone(inputs)[-1]))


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


def doubts(inputs: AlertInputs) -> Array:
    """The paper's feature, the same of the middle layer, and the detections nearest the threshold.

    The last layer alone knows little of small objects, which an SSD finds in an earlier one.
    """
    found = inputs.found
    boxes, confidences = inputs.shares, found.confidences.tolist()
    accepted = sum(confidence >= inputs.confidence for confidence in confidences)
    figures: list[float] = [accepted]
    # Detections come in falling confidence: the weakest that pass, and the strongest that do not.
    for place in range(accepted - _DOUBTFUL, accepted + _DOUBTFUL):
        figures += (
            box_figures(boxes[place], confidences[place])
            if 0 <= place < len(boxes)
            else [0] * BOX_FIGURES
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


def scores_and_doubts(inputs: AlertInputs) -> Array:
    """Begins with the highest confidences, and the highest of each of the likeliest classes."""
    confidences, by_class = inputs.found.confidences.tolist(), dict[int, float]()
    for label, confidence in zip(inputs.found.labels.tolist(), confidences, strict=True):
        by_class.setdefault(label, confidence)
    scores = np.zeros(_SCORES + _CLASS_SCORES, np.float32)
    scores[: min(len(confidences), _SCORES)] = confidences[:_SCORES]
    scores[_SCORES : _SCORES + len(by_class)] = [*by_class.values()][:_CLASS_SCORES]
    return np.concatenate([scores, doubts(inputs)])


FEATURE_SETS: dict[str, Callable[[AlertInputs], Array]] = {
    SECOND_LOOK: second_look,
    SCORES_AND_DOUBTS: scores_and_doubts,
    "doubts": doubts,
    "mean_max_std": mean_max_std,
}

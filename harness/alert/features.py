"""The sets of features that an alert can have, beside those of `reliability`."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from harness.alert.auxiliary import (
    COLUMNS,
    COUNTED,
    EXCUSED,
    MOST_BOXES,
    ROWS,
    AuxiliaryNetworks,
    SpotterCache,
    SpotterOutput,
)
from harness.core.boxes import Array, Detections, Tensor
from harness.core.errors import InputError

BOX_FEATURES = 8
_PEAKS = 3
_LEAST_LOGIT, _MASKED = -9.0, -18.0  # logits
_VERIFIER, _SUPPORT = 5, 5  # how many features each is
_NO_DETECTION = [0.0] * (_VERIFIER + _SUPPORT + BOX_FEATURES)
_BORDERLINE = 3
_SCORES, _CLASS_SCORES = 10, 4
_THUMBNAIL = (160, 120)
PICTURE, BACKBONE, SECOND_LOOK = "picture", "backbone", "second_look"


class AlertInputs(NamedTuple):
    """What an alert may know of a frame: only what the robot has."""

    found: Detections
    image: Array
    confidence: float  # the operating point
    auxiliary: AuxiliaryNetworks | None = None
    spotter_cache: SpotterCache | None = None

    def normalised_boxes(self, count: int) -> list[list[float]]:
        """The first `count` boxes. For so few, plain Python is quicker than NumPy."""
        height, width = self.image.shape[:2]
        boxes = self.found.boxes[:count].tolist()
        return [[x1 / width, y1 / height, x2 / width, y2 / height] for x1, y1, x2, y2 in boxes]


def log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(probability / (1 - probability))


def box_features(box: list[float], confidence: float) -> list[float]:
    """`box` is in normalised coordinates."""
    width, height = max(320 * (box[2] - box[0]), 1), max(240 * (box[3] - box[1]), 1)
    side, clipped = max(width, height), min(max(confidence, 1e-4), 1 - 1e-4)
    from_edge = min(320 * box[0], 320 * (1 - box[2]), 8)
    sizes = [math.log(side / 12), min(max(side, 9), 16) - 9, math.log(width / height)]
    return [1, clipped, log_odds(clipped), *sizes, from_edge, box[1] + box[3]]


def _logit_and_probability(logit: float) -> list[float]:
    logit = _LEAST_LOGIT if logit < _LEAST_LOGIT else logit  # quicker than max()
    return [logit, 1 / (1 + math.exp(-logit))]


def _centre_cells(box: list[float], top: int) -> tuple[slice, slice]:
    """The cells in which the spotter may have put this box's centre. `box` is normalised."""
    x, y = COLUMNS * (box[0] + box[2]) / 2, ROWS * (box[1] + box[3]) / 2 - top
    across, down = max(1, COLUMNS * (box[2] - box[0]) / 3), max(1, ROWS * (box[3] - box[1]) / 3)
    return (
        slice(max(0, math.floor(y - down)), max(0, math.floor(y + down) + 1)),
        slice(max(0, math.floor(x - across)), max(0, math.floor(x + across) + 1)),
    )


def _spotter_support(spots: SpotterOutput, box: list[float]) -> list[float]:
    under = spots.logits[_centre_cells(box, spots.band.top)]
    if not under.size:
        return [0] * _SUPPORT  # outside its band the spotter has no opinion
    counted, excused = under.max(axis=(0, 1)).tolist()
    return [1, *_logit_and_probability(counted), *_logit_and_probability(excused)]


def _verifier_features(probabilities: list[float], label: int, confidence: float) -> list[float]:
    """The first feature is the log odds that the detection is right."""
    agreement = log_odds(probabilities[label])
    right = _logit_and_probability(agreement + log_odds(confidence))
    return [*right, agreement, probabilities[-1], log_odds(probabilities[-1])]


def _undetected(spots: SpotterOutput, detected: list[list[float]]) -> tuple[list[float], Array]:
    """What the spotter sees away from the detections, and its last layer at the likeliest cell."""
    logits = np.minimum(spots.logits[..., COUNTED], 30)
    for box in detected:
        logits[_centre_cells(box, spots.band.top)] = _MASKED
    values, peaks = _logit_and_probability(math.log(float(np.exp(logits).sum()) + 1e-9)), []
    for _ in range(_PEAKS):
        row, column = divmod(int(logits.argmax()), COLUMNS)
        values += _logit_and_probability(logits.item(row, column))
        values += _logit_and_probability(spots.logits.item(row, column, EXCUSED))
        values.append(column in (0, COLUMNS - 1))
        logits[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2] = _MASKED
        peaks.append((row, column))
    return values, spots.hidden[peaks[0]]


def picture(inputs: AlertInputs) -> Array:
    """Brightness, contrast, fine detail, that detail against the contrast, and tint."""
    small = cv2.resize(inputs.image, _THUMBNAIL)
    grey, (red, _, blue, _) = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), cv2.mean(small)
    brightness, spread = (one.item() for one in cv2.meanStdDev(grey))
    detail = math.log1p(cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1].item())
    contrast, tint = math.log1p(spread), (red - blue) / (brightness + 5)
    return np.array([brightness / 255, contrast, detail, detail - contrast, tint], np.float32)


def second_look(inputs: AlertInputs) -> Array:
    """The auxiliary networks' outputs, set against the detections."""
    assert inputs.auxiliary is not None
    found = inputs.found
    spots = inputs.auxiliary.spotter.look(inputs.image, inputs.spotter_cache)
    confidences, labels = found.confidences.tolist(), found.labels.tolist()
    accepted = sum(confidence >= inputs.confidence for confidence in confidences)
    boxes = inputs.normalised_boxes(accepted + 1)
    # Detections come in falling confidence: the weakest that pass, and the strongest that does not.
    first = max(0, accepted + 1 - MOST_BOXES)
    probabilities = inputs.auxiliary.verifier.probabilities(
        inputs.image, found.boxes[first : accepted + 1].tolist()
    )
    examined = [
        _verifier_features(own, labels[place], confidences[place])
        + _spotter_support(spots, boxes[place])
        + box_features(boxes[place], confidences[place])
        for place, own in enumerate(probabilities, first)
    ]
    passed, rejected = sorted(examined[: accepted - first]), examined[accepted - first :]
    weakest, next_weakest, *_ = [*passed, _NO_DETECTION, _NO_DETECTION]
    missed, at_peak = _undetected(spots, boxes[:accepted])
    values = [
        *(accepted, accepted == 0, accepted == 1, accepted == 2, len(labels) - accepted),
        *weakest,
        *next_weakest,
        *(rejected[0] if rejected else _NO_DETECTION),
        *missed,
    ]
    cells = spots.hidden.reshape(-1, len(at_peak))
    overall = np.full(len(cells), 1 / len(cells), np.float32) @ cells
    return np.concatenate([np.array(values, np.float32), at_peak, overall])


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


def middle_layer(inputs: AlertInputs) -> Array:
    """Pooled. It knows more of small objects than the last layer does."""
    return np.concatenate(pooled(backbone(inputs)[-2:][0]))


def _cell_under(layer: Tensor, box: list[float] | None) -> Array:
    rows, columns, channels = layer.values.shape
    if box is None:
        return np.zeros(channels, np.float32)
    row, column = int(rows * (box[1] + box[3]) / 2), int(columns * (box[0] + box[2]) / 2)
    cell = layer.values[min(max(row, 0), rows - 1), min(max(column, 0), columns - 1)]
    return Tensor(cell, *layer[1:]).real()


def _highest_elsewhere(layer: Tensor, boxes: list[list[float]]) -> Array:
    """Each channel's maximum away from `boxes`: what is left that looks like something."""
    rows, columns, _ = layer.values.shape
    free = np.full((rows, columns), True)
    for x1, y1, x2, y2 in boxes:
        top, left = max(0, int(y1 * rows - 0.6)), max(0, int(x1 * columns - 0.6))
        free[top : int(y2 * rows + 1.6), left : int(x2 * columns + 1.6)] = False
    cells = layer.values[free] if free.any() else layer.values[0, :1]
    return Tensor(cells.max(axis=0), *layer[1:]).real()


def doubts(inputs: AlertInputs) -> Array:
    """The paper's feature, the same of the middle layer, and the detections nearest the threshold.

    The last layer alone knows little of small objects, which an SSD finds in an earlier one.
    """
    found, confidences = inputs.found, inputs.found.confidences.tolist()
    accepted = sum(confidence >= inputs.confidence for confidence in confidences)
    boxes = inputs.normalised_boxes(accepted + _BORDERLINE)
    values: list[float] = [accepted]
    # Detections come in falling confidence: the weakest that pass, and the strongest that do not.
    for place in range(accepted - _BORDERLINE, accepted + _BORDERLINE):
        exists = 0 <= place < len(boxes)
        values += box_features(boxes[place], confidences[place]) if exists else [0] * BOX_FEATURES
    parts = [np.array(values, np.float32)]
    parts += [part for layer in found.features[-2:] for part in pooled(layer)]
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
    PICTURE: picture,
    BACKBONE: middle_layer,
    "mean_max_std": mean_max_std,
    "doubts": doubts,
    "scores_and_doubts": scores_and_doubts,
    SECOND_LOOK: second_look,
}

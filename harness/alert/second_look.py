"""The `second_look` features: the auxiliary networks' outputs, set against the detections."""

import math

import numpy as np

from harness.alert.inputs import BOX_FIGURES, AlertInputs, box_figures, log_odds
from harness.alert.spotter import COLUMNS, COUNTED, EXCUSED, ROWS, SpotterOutput
from harness.alert.verifier import MOST_BOXES
from harness.core.boxes import Array

_PEAKS = 3
_FAINTEST, _CLAIMED = -9.0, -18.0  # logits
_COUNTS, _VERDICT, _BACKING = 5, 5, 5  # how many figures each is
_NO_DETECTION = [0.0] * (_VERDICT + _BACKING + BOX_FIGURES)
# The features that owe nothing to the spotter.
WITHOUT_SPOTTER = np.flatnonzero(
    [True] * _COUNTS + 3 * ([True] * _VERDICT + [False] * _BACKING + [True] * BOX_FIGURES)
)


def _both_scales(logit: float) -> list[float]:
    logit = max(logit, _FAINTEST)
    return [logit, 1 / (1 + math.exp(-logit))]


def _round_centre(box: list[float], top: int) -> tuple[slice, slice]:
    """The cells in which the spotter may have put this box's centre. `box` is in shares."""
    x, y = COLUMNS * (box[0] + box[2]) / 2, ROWS * (box[1] + box[3]) / 2 - top
    across, down = max(1, COLUMNS * (box[2] - box[0]) / 3), max(1, ROWS * (box[3] - box[1]) / 3)
    return (
        slice(max(0, math.floor(y - down)), max(0, math.floor(y + down) + 1)),
        slice(max(0, math.floor(x - across)), max(0, math.floor(x + across) + 1)),
    )


def _backing(spots: SpotterOutput, box: list[float]) -> list[float]:
    under = spots.logits[_round_centre(box, spots.band.top)]
    if not under.size:
        return [0] * _BACKING  # outside its band the spotter has no opinion
    counted, excused = under.max(axis=(0, 1)).tolist()
    return [1, *_both_scales(counted), *_both_scales(excused)]


def _verdict(probabilities: list[float], label: int, confidence: float) -> list[float]:
    """The first figure is the log odds that the detection is right."""
    agreement = log_odds(probabilities[label])
    right = _both_scales(agreement + log_odds(confidence))
    return [*right, agreement, probabilities[-1], log_odds(probabilities[-1])]


def _unclaimed(spots: SpotterOutput, claims: list[list[float]]) -> tuple[list[float], Array]:
    """What the spotter sees away from the detections, and its last layer at the likeliest cell."""
    logits = np.minimum(spots.logits[..., COUNTED], 30)
    for box in claims:
        logits[_round_centre(box, spots.band.top)] = _CLAIMED
    figures, peaks = _both_scales(math.log(float(np.exp(logits).sum()) + 1e-9)), []
    for _ in range(_PEAKS):
        row, column = divmod(int(logits.argmax()), COLUMNS)
        figures += _both_scales(logits.item(row, column))
        figures += _both_scales(spots.logits.item(row, column, EXCUSED))
        figures.append(column in (0, COLUMNS - 1))
        logits[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2] = _CLAIMED
        peaks.append((row, column))
    return figures, spots.hidden[peaks[0]]


def second_look(inputs: AlertInputs) -> Array:
    assert inputs.auxiliary is not None
    found, spotter_cache = (
        inputs.found,
        {} if inputs.spotter_cache is None else inputs.spotter_cache,
    )
    spots = inputs.auxiliary.spotter.look(inputs.image, spotter_cache)
    boxes, confidences, labels = inputs.shares, found.confidences.tolist(), found.labels.tolist()
    accepted = sum(confidence >= inputs.confidence for confidence in confidences)
    # Detections come in falling confidence: the weakest that pass, and the strongest that does not.
    first = max(0, accepted + 1 - MOST_BOXES)
    probabilities = inputs.auxiliary.verifier.probabilities(
        inputs.image, found.boxes[first : accepted + 1].tolist()
    )
    examined = [
        _verdict(own, labels[place], confidences[place])
        + _backing(spots, boxes[place])
        + box_figures(boxes[place], confidences[place])
        for place, own in enumerate(probabilities, first)
    ]
    passed, rejected = sorted(examined[: accepted - first]), examined[accepted - first :]
    doubtful, next_doubtful, *_ = [*passed, _NO_DETECTION, _NO_DETECTION]
    missed, at_peak = _unclaimed(spots, boxes[:accepted])
    figures = [
        *(accepted, accepted == 0, accepted == 1, accepted == 2, len(boxes) - accepted),
        *doubtful,
        *next_doubtful,
        *(rejected[0] if rejected else _NO_DETECTION),
        *missed,
    ]
    cells = spots.hidden.reshape(-1, len(at_peak))
    overall = np.full(len(cells), 1 / len(cells), np.float32) @ cells
    return np.concatenate([np.array(figures, np.float32), at_peak, overall])

"""What a network finds and invents at every confidence threshold, and which threshold is best.

Only the order of the confidences is used, so any increasing change of them gives the same answers.
"""

import math
from dataclasses import replace
from decimal import ROUND_FLOOR, Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.core.boxes import Array
from harness.metrics.evaluation import Evaluation
from harness.metrics.groups import ratio
from harness.metrics.matching import Matching

_FOLDS = 5
_LEAST_GROUPS = 3


class Steps(NamedTuple):
    """What changes as the threshold falls: a row for each change, in falling confidence."""

    confidence: Array
    frame: Array
    label: Array
    hits: Array
    false: Array

    def where(self, chosen: Array) -> "Steps":
        return Steps(*(column[chosen] for column in self))

    def totals(self) -> tuple[Array, Array, Array]:
        """Each distinct confidence, with the hits and false detections from it upwards."""
        last = np.flatnonzero(np.diff(self.confidence, append=-np.inf))
        return self.confidence[last], self.hits.cumsum()[last], self.false.cumsum()[last]


def _misnamed_steps(matching: Matching) -> list[Steps]:
    """A detection in an ignore region is false only while it misnames an object that no other
    detection has found. That depends on the threshold, so the matcher is asked at each one.
    """
    found, truth = matching.found, matching.truth
    near, objects, _ = matching.close_pairs(np.flatnonzero(matching.match_verdicts < 0))
    frames = found.frames[near[found.labels[near] != truth.labels[objects]]]
    if not len(frames):
        return []
    touching = matching.close_pairs(np.flatnonzero(np.isin(found.frames, frames))).detection
    found, steps = found.where(np.unique(touching)), []
    part = replace(matching, found=found, truth=truth.where(np.isin(truth.frames, frames)))
    rank = np.arange(len(found)) - np.searchsorted(found.frames, found.frames)
    was_false = np.zeros(len(found), bool)
    thresholds = np.full(part.frames, np.inf)
    for place in range(rank.max() + 1):
        thresholds[found.frames[rank == place]] = found.confidences[rank == place]
        counted = part.outcomes(thresholds).detection
        is_false = np.isin(np.arange(len(found)), counted) & (part.match_verdicts < 0)
        rows = np.flatnonzero(is_false != was_false)
        frames, change = found.frames[rows], np.where(is_false[rows], 1, -1)
        steps.append(Steps(thresholds[frames], frames, found.labels[rows], 0 * change, change))
        was_false = is_false
    return steps


def threshold_steps(matching: Matching) -> Steps:
    found, verdict = matching.found, matching.match_verdicts
    plain = Steps(found.confidences, found.frames, found.labels, verdict == 1, verdict == 0)
    parts = [plain.where(verdict >= 0), *_misnamed_steps(matching)]
    steps = Steps(*map(np.concatenate, zip(*parts, strict=True)))
    return steps.where(np.argsort(-steps.confidence, kind="stable"))


def f1_score(hits: Array, false: Array, missed: Array) -> Array:
    return ratio(2 * hits, 2 * hits + false + missed)


def best_threshold(
    evaluation: Evaluation, steps: Steps, frames: Array, max_false_per_frame: float | None
) -> float:
    """On the frames that the mask picks: the most hits within the budget, or else the best F1.

    It is the confidence of the faintest detection that is kept, or infinite where none is.
    """
    confidences, hits, false = steps.where(frames[steps.frame]).totals()
    if max_false_per_frame is None:
        merit = f1_score(hits, false, frames[evaluation.matching.truth.frames].sum() - hits)
    else:
        allowed = max_false_per_frame * (frames & evaluation.labelled).sum()
        merit = np.where(false <= allowed + 1e-9, hits, 0)
    return float(confidences[np.nanargmax(merit)]) if (merit > 0).any() else math.inf


class OperatingPoint(NamedTuple):
    confidence: float  # chosen on all the frames
    held_out: Evaluation  # each group at the threshold that the other groups chose


def can_hold_out(evaluation: Evaluation) -> bool:
    return len(np.unique(evaluation.group[evaluation.labelled])) >= _LEAST_GROUPS


def best_operating_point(
    evaluation: Evaluation, max_false_per_frame: float | None
) -> OperatingPoint:
    """Where nothing can be held out, the figures are those of all the frames, and flatter."""
    steps, labelled = threshold_steps(evaluation.matching), evaluation.labelled

    def best(frames: Array) -> float:
        return best_threshold(evaluation, steps, frames, max_false_per_frame)

    confidence = best(labelled)
    if not can_hold_out(evaluation) or math.isinf(confidence):
        return OperatingPoint(confidence, evaluation.at(confidence))
    fold = np.searchsorted(np.unique(evaluation.group[labelled]), evaluation.group) % _FOLDS
    thresholds = np.array([best(labelled & (fold != one)) for one in range(_FOLDS)])
    return OperatingPoint(confidence, evaluation.at(thresholds[fold]))


def shortest_threshold(confidence: float, confidences: Array) -> float:
    """The number with the fewest digits, two at least, that keeps the same of `confidences`."""
    precision = confidences.dtype.type
    kept = (confidences >= precision(confidence)).sum()
    exact = Decimal(str(precision(confidence)))
    shorter = (float(exact.quantize(Decimal(10) ** -n, ROUND_FLOOR)) for n in range(2, 18))
    same = (one for one in shorter if (confidences >= precision(one)).sum() == kept)
    return next(same, confidence)


def curves(evaluation: Evaluation, frames: Array, thresholds: Array | None = None) -> pd.DataFrame:
    """Each class's counts and rates on the frames that the mask picks.

    By default there is a row for each confidence at which the class's counts change.
    """
    steps, truth = threshold_steps(evaluation.matching), evaluation.matching.truth
    steps = steps.where(frames[steps.frame])
    objects = np.bincount(truth.labels[frames[truth.frames]], minlength=len(evaluation.classes))
    columns: dict[str, list[Array]] = {"label": [], "confidence": [], "hits": [], "false": []}
    for label in np.union1d(steps.label, np.flatnonzero(objects)):
        own, hits, false = steps.where(steps.label == label).totals()
        if thresholds is not None:
            reached = np.searchsorted(-own, -evaluation.as_stored(thresholds), "right")
            own, hits, false = thresholds, np.append(0, hits)[reached], np.append(0, false)[reached]
        for name, values in zip(columns, (np.full(len(own), label), own, hits, false), strict=True):
            columns[name].append(values)
    label, confidence, hits, false = (
        np.concatenate([np.zeros(0, int), *parts]) for parts in columns.values()
    )
    false = np.full(len(false), np.nan) if evaluation.scoring.partial_labels else false
    return pd.DataFrame(
        {
            "label": pd.Categorical.from_codes(label, pd.Index(evaluation.classes)),
            "confidence": confidence,
            "objects": objects[label],
            "hits": hits,
            "false_detections": false,
            "sensitivity": ratio(hits, objects[label]),
            "precision": ratio(hits, hits + false),
            "false_per_frame": ratio(false, (frames & evaluation.labelled).sum()),
            "f1": f1_score(hits, false, objects[label] - hits),
        }
    )

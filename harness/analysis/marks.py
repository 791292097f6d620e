"""The boxes to draw on a frame, as the matcher judged them."""

import math

import numpy as np

from harness.analysis.footage import detections_of
from harness.analysis.result_set import ResultSet
from harness.core.boxes import Array
from harness.core.drawing import Mark
from harness.metrics.evaluation import Evaluation
from harness.metrics.matching import UNMATCHED, join


def frame_marks(evaluation: Evaluation, places: Array) -> list[list[Mark]]:
    """For each of these places among the evaluation's frames."""
    found, names = evaluation.matching.found, evaluation.classes
    marks: list[list[Mark]] = [[] for _ in places]
    for index, outcome in zip(*join(places, evaluation.outcomes.frame), strict=True):
        _, predicted, actual, detection, truth = (one[outcome] for one in evaluation.outcomes)
        if truth != UNMATCHED and predicted != actual:
            box = evaluation.matching.truth.boxes[truth].tolist()
            marks[index].append(Mark("missed", box, names[actual], math.nan, int(truth)))
        if detection != UNMATCHED:
            kind, box = "hit" if predicted == actual else "false", found.boxes[detection].tolist()
            marks[index].append(Mark(kind, box, names[predicted], found.confidences[detection]))
    return marks


def result_marks(result: ResultSet, network: str, places: Array) -> list[list[Mark]]:
    """The same, with the detections in frames that have no labels to judge them by."""
    evaluation = result.evaluations[network]
    marks, unlabelled = frame_marks(evaluation, places), ~evaluation.labelled[places]
    if unlabelled.any():
        found = detections_of(result, network)
        for index, row in zip(*join(np.where(unlabelled, places, -1), found.frames), strict=True):
            name, box = evaluation.classes[found.labels[row]], found.boxes[row].tolist()
            marks[index].append(Mark("detected", box, name, found.confidences[row]))
    return marks


def best_confidences(evaluation: Evaluation) -> Array:
    """For each of the matcher's objects, the highest threshold that would find it, or NaN."""
    matched, best = evaluation.matching.matched, np.full(len(evaluation.truth_rows), np.nan)
    hits = matched != UNMATCHED
    best[matched[hits]] = evaluation.matching.found.confidences[hits]
    return best

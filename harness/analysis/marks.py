"""The boxes to draw on a frame, as the matcher judged them."""

import math

import numpy as np
import pandas as pd

from harness.core.boxes import Array
from harness.core.drawing import Mark
from harness.metrics.evaluation import CORNERS, Evaluation
from harness.metrics.matching import UNMATCHED, join


def _unjudged(evaluation: Evaluation, places: Array, detections: pd.DataFrame) -> pd.DataFrame:
    """The detections acted on in those frames that have no labels, with an index into `places`."""
    rows = np.where(evaluation.labelled[places], -1, evaluation.frames.index[places])
    index, own = join(rows, detections["row"].to_numpy())
    found, scoring = detections.iloc[own].assign(index=index), evaluation.scoring
    scored = scoring.scored(evaluation.known)
    names = [name for name in found["label"].dropna().unique() if scoring.key(name) in scored]
    return found[found["label"].isin(names) & (found["confidence"] >= evaluation.confidence)]


def frame_marks(
    evaluation: Evaluation, places: Array, detections: pd.DataFrame | None = None
) -> list[list[Mark]]:
    """For each of these places. Frames without labels need the result set's `detections`."""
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
    if detections is not None and not evaluation.labelled[places].all():
        for row in _unjudged(evaluation, places, detections).to_dict("records"):
            box = [row[corner] for corner in CORNERS]
            marks[row["index"]].append(Mark("detected", box, row["label"], row["confidence"]))
    return marks


def best_confidences(evaluation: Evaluation) -> Array:
    """For each of the matcher's objects, the highest threshold that would find it, or NaN."""
    _, predicted, actual, detection, truth = evaluation.matching.outcomes(0)
    hits = (truth != UNMATCHED) & (predicted == actual)
    best = np.full(len(evaluation.truth_rows), np.nan)
    best[truth[hits]] = evaluation.matching.found.confidences[detection[hits]]
    return best

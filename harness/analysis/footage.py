"""What footage shows without any labels: how much a network detects, and how steadily."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from harness.core.boxes import Array, Detections
from harness.metrics.evaluation import CORNERS
from harness.metrics.figures import grouping
from harness.metrics.groups import ratio
from harness.metrics.matching import ranked_pairs

if TYPE_CHECKING:
    from harness.analysis.result_set import ResultSet

_LONGEST_GAP = 5  # frames
_SLOWEST_S = 0.25  # between frames, beyond which an object has moved too far to be known again
_COLUMNS = ["network", "condition", "severity", "sightings", "flickers", "flicker_rate"]


def detections_of(result: "ResultSet", network: str, lowest: float | None = None) -> Detections:
    """Of its scored classes, labelled frames or not, from its threshold or from `lowest` up."""
    evaluation, table = result.evaluations[network], result.detections
    least = evaluation.as_stored(evaluation.confidence if lowest is None else lowest)
    table = table[(table["network"] == network) & (table["confidence"].to_numpy(float) >= least)]
    labels = evaluation.class_numbers(table["label"])
    frames = np.searchsorted(evaluation.frames.index, table["row"])
    confidences = table["confidence"].to_numpy(float)
    found = Detections(table[CORNERS].to_numpy(float), confidences, labels, frames=frames)
    return found.where(labels >= 0)


def _next_frames(frames: pd.DataFrame) -> Array:
    """For each row, that of the same footage's next frame under the same condition, or -1."""
    columns = ["scenario", "episode", "condition", "severity"]
    footage = frames.groupby(columns, observed=True).ngroup().to_numpy()
    order = np.lexsort((frames["frame"], footage))
    steps = [np.diff(frames[name].to_numpy()[order]) for name in ("frame", "time_s")]
    follows = (np.diff(footage[order]) == 0) & (steps[0] == 1) & ~(steps[1] > _SLOWEST_S)
    following = np.full(len(frames) + 1, -1)  # so that -1 leads to -1
    following[order[:-1][follows]] = order[1:][follows]
    return following


def _flickers(found: Detections, following: Array, classes: int) -> Array:
    """A mask of the detections after which the object vanishes, and soon returns in its place."""

    def met_again(rows: Array, frames: Array, among: Array) -> tuple[Array, Array]:
        before, after = found.where(rows), found.where(among)
        keys = frames * classes + before.labels, after.frames * classes + after.labels
        pairs = ranked_pairs(before, after, *keys, "box")
        return rows[pairs.detection], among[pairs.truth]

    every = np.arange(len(found))
    continued, continuing = met_again(every, following[found.frames], every)
    vanished, appeared = np.setdiff1d(every, continued), np.setdiff1d(every, continuing)
    frames, returned = following[found.frames[vanished]], np.zeros(len(found), bool)
    waiting = np.full(len(vanished), True)
    for _ in range(_LONGEST_GAP):
        frames = following[frames]
        earlier, later = met_again(vanished[waiting], frames[waiting], appeared)
        returned[earlier] = True
        waiting, appeared = ~returned[vanished], np.setdiff1d(appeared, later)
    return returned


def flicker_table(result: "ResultSet") -> pd.DataFrame:
    """It has no rows unless some frames follow each other as in a video."""
    tables = []
    for name, evaluation in result.evaluations.items():
        following = _next_frames(evaluation.frames)
        can_return = following[following[:-1]] >= 0
        if can_return.any():
            found = detections_of(result, name)
            groups, keys = grouping(evaluation.frames, ["condition", "severity"])
            flickers = _flickers(found, following, len(evaluation.classes))
            counts = [
                np.bincount(groups.of_frame[found.frames[chosen]], minlength=groups.size)
                for chosen in (can_return[found.frames], flickers)
            ]
            rate = ratio(counts[1], counts[0])
            tables.append(
                keys.assign(
                    network=name, sightings=counts[0], flickers=counts[1], flicker_rate=rate
                )
            )
    return (
        pd.concat(tables, ignore_index=True)[_COLUMNS] if tables else pd.DataFrame(columns=_COLUMNS)
    )


def detection_counts(result: "ResultSet") -> pd.DataFrame:
    """On the unlabelled frames, by network, condition and class."""
    tables = []
    for name, evaluation in result.evaluations.items():
        found = detections_of(result, name)
        found = found.where(~evaluation.labelled[found.frames])
        table = evaluation.frames[["condition"]].iloc[found.frames]
        tables.append(table.assign(network=name, label=np.array(evaluation.classes)[found.labels]))
    counts = pd.concat(tables).groupby(["network", "condition", "label"], observed=True).size()
    return pd.DataFrame({"detections": counts}).reset_index()

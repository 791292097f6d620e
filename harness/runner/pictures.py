"""Chooses each network's worst frames, and says what to draw on a frame."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from harness.analysis.result_set import ResultSet
from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.core.drawing import Mark
from harness.core.frames import Clip
from harness.core.workers import worker_pool
from harness.metrics.evaluation import Evaluation
from harness.metrics.matching import UNMATCHED, join
from harness.runner.stills import ClipStills, Still, by_clip
from harness.store.folder import picture_name

_PER_NETWORK = 6


def _worst(evaluation: Evaluation) -> Array:
    """Most wrong first, then least warned of, then mildest; one from an episode."""
    frames = evaluation.frames
    keys = (
        frames["severity"].to_numpy(),
        np.nan_to_num(evaluation.alert).round(1),
        -(evaluation.false_detections + evaluation.missed),
        evaluation.frame_score,
    )
    order = np.lexsort(keys)
    order = order[evaluation.frame_score[order] < 1]
    episode, condition = (
        frames[name].cat.codes.to_numpy() for name in ("episode_key", "condition")
    )
    chosen: list[int] = []
    while len(order) and len(chosen) < _PER_NETWORK:
        # One harsh condition would otherwise fill the gallery.
        chosen.append(order[np.isin(condition[order], condition[chosen]).argmin()])
        order = order[episode[order] != episode[chosen[-1]]]
    return np.array(chosen, int)


def _mark(evaluation: Evaluation, outcome: int) -> Iterator[Mark]:
    matching, (_, predicted, actual, detection, truth) = (
        evaluation.matching,
        (column[outcome] for column in evaluation.outcomes),
    )
    if truth != UNMATCHED and predicted != actual:
        yield Mark(
            "missed", matching.truth.corners[truth].tolist(), f"missed {evaluation.classes[actual]}"
        )
    if detection != UNMATCHED:
        text = f"{evaluation.classes[predicted]} {matching.confidence[detection]:.2f}"
        box = matching.found.corners[detection].tolist()
        yield Mark("hit", box, text) if predicted == actual else Mark("false", box, f"false {text}")


def stills_of(
    evaluation: Evaluation,
    places: Array,
    names: Sequence[str],
    variants: Mapping[tuple[str, float], Variant],
) -> list[Still]:
    marks: list[list[Mark]] = [[] for _ in places]
    for place, outcome in zip(*join(places, evaluation.outcomes.frame), strict=True):
        marks[place] += _mark(evaluation, outcome)
    stills = []
    for place, name, own, row in zip(
        places, names, marks, evaluation.frames.iloc[places].to_dict("records"), strict=True
    ):
        variant, alert = variants[row["condition"], row["severity"]], evaluation.alert[place]
        said = (
            ""
            if math.isnan(alert)
            else f"  alert {alert:.2f}{' WARNING' if evaluation.warning[place] else ''}"
        )
        stills.append(Still(row["frame_id"], variant, name, own, f"{variant}{said}"))
    return stills


def worst_pictures(
    result: ResultSet, clips: Sequence[Clip], variants: Sequence[Variant], workers: int
) -> dict[str, bytes]:
    """Also names them in the `picture` column."""
    named = {(variant.name, variant.severity): variant for variant in variants}
    stills = []
    for evaluation in result.evaluations.values():
        places = _worst(evaluation)
        rows = evaluation.frames.index[places]
        names = [picture_name(row) for row in rows]
        result.frames.loc[rows, "picture"] = names
        stills += stills_of(evaluation, places, names, named)
    parts = worker_pool(workers).map(
        ClipStills.pictures, by_clip(clips, stills, result.manifest.seed)
    )
    return {name: picture for part in parts for name, picture in part.items()}

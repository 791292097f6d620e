"""Chooses each network's worst frames, and draws a frame with its detections."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from harness.analysis.result_set import ResultSet
from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.core.drawing import Mark
from harness.core.frames import Clip
from harness.metrics.evaluation import Evaluation
from harness.metrics.matching import UNMATCHED, join
from harness.runner.pipeline import Pipeline
from harness.runner.samples import parts_holding
from harness.runner.tasks import draw
from harness.runner.units import Hook, Unit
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


def frame_marks(evaluation: Evaluation, places: Array) -> list[list[Mark]]:
    """For each of these rows of the evaluation's frames."""
    found, names = evaluation.matching.found, evaluation.classes
    marks: list[list[Mark]] = [[] for _ in places]
    for place, outcome in zip(*join(places, evaluation.outcomes.frame), strict=True):
        _, predicted, actual, detection, truth = (one[outcome] for one in evaluation.outcomes)
        if truth != UNMATCHED and predicted != actual:
            box = evaluation.matching.truth.boxes[truth].tolist()
            marks[place].append(Mark("missed", box, f"missed {names[actual]}"))
        if detection != UNMATCHED:
            kind, prefix = ("hit", "") if predicted == actual else ("false", "false ")
            text = f"{prefix}{names[predicted]} {found.confidences[detection]:.2f}"
            marks[place].append(Mark(kind, found.boxes[detection].tolist(), text))
    return marks


def _caption(evaluation: Evaluation, place: int, variant: Variant) -> str:
    if math.isnan(alert := evaluation.alert[place]):
        return str(variant)
    return f"{variant}  alert {alert:.2f}{' WARNING' if evaluation.warning[place] else ''}"


def drawing_units(
    evaluation: Evaluation,
    places: Array,
    clips: Sequence[Clip],
    variant: Variant,
    seed: int,
    title: str = "",
) -> Iterator[Unit]:
    """They draw these rows of the evaluation's frames, which share `variant` and are in order."""
    captions = (title + _caption(evaluation, place, variant) for place in places)
    drawings = zip(frame_marks(evaluation, places), captions, strict=True)
    for part in parts_holding(clips, evaluation.frames["frame_id"].to_numpy()[places]):
        own = list(islice(drawings, len(part)))
        yield Unit(part, (variant,), (), seed, Hook(partial(draw, own)))


def drawn(units: Sequence[Unit], pipeline: Pipeline, stage: str = "") -> Iterator[bytes]:
    """JPEGs."""
    results = pipeline.local.run(units, stage)
    return (row["jpeg"].tobytes() for result in results for row in result.features)


def worst_pictures(
    result: ResultSet, clips: Sequence[Clip], variants: Sequence[Variant], pipeline: Pipeline
) -> dict[str, bytes]:
    """By name. It also writes the names in the `picture` column."""
    named = {(variant.name, variant.severity): variant for variant in variants}
    units, rows = list[Unit](), []
    for evaluation in result.evaluations.values():
        for place in _worst(evaluation):
            frame = evaluation.frames.iloc[place]
            variant = named[frame["condition"], frame["severity"]]
            units += drawing_units(
                evaluation, np.array([place]), clips, variant, result.manifest.seed
            )
            rows.append(frame.name)
    result.frames.loc[rows, "picture"] = names = list(map(picture_name, rows))
    return dict(zip(names, drawn(units, pipeline), strict=True))

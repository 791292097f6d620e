"""Picks the frames of a model-labelled result set that are most worth labelling."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from harness.analysis.footage import detections_of
from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CLEAN
from harness.core.boxes import FAINTEST_SHARE, Array, Detections
from harness.core.errors import InputError
from harness.metrics.evaluation import CORNERS
from harness.metrics.matching import ranked_pairs
from harness.store.manifest import ReferenceRecord

# The footage is cut into this many stretches for each frame wanted, and each gives one at most.
_STRETCHES = 3
_OWN_WEIGHT = 0.75  # of a network's confidence in its own detection, against the reference's
_LEAST_VARIANCE = 0.05
_COLUMNS = ["scenario", "episode", "frame", "file", "time_s", "frame_id", "group"]


def _on_one_scale(boxes: Detections, threshold: float) -> Detections:
    """On which every network's usual threshold is 0.5."""
    return replace(boxes, confidences=np.interp(boxes.confidences, (0, threshold, 1), (0, 0.5, 1)))


def _reference_boxes(result: ResultSet, network: str) -> Detections:
    """The sure and the unsure ones."""
    evaluation, truth = result.evaluations[network], result.truth
    labels = evaluation.class_numbers(truth["label"])
    place = pd.Index(evaluation.frames["frame_id"]).get_indexer(pd.Index(truth["frame_id"]))
    boxes = Detections(
        truth[CORNERS].to_numpy(), truth["label_confidence"].to_numpy(), labels, (), place
    )
    return boxes.where(truth["labelled_for"].isin(["", network]).to_numpy() & (labels >= 0))


def _surest_in_place(boxes: Detections, others: Detections, classes: int) -> Array:
    """For each box, the highest confidence among the others that have its place and class."""
    keys = [one.frames * classes + one.labels for one in (boxes, others)]
    own, other, _ = ranked_pairs(boxes, others, keys[0], keys[1], "box")
    surest = np.zeros(len(boxes))
    np.maximum.at(surest, own, others.confidences[other])
    return surest


def _chance_of_miss(own: Array | float, reference: Array) -> Array:
    """Where the two agree a little, or the reference alone is very sure."""
    return np.asarray(np.maximum(((own + reference) / 2) ** 2, reference**4))


def _chance_of_failure(result: ResultSet, network: str, reference: ReferenceRecord) -> Array:
    """For each of the network's rows: a rough chance that its errors are as many as its hits."""
    evaluation, usual = result.evaluations[network], result.manifest.network(network).confidence
    found = detections_of(result, network, min(FAINTEST_SHARE * usual, evaluation.confidence))
    acted_on = found.confidences >= evaluation.as_stored(evaluation.confidence)
    own = _on_one_scale(found, usual)
    labels = _on_one_scale(_reference_boxes(result, network), reference.confidence or usual)
    classes, size = len(evaluation.classes), len(evaluation.frames)

    # Squared, since a box at the usual threshold is right far less than half of the time.
    seconded = _surest_in_place(own, labels, classes)
    claimed = (_OWN_WEIGHT * own.confidences + (1 - _OWN_WEIGHT) * seconded) ** 2
    real = np.where(acted_on, claimed, _chance_of_miss(own.confidences, seconded))
    real[_surest_in_place(own, own, classes) > own.confidences] = 0  # a second box on one object
    unseen = labels.where(_surest_in_place(labels, own, classes) == 0)
    right, frames = real[acted_on], own.frames[acted_on]
    missed = np.concatenate([real[~acted_on], _chance_of_miss(0, unseen.confidences)])
    missed_in = np.concatenate([own.frames[~acted_on], unseen.frames])

    # Hits less errors: a detection adds 1 or −1, and a missed object −1.
    mean = np.bincount(frames, 2 * right - 1, size) - np.bincount(missed_in, missed, size)
    variance = np.bincount(frames, 4 * right * (1 - right), size)
    variance = variance + np.bincount(missed_in, missed * (1 - missed), size) + _LEAST_VARIANCE
    misses_any = -np.expm1(np.bincount(missed_in, np.log1p(-missed.clip(max=0.999)), size))
    detects_any = np.bincount(frames, minlength=size) > 0
    return np.where(detects_any, ndtr((0.5 - mean) / np.sqrt(variance)), misses_any)


def frames_to_label(result: ResultSet, count: int) -> pd.DataFrame:
    """Those on which the networks most likely fail, spread over the footage, in that order."""
    reference = result.manifest.reference
    if reference is None:
        raise InputError(
            f"{result.path}: its labels are not a model's. Run unlabelled frames with "
            "--reference NETWORK or --reference self, and give that result set."
        )
    if count < 1:
        raise InputError("--count must be 1 or more.")
    clean = result.select(scenarios=reference.scenarios, variants=[(CLEAN, 0)])
    if not len(clean.frames):
        raise InputError(f"{result.path}: it has no clean frames. Add clean to --conditions.")
    chances = np.mean(
        [_chance_of_failure(clean, name, reference) for name in clean.networks], axis=0
    )
    frames = clean.evaluations[clean.networks[0]].frames[_COLUMNS].assign(priority=chances)
    stretch = np.arange(len(frames)) * _STRETCHES * count // len(frames)
    frames = frames.assign(stretch=stretch).sort_values("priority", ascending=False, kind="stable")
    # Near-duplicates teach nothing new, so a group gives few, unless there are too few groups.
    most = math.ceil(_STRETCHES * count / frames["group"].nunique())
    frames = frames.drop_duplicates("stretch")
    turn = frames.groupby("group").cumcount().to_numpy() // most
    chosen = frames.iloc[np.sort(np.argsort(turn, kind="stable")[:count])]
    return chosen.drop(columns=["group", "stretch"]).reset_index(drop=True)

"""Picks the frames of a model-labelled result set that are most worth labelling by hand."""

import math

import numpy as np
import pandas as pd

from harness.analysis.footage import detections_of
from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CLEAN
from harness.core.boxes import Array, Detections
from harness.core.errors import InputError
from harness.metrics.evaluation import CORNERS, class_numbers
from harness.metrics.matching import UNMATCHED, Matching

# The footage is cut into this many stretches for each frame wanted, and each gives one at most.
_STRETCHES = 3
_SMOOTHING = 0.3  # objects, so that one faint box in an empty frame is not a sure failure
_COLUMNS = ["scenario", "episode", "frame", "file", "time_s", "frame_id", "group"]


def _chance(confidences: Array, threshold: float) -> Array:
    """Roughly, that a box is a real object. A network's usual threshold counts as even odds."""
    return np.interp(confidences, (0, threshold, 1), (0, 0.5, 1))


def _expected_errors(result: ResultSet, network: str) -> Array:
    """For each of the network's rows: the share of its boxes and objects likely to be wrong."""
    evaluation, manifest, truth = result.evaluations[network], result.manifest, result.truth
    assert manifest.reference is not None
    own_threshold, frames = manifest.network(network).confidence, len(evaluation.frames)
    keys = evaluation.scoring.scored(evaluation.known)
    labels = class_numbers(truth["label"], evaluation.scoring, {k: n for n, k in enumerate(keys)})
    place = pd.Index(evaluation.frames["frame_id"]).get_indexer(pd.Index(truth["frame_id"]))
    boxes = Detections(truth[CORNERS].to_numpy(), truth["confidence"].to_numpy(), labels, (), place)
    boxes = boxes.where(truth["network"].isin(["", network]).to_numpy() & (labels >= 0))
    found = detections_of(result, network)
    nothing = boxes.where(np.zeros(0, int))
    matched = Matching(frames, len(keys), found, boxes, nothing, by=evaluation.match_by).matched

    real = _chance(boxes.confidences, manifest.reference.confidence or own_threshold)
    seconded = np.append(real, 0)[matched]
    right = (_chance(found.confidences, own_threshold) + seconded) / 2
    real[matched[matched != UNMATCHED]] = 0
    hits, false = (np.bincount(found.frames, one, frames) for one in (right, 1 - right))
    wrong = false + np.bincount(boxes.frames, real, frames)
    return np.asarray(wrong / (wrong + hits + _SMOOTHING))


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
    errors = np.mean([_expected_errors(clean, name) for name in clean.networks], axis=0)
    frames = clean.evaluations[clean.networks[0]].frames[_COLUMNS].assign(expected_errors=errors)
    stretch = np.arange(len(frames)) * _STRETCHES * count // len(frames)
    frames = frames.assign(stretch=stretch).sort_values(
        "expected_errors", ascending=False, kind="stable"
    )
    # Near-duplicates teach nothing new, so a group gives few, unless there are too few groups.
    most = math.ceil(_STRETCHES * count / frames["group"].nunique())
    frames = frames.drop_duplicates("stretch")
    turn = frames.groupby("group").cumcount().to_numpy() // most
    chosen = frames.iloc[np.sort(np.argsort(turn, kind="stable")[:count])]
    return chosen.drop(columns=["group", "stretch"]).reset_index(drop=True)

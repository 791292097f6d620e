"""Weights training data towards the conditions and slices that failed in a result set."""

import numpy as np

from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CLEAN
from harness.core.boxes import Array

_DEGRADED_A_FRAME = 3  # on average
_LEAST_WEIGHT = 0.02  # of a variant that did no harm, so that training does not forget it
_WEAK_FRAME_WEIGHT = 3


def _in_weak_slices(result: ResultSet, frames: int) -> Array:
    """A mask of the source frames that hold an object of some network's weakest slices."""
    holds = np.full(frames, False)
    for name in result.networks:
        objects = result.objects(name)
        for weak in result.weakest_slices(name):
            holds[
                result.truth["frame_id"].to_numpy()[objects["truth_row"][weak.slice.holds(objects)]]
            ] = True
    return holds


def weighted_variants(result: ResultSet, seed: int) -> list[list[tuple[str, float]]]:
    """For each source frame, the conditions and severities to write it under, besides clean.

    A variant is drawn in proportion to the share of frames that it turned into failures.
    """
    rates = result.by("condition", "severity").groupby(["condition", "severity"], observed=True)
    failing = rates["failure_rate"].mean().fillna(0)
    is_clean = failing.index.get_level_values("condition") == CLEAN
    harm = (failing[~is_clean] - failing[is_clean].sum()).clip(lower=0) + _LEAST_WEIGHT
    frames = sum(scenario.frames for scenario in result.manifest.scenarios)
    weights = np.where(_in_weak_slices(result, frames), _WEAK_FRAME_WEIGHT, 1)
    rng = np.random.default_rng(seed)
    counts = (_DEGRADED_A_FRAME * weights / weights.mean() + rng.random(frames)).astype(int)
    # Those with the least of these keys are a weighted draw without replacement.
    keys = (rng.exponential(size=len(harm)) / harm.to_numpy() for _ in counts)
    variants = list(harm.index)
    return [
        [variants[place] for place in np.argsort(own)[:count]]
        for own, count in zip(keys, counts, strict=True)
    ]

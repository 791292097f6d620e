"""How well an alert foresees failure (Rahman, section V). Failure is the positive class."""

import math
from typing import NamedTuple

import numpy as np

from harness.core.boxes import Array
from harness.metrics.groups import Groups, ratio

STAKES = (1.0, -0.5)  # the points for a success, and for a failure
_LEAST_OF_EACH = 20
_CALIBRATION_BINS = 15


class Steps(NamedTuple):
    """One entry per distinct alert output in each group, from the highest down."""

    group: Array
    output: Array
    failures: Array  # at exactly this output
    successes: Array
    failures_so_far: Array  # at this output or above
    successes_so_far: Array


def steps(failure: Array, output: Array, groups: Groups) -> Steps:
    """`failure` is 1, 0 or NaN. Frames without a verdict or an output are left out."""
    (known,) = np.nonzero(~np.isnan(failure + output))
    order = known[np.lexsort((-output[known], groups.of_frame[known]))]
    group, output, failure = groups.of_frame[order], output[order], failure[order]
    new = (np.diff(group, prepend=-1) != 0) | (np.diff(output, prepend=np.nan) != 0)
    step = new.cumsum() - 1
    group = group[new]
    failures = np.bincount(step, failure)
    successes = np.bincount(step, 1 - failure)

    def so_far(counts: Array) -> Array:
        totals = np.bincount(group, counts, groups.size)
        return np.asarray(counts.cumsum() - (totals.cumsum() - totals)[group])

    return Steps(group, output[new], failures, successes, so_far(failures), so_far(successes))


def ranking_areas(failure: Array, output: Array, groups: Groups) -> tuple[Array, Array]:
    """AUROC and AUPRC."""
    curve = steps(failure, output, groups)
    by_group = Groups(curve.group, groups.size)
    failures, successes = by_group.total(curve.failures), by_group.total(curve.successes)
    ordered_pairs = by_group.total(curve.successes * (curve.failures_so_far - curve.failures / 2))
    precision = curve.failures_so_far / (curve.failures_so_far + curve.successes_so_far)
    auprc = ratio(by_group.total(curve.failures * precision), failures)
    return ratio(ordered_pairs, failures * successes), auprc


def auroc_within(failure: Array, output: Array, groups: Groups, variant: Array) -> Array:
    """The mean AUROC over each group's variants that have enough frames of both kinds."""
    variants = int(variant.max(initial=0)) + 1
    cells = Groups(groups.of_frame * variants + variant, groups.size * variants)
    enough = np.minimum(cells.total(failure == 1), cells.total(failure == 0)) >= _LEAST_OF_EACH
    areas = np.where(enough, ranking_areas(failure, output, cells)[0], np.nan)
    return Groups(np.arange(cells.size) // variants, groups.size).mean(areas)


def points(
    failure: Array, warning: Array | float = 0.0, stakes: tuple[float, float] = STAKES
) -> Array:
    """Each frame's risk-averse points."""
    return np.asarray((stakes[0] + failure * (stakes[1] - stakes[0])) * (1 - warning))


def break_even(stakes: tuple[float, float] = STAKES) -> float:
    """The probability of failure above which abstaining pays."""
    return stakes[0] / (stakes[0] - stakes[1])


def threshold_catching(failure: Array, output: Array, true_warning_rate: float) -> float:
    """The highest threshold that leaves at least this share of the failures above it."""
    highest_first = np.sort(output[failure == 1])[::-1].astype(np.float32)
    last_caught = highest_first[math.ceil(true_warning_rate * len(highest_first) - 1e-9) - 1]
    return float(np.nextafter(last_caught, -1))


def calibration_error(failure: Array, output: Array, groups: Groups) -> Array:
    """The mean gap between forecast and outcome, over bins of equal count."""
    (known,) = np.nonzero(~np.isnan(failure + output))
    order = known[np.lexsort((output[known], groups.of_frame[known]))]
    group = groups.of_frame[order]
    sizes = np.bincount(group, minlength=groups.size)
    place = np.arange(len(order)) - (sizes.cumsum() - sizes)[group]
    bins = group * _CALIBRATION_BINS + place * _CALIBRATION_BINS // sizes[group]
    gaps = np.bincount(bins, (output - failure)[order], groups.size * _CALIBRATION_BINS)
    return ratio(np.abs(gaps).reshape(groups.size, -1).sum(axis=1), sizes)

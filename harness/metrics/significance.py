"""Intervals and tests from an estimate's standard error, and the steps in a series."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from harness.core.boxes import Array

CONFIDENCE = 0.95
_LEAST_FREEDOM = 2
_NOISES = 4
_MAD_TO_SPREAD = 1.4826 / math.sqrt(2)  # of the differences between neighbours


class Estimate(NamedTuple):
    value: float
    error: float  # the standard error
    freedom: float  # Student's degrees of freedom

    @property
    def interval(self) -> tuple[float, float]:
        """Undefined for fewer than three episodes, which show no spread worth the name."""
        from scipy.special import stdtrit

        if self.freedom < _LEAST_FREEDOM:
            return math.nan, math.nan
        reach = float(stdtrit(self.freedom, (1 + CONFIDENCE) / 2)) * self.error
        return self.value - reach, self.value + reach

    @property
    def p_value(self) -> float:
        """Two-sided, against a value of 0."""
        from scipy.special import stdtr

        if self.freedom < _LEAST_FREEDOM or not self.value or math.isnan(self.value + self.error):
            return 1.0
        return float(2 * stdtr(self.freedom, -abs(self.value) / self.error)) if self.error else 0.0


def spread(resampled: Array, units: int) -> float:
    """A standard error from bootstrap values, which run small by √((n-1)/n)."""
    defined = resampled[~np.isnan(resampled)]
    if units < 2 or not len(defined):
        return math.nan
    return float(defined.std() * math.sqrt(units / (units - 1)))


def difference_of_means(before: Array, after: Array) -> Estimate:
    """Welch's, with the cautious degrees of freedom."""
    error = math.sqrt(sum(values.var(ddof=1) / len(values) for values in (before, after)))
    return Estimate(float(after.mean() - before.mean()), error, min(len(before), len(after)) - 1)


def holm(p_values: Array) -> Array:
    """Corrected so that the chance of any false finding among them stays below the level."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(corrected, 1))


def _best_cut(values: Array, least: int) -> int:
    """Leaves the least distance to each side's median, so that one odd run moves nothing."""
    cuts = range(least, len(values) - least + 1)
    return min(
        cuts,
        key=lambda cut: sum(
            np.abs(side - np.median(side)).sum() for side in (values[:cut], values[cut:])
        ),
    )


def find_steps(values: Array, tolerance: float, least: int) -> list[tuple[int, float, float]]:
    """The first place of each new level, with the level before and after.

    A level lasts at least `least` values. A step exceeds both `tolerance` and the series' noise.
    """
    if len(values) < 2 * least:
        return []
    noise = _MAD_TO_SPREAD * float(np.median(np.abs(np.diff(values)))) if least > 1 else 0

    if least > 1:
        # A lone spike is not a level.
        values = np.median(sliding_window_view(np.pad(values, 1, "reflect"), 3), axis=1)

    def cuts(start: int, end: int) -> list[int]:
        part = values[start:end]
        if len(part) < 2 * least or np.ptp(part) <= tolerance:
            return []
        cut = start + _best_cut(part, least)
        return [*cuts(start, cut), cut, *cuts(cut, end)]

    # Cut finely, then mend the weakest cut until each is a step: a dip and its recovery both
    # survive.
    edges = [0, *cuts(0, len(values)), len(values)]
    while True:
        levels = np.array([np.median(values[a:b]) for a, b in pairwise(edges)])
        lengths = np.diff(edges)
        needed = np.maximum(
            tolerance, _NOISES * noise * np.sqrt(1 / lengths[:-1] + 1 / lengths[1:])
        )
        margin = np.abs(np.diff(levels)) - needed
        if (margin > 0).all():
            return [
                (edge, float(levels[n]), float(levels[n + 1])) for n, edge in enumerate(edges[1:-1])
            ]
        del edges[int(margin.argmin()) + 1]

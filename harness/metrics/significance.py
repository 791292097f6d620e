"""Intervals and tests from an estimate's standard error."""

import math
from typing import NamedTuple

import numpy as np

from harness.core.boxes import Array

CONFIDENCE = 0.95
_LEAST_FREEDOM = 2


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
    return (
        float(defined.std() * math.sqrt(units / (units - 1)))
        if units > 1 and len(defined)
        else math.nan
    )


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

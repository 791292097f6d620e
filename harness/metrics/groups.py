"""Arithmetic over groups of frames."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from harness.core.boxes import Array


class Groups(NamedTuple):
    of_frame: Array
    size: int

    def total(self, values: Array) -> Array:
        return np.bincount(self.of_frame, values, self.size)

    def mean(self, values: Array) -> Array:
        """Over the frames where the value is defined."""
        defined = ~np.isnan(values)
        return ratio(self.total(np.where(defined, values, 0)), self.total(defined))


def stable_order(keys: Array) -> Array:
    """Of whole numbers from 0. NumPy sorts narrow ones by radix, in linear time."""
    return np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable")


def ratio(top: ArrayLike, bottom: ArrayLike) -> Array:
    divisor = np.asarray(bottom, float)
    return np.asarray(np.asarray(top, float) / np.where(divisor == 0, np.nan, divisor))


def defined_mean(values: Array, axis: int = -1) -> Array:
    return ratio(np.nansum(values, axis), (~np.isnan(values)).sum(axis))

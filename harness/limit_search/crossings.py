"""Where a curve that is known at a few points first falls below zero."""

import numpy as np

from harness.core.boxes import Array
from harness.metrics.significance import CONFIDENCE


def first_crossing(places: Array, margins: Array) -> Array:
    """Along the last axis, by straight lines. It is cut off at the first and the last place."""
    below = margins < 0
    after = below.argmax(axis=-1)
    before = np.maximum(after - 1, 0)
    high, low = (np.take_along_axis(margins, at[..., None], -1)[..., 0] for at in (before, after))
    share = np.divide(high, high - low, out=np.zeros(np.shape(high)), where=high > low)
    crossing = places[before] + share * (places[after] - places[before])
    return np.asarray(np.where(below.any(axis=-1), crossing, places[-1]))


def crossing_interval(places: Array, resampled: Array) -> tuple[float, float]:
    """From bootstrap curves, one in each row."""
    crossings = first_crossing(places, resampled[~np.isnan(resampled).any(axis=1)])
    low, high = np.quantile(crossings, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)

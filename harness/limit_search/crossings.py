"""Finds where a curve first falls below zero, and chooses the severities at which to measure it.

Severities are in tenths. A margin is how far a requirement is exceeded, so below 0 it fails.
"""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import TypeVar

import numpy as np

from harness.conditions.catalog import MILDEST, WORST
from harness.core.boxes import Array
from harness.metrics.significance import CONFIDENCE

Key = TypeVar("Key")
Margins = Mapping[int, float]

TENTHS = range(10 * MILDEST, 10 * WORST + 1)
FIRST_PROBES = (10, 30, 50)  # those of `quick`, which may be in the cache already
_SHARE_OF_A_SWEEP = 5
_CLOSE_ENOUGH = 2
_LEAST_PROBABILITY = 0.01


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


def _gaps(margins: Margins) -> list[tuple[int, int]]:
    """Those between neighbouring probes, as far as the first failure."""
    failed = min((tenth for tenth, margin in margins.items() if margin < 0), default=TENTHS[-1])
    return list(pairwise(sorted(tenth for tenth in margins if tenth <= failed)))


def _narrowing(margins: Margins) -> int | None:
    for low, high in _gaps(margins)[-1:]:
        if margins[high] < 0 and high - low > _CLOSE_ENOUGH:
            return (low + high) // 2
    return None


def _likeliest_dip(margins: Margins, deviation: float) -> tuple[float, int]:
    """The probability that a random walk fails between two probes that pass, and where."""
    dips: list[tuple[float, int]] = [(0, 0)]
    for low, high in _gaps(margins):
        if margins[high] >= 0 and high - low > 1:
            exponent = -20 * margins[low] * margins[high] / (deviation**2 * (high - low))
            dips.append((math.exp(exponent), (low + high + 1) // 2))
    return max(dips)


def next_probes(curves: Mapping[Key, Margins], objects: int) -> dict[Key, int]:
    """Bisects each crossing, then looks for earlier dips, within a fifth of a sweep's frames."""
    clean = 1
    allowed = (len(TENTHS) * len(curves) + clean) // _SHARE_OF_A_SWEEP
    left = max(0, allowed - clean - sum(map(len, curves.values())))
    if narrowing := [(key, at) for key, own in curves.items() if (at := _narrowing(own))]:
        return dict(narrowing[:left])
    # Over one severity, a rate wanders by about its standard error.
    dips = {key: _likeliest_dip(own, 0.4 / math.sqrt(objects)) for key, own in curves.items()}
    likeliest = sorted(dips, key=dips.__getitem__, reverse=True)
    # Some are kept back, for narrowing down a dip that is found.
    chosen = likeliest[: math.ceil(left / 4)]
    return {key: dips[key][1] for key in chosen if dips[key][0] > _LEAST_PROBABILITY}

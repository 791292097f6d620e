"""Chooses the severities to try. They are in tenths, and a margin below 0 is a failure."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import TypeVar

from harness.conditions.catalog import MILDEST, WORST

Key = TypeVar("Key")
Margins = Mapping[int, float]

TENTHS = range(10 * MILDEST, 10 * WORST + 1)
FIRST_PROBES = (10, 30, 50)  # those of `quick`, which may be in the cache already
_SHARE_OF_A_SWEEP = 5
_CLOSE_ENOUGH = 2
_LEAST_DOUBT = 0.01


def _gaps(margins: Margins) -> list[tuple[int, int]]:
    """Those between neighbouring probes, as far as the first failure."""
    failed = min((tenth for tenth, margin in margins.items() if margin < 0), default=TENTHS[-1])
    return list(pairwise(sorted(tenth for tenth in margins if tenth <= failed)))


def _narrowing(margins: Margins) -> int | None:
    for low, high in _gaps(margins)[-1:]:
        if margins[high] < 0 and high - low > _CLOSE_ENOUGH:
            return (low + high) // 2
    return None


def _doubt(margins: Margins, wander: float) -> tuple[float, int]:
    """The likeliest place for a dip between two probes that hold, with a random walk's chance."""
    return max(
        (
            (
                math.exp(-20 * margins[low] * margins[high] / (wander**2 * (high - low))),
                (low + high + 1) // 2,
            )
            for low, high in _gaps(margins)
            if margins[high] >= 0 and high - low > 1
        ),
        default=(0, 0),
    )


def next_probes(curves: Mapping[Key, Margins], objects: int) -> dict[Key, int]:
    """Bisects each crossing, then looks for earlier dips, within a fifth of a sweep's frames."""
    clean = 1
    allowed = (len(TENTHS) * len(curves) + clean) // _SHARE_OF_A_SWEEP
    left = max(0, allowed - clean - sum(map(len, curves.values())))
    if narrowing := [(key, at) for key, own in curves.items() if (at := _narrowing(own))]:
        return dict(narrowing[:left])
    # Over one severity, a rate wanders by about its standard error.
    doubts = {key: _doubt(own, 0.4 / math.sqrt(objects)) for key, own in curves.items()}
    doubtful = sorted(doubts, key=doubts.__getitem__, reverse=True)
    # Some are kept back, for narrowing down a dip that is found.
    chosen = doubtful[: math.ceil(left / 4)]
    return {key: doubts[key][1] for key in chosen if doubts[key][0] > _LEAST_DOUBT}

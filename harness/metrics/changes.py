"""Finds where a series stepped to another level."""

import math
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from harness.core.boxes import Array

_NOISES = 4
_MAD_TO_SPREAD = 1.4826 / math.sqrt(2)  # of the differences between neighbours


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

"""COCO's average precision, for many groups of frames at once."""

from functools import cached_property

import numpy as np

from harness.core.boxes import Array
from harness.metrics.groups import Groups, ratio, stable_order
from harness.metrics.matching import Matching

_RECALLS = np.linspace(0, 1, 101)
_MOST_PER_CLASS = 100  # COCO's cap, for one class in one frame


def _place_in_run(keys: Array) -> Array:
    """Counts from 0 along each run of equal keys."""
    places = np.arange(len(keys))
    return np.asarray(places - np.maximum.accumulate(places * (np.diff(keys, prepend=-1) != 0)))


def _areas(curve: Array, starts: Array, verdict: Array, objects: Array) -> Array:
    """The area under each curve. Detections come curve by curve, in falling confidence."""
    # Precision rises along a streak of hits, so only the last of each streak shapes the curve.
    hit = verdict == 1
    goes_on = np.append(hit, False)
    goes_on[starts] = False
    last = np.flatnonzero(hit & ~goes_on[1:])
    curve = curve[last]

    def so_far(counted: Array) -> Array:
        total = np.zeros(len(counted) + 1, np.int32)
        np.cumsum(counted, dtype=np.int32, out=total[1:])
        return np.asarray(total[last + 1] - total[starts[curve]])

    hits, rank = so_far(hit), so_far(verdict >= 0)
    # Offsets make one running maximum restart at each curve.
    precision = np.maximum.accumulate((hits / rank - curve)[::-1])[::-1] + curve
    reached = np.searchsorted(_RECALLS, hits / objects[curve], "right")
    newly = reached - np.where(np.diff(curve, prepend=-1), 0, np.roll(reached, 1))
    return np.asarray(np.bincount(curve, precision * newly, len(objects)) / len(_RECALLS))


class Precision:
    def __init__(self, matching: Matching) -> None:
        self._matching = matching

    def _by_frame(self) -> Array:
        """The detections that count: by frame, then by class, then in falling confidence."""
        found = self._matching.found
        key = found.frames * self._matching.classes + found.labels
        order = stable_order(key)
        return np.asarray(order[_place_in_run(key[order]) < _MOST_PER_CLASS])

    @cached_property
    def _ranked(self) -> Array:
        kept = np.sort(self._by_frame())
        return kept[np.argsort(-self._matching.found.confidences[kept], kind="stable")]

    def average(self, groups: Groups, thresholds: int, ranked: Array | None = None) -> Array:
        """AP at the first `thresholds` IoU thresholds, shaped (thresholds, groups)."""
        matching = self._matching
        ranked = self._ranked if ranked is None else ranked
        # A curve is one class in one group; only those with objects count.
        truth_key, key = (
            groups.of_frame[boxes.frames] * matching.classes + boxes.labels
            for boxes in (matching.truth, matching.found)
        )
        curves, objects = np.unique(truth_key, return_counts=True)
        detections = ranked[stable_order(key[ranked])]
        key = key[detections]
        # A detection of a class with no objects is on no curve, but it is never a hit either.
        curve, starts = np.searchsorted(curves, key), np.searchsorted(key, curves)
        group = curves // matching.classes
        totals = [
            np.bincount(group, _areas(curve, starts, verdicts[detections], objects), groups.size)
            for verdicts in matching.verdicts[:thresholds]
        ]
        return ratio(totals, np.bincount(group, minlength=groups.size))

    def per_frame(self) -> Array:
        """Rahman's per-frame mAP. Rounded, so that a score of exactly λ is not taken for less."""
        each = Groups(np.arange(self._matching.frames), self._matching.frames)
        return np.asarray(self.average(each, 1, self._by_frame())[0].round(8))

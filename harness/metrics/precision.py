"""COCO's average precision, for many groups of frames at once."""

import numpy as np

from harness.boxes import Array
from harness.metrics.groups import Groups, ratio
from harness.metrics.matching import Matching

_RECALLS = np.linspace(0, 1, 101)
_MOST_PER_CLASS = 100  # COCO's cap, for one class in one frame


def _place_in_run(keys: Array) -> Array:
    """Counts from 0 along each run of equal keys."""
    places = np.arange(len(keys))
    return np.asarray(places - np.maximum.accumulate(places * (np.diff(keys, prepend=-1) != 0)))


def _areas(curve: Array, hit: Array, objects: Array) -> Array:
    """The area under each curve. Detections come curve by curve, in falling confidence."""
    rank = _place_in_run(curve)[hit] + 1
    curve = curve[hit]
    hits = _place_in_run(curve) + 1
    # Offsets make one running maximum restart at each curve.
    precision = np.maximum.accumulate((hits / rank - curve)[::-1])[::-1] + curve
    reached = np.searchsorted(_RECALLS, hits / objects[curve], "right")
    newly = reached - np.where(hits > 1, np.roll(reached, 1), 0)
    return np.asarray(np.bincount(curve, precision * newly, len(objects)) / len(_RECALLS))


class Precision:
    def __init__(self, matching: Matching) -> None:
        self._matching = matching
        found = matching.found
        key = found.frame * matching.classes + found.label
        by_class = np.argsort(key, kind="stable")
        kept = np.sort(by_class[_place_in_run(key[by_class]) < _MOST_PER_CLASS])
        self._ranked = kept[np.argsort(-matching.confidence[kept], kind="stable")]

    def average(self, groups: Groups, thresholds: int) -> Array:
        """AP at the first `thresholds` IoU thresholds, shaped (thresholds, groups)."""
        matching, truth = self._matching, self._matching.truth
        # A curve is one class in one group; only those with objects count.
        curves, objects = np.unique(
            groups.of_frame[truth.frame] * matching.classes + truth.label, return_counts=True
        )
        key = (groups.of_frame[matching.found.frame] * matching.classes + matching.found.label)[
            self._ranked
        ]
        order = np.argsort(key, kind="stable")
        key = key[order]
        curve = np.searchsorted(curves, key)
        wanted = np.append(curves, -1)[curve] == key
        curve, detections = curve[wanted], self._ranked[order[wanted]]
        group = curves // matching.classes
        totals = []
        for verdicts in matching.verdicts[:thresholds]:
            verdict = verdicts[detections]
            counted = verdict >= 0
            totals.append(
                np.bincount(
                    group, _areas(curve[counted], verdict[counted] == 1, objects), groups.size
                )
            )
        return ratio(totals, np.bincount(group, minlength=groups.size))

    def per_frame(self) -> Array:
        """Rahman's per-frame mAP. Rounded, so that a score of exactly λ is not taken for less."""
        frames = self._matching.frames
        return np.asarray(self.average(Groups(np.arange(frames), frames), 1)[0].round(8))

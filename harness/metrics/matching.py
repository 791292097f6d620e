"""The one matcher. It works on all frames at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from harness.core.boxes import Array, Detections, area, intersection, iou

MATCH_IOU = 0.5
IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
ANY_CLASS = -1
UNMATCHED = -1
_SPECK = (-0.01, -0.01, 0.01, 0.01)  # a point, as a box that has an area
_PAIRS_A_BLOCK = 2**14


class Pairs(NamedTuple):
    """Possible matches, in the order that they get their turn."""

    detection: Array
    truth: Array
    overlap: Array


class Outcomes(NamedTuple):
    """One entry per count in the confusion matrix. The class after the last is `none`."""

    frame: Array
    predicted: Array
    actual: Array
    detection: Array  # UNMATCHED for a miss
    truth: Array  # UNMATCHED for a false detection

    def in_frames(self, chosen: Array) -> "Outcomes":
        """`chosen` is a mask over the frames."""
        if chosen.all():
            return self
        places = np.flatnonzero(chosen[self.frame])
        return Outcomes(*(column[places] for column in self))


def _joined_in_blocks(left: Array, right: Array) -> Iterator[tuple[Array, Array]]:
    """Each block has few enough pairs to stay in the processor's cache. There is always one."""
    order = np.argsort(right, kind="stable")
    starts, ends = (np.searchsorted(right[order], left, side) for side in ("left", "right"))
    counts = ends - starts
    cuts = np.flatnonzero(np.diff(counts.cumsum() // _PAIRS_A_BLOCK)) + 1
    for places in np.split(np.arange(len(left)), cuts):
        own = counts[places]
        offsets = np.repeat(starts[places] - own.cumsum() + own, own)
        yield np.repeat(places, own), order[np.arange(len(offsets)) + offsets]


def join(left: Array, right: Array) -> tuple[Array, Array]:
    """Every pair of places at which the two hold the same whole number."""
    lefts, rights = map(np.concatenate, zip(*_joined_in_blocks(left, right), strict=True))
    return lefts, rights


def _centres(boxes: Array) -> Array:
    return np.asarray((boxes[..., :2] + boxes[..., 2:]) / 2)


def _point_overlap(found: Array, truth: Array) -> Array:
    """0 if a detection's centre is outside the object. Inside, it passes every IoU threshold, and
    is highest at the object's own centre.
    """
    half_size = np.maximum(truth[..., 2:] - truth[..., :2], 1e-9) / 2
    distance = (abs(_centres(found) - _centres(truth)) / half_size).max(axis=-1)
    return np.where(distance <= 1, 1 - 0.01 * distance, 0)


# By a network's `matching`: how well a detection's box fits an object's.
OVERLAPS = {"box": iou, "point": _point_overlap}


def ranked_pairs(
    found: Detections, truth: Detections, found_key: Array, truth_key: Array, by: str
) -> Pairs:
    def ranked(detections: Array, truths: Array) -> Pairs:
        overlap = OVERLAPS[by](found.boxes.take(detections, 0), truth.boxes.take(truths, 0))
        close = np.flatnonzero(overlap >= MATCH_IOU)
        # Between equal overlaps the later truth wins, as in pycocotools.
        order = close[np.lexsort((-truths[close], -overlap[close], detections[close]))]
        return Pairs(detections[order], truths[order], overlap[order])

    blocks = (ranked(*block) for block in _joined_in_blocks(found_key, truth_key))
    return Pairs(*map(np.concatenate, zip(*blocks, strict=True)))


def _greedy(pairs: Pairs, threshold: float, detections: int, truths: int) -> Array:
    """Each detection's truth. A pair that is first in line for both its members is settled."""
    matched, taken = np.full(detections, UNMATCHED), np.zeros(truths, bool)
    open_pairs = pairs.overlap >= threshold
    detection, truth = pairs.detection[open_pairs], pairs.truth[open_pairs]
    while len(detection):
        turn = np.arange(len(detection))
        first_for_truth = np.full(truths, len(turn))
        np.minimum.at(first_for_truth, truth, turn)
        settled = (np.diff(detection, prepend=-1) != 0) & (first_for_truth[truth] == turn)
        matched[detection[settled]] = truth[settled]
        taken[truth[settled]] = True
        open_pairs = (matched[detection] == UNMATCHED) & ~taken[truth]
        detection, truth = detection[open_pairs], truth[open_pairs]
    return matched


def _most_inside(
    found: Detections, regions: Detections, found_key: Array, region_key: Array
) -> Array:
    """The largest share of each detection that lies in one region with its key."""
    most = np.zeros(len(found))
    for places, detections in _joined_in_blocks(region_key, found_key):
        boxes = found.boxes[detections]
        shares = intersection(boxes, regions.boxes[places]) / np.maximum(area(boxes), 1e-12)
        np.maximum.at(most, detections, shares)
    return most


@dataclass(frozen=True)
class Matching:
    """One network's detections against the truth. Within a frame they come in falling
    confidence.
    """

    frames: int
    classes: int
    found: Detections
    truth: Detections  # with no use for its confidences
    regions: Detections  # a region's label is the class that it covers, or ANY_CLASS
    partial_labels: bool = False
    by: str = "box"  # one of OVERLAPS

    def _key(self, boxes: Detections) -> Array:
        return np.asarray(boxes.frames * self.classes + boxes.labels)

    @cached_property
    def _pairs(self) -> Pairs:
        return ranked_pairs(
            self.found, self.truth, self._key(self.found), self._key(self.truth), self.by
        )

    @cached_property
    def _excused(self) -> Array:
        """How far each detection lies in an ignore region, from 0 to 1."""
        found, general = self.found, self.regions.labels == ANY_CLASS
        if self.by == "point":
            found = replace(found, boxes=np.tile(_centres(found.boxes), 2) + _SPECK)
        every, own = self.regions.where(general), self.regions.where(~general)
        share = np.maximum(
            _most_inside(found, every, found.frames, every.frames),
            _most_inside(found, own, self._key(found), self._key(own)),
        )
        if self.partial_labels:
            share[_most_inside(found, self.truth, found.frames, self.truth.frames) == 0] = 1
        return np.asarray(share)

    def _matched(self, threshold: float) -> Array:
        return _greedy(self._pairs, threshold, len(self.found), len(self.truth))

    @cached_property
    def matched(self) -> Array:
        """Each detection's object at `MATCH_IOU`, whatever its confidence."""
        return self._matched(MATCH_IOU)

    @cached_property
    def match_verdicts(self) -> Array:
        """The first row of `verdicts`, at a tenth of the cost."""
        return np.where(self.matched != UNMATCHED, 1, -(self._excused >= MATCH_IOU).astype(np.int8))

    def close_pairs(self, detections: Array) -> Pairs:
        """These detections, each with every object that it overlaps enough, of whatever class."""
        found = self.found.where(detections)
        pairs = ranked_pairs(found, self.truth, found.frames, self.truth.frames, self.by)
        return pairs._replace(detection=detections[pairs.detection])

    @cached_property
    def verdicts(self) -> Array:
        """A row per IoU threshold: 1 for a hit, 0 for a false detection and -1 for an ignored
        one.
        """
        rows = -(self._excused >= IOU_THRESHOLDS[:, None]).astype(np.int8)
        for row, threshold in zip(rows, IOU_THRESHOLDS, strict=True):
            row[self._matched(threshold) != UNMATCHED] = 1
        return np.asarray(rows)

    def outcomes(self, confidence: float | Array) -> Outcomes:
        """The four steps of the confusion matrix, at one threshold or at one for each frame."""
        thresholds = np.broadcast_to(confidence, self.frames)
        acted_on = self.found.confidences >= thresholds[self.found.frames]
        matched = np.where(acted_on, self.matched, UNMATCHED)

        spare_found = np.flatnonzero(acted_on & (matched == UNMATCHED))
        spare_truth = self._untaken(matched)
        found, truth = self.found.where(spare_found), self.truth.where(spare_truth)
        pairs = ranked_pairs(found, truth, found.frames, truth.frames, self.by)
        across = _greedy(pairs, MATCH_IOU, len(spare_found), len(spare_truth))
        matched[spare_found[across != UNMATCHED]] = spare_truth[across[across != UNMATCHED]]

        counted = np.flatnonzero(acted_on & ((matched != UNMATCHED) | (self._excused < MATCH_IOU)))
        missed = self._untaken(matched)
        busy = np.concatenate([self.found.frames[counted], self.truth.frames[missed]])
        empty = np.flatnonzero(np.bincount(busy, minlength=self.frames) == 0)
        detection = np.concatenate([counted, np.full(len(missed) + len(empty), UNMATCHED)])
        truths = np.concatenate([matched[counted], missed, np.full(len(empty), UNMATCHED)])
        # UNMATCHED indexes the `none` appended to each list of labels.
        predicted = np.append(self.found.labels, [self.classes])[detection]
        actual = np.append(self.truth.labels, [self.classes])[truths]
        columns = (np.concatenate([busy, empty]), predicted, actual, detection, truths)
        return Outcomes(*(column.astype(np.int32) for column in columns))

    def _untaken(self, matched: Array) -> Array:
        taken = np.bincount(matched[matched != UNMATCHED], minlength=len(self.truth))
        return np.flatnonzero(taken == 0)

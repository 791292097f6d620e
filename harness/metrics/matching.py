"""The one matcher. It works on all frames at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from harness.boxes import Array, area, intersection, iou

MATCH_IOU = 0.5
IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
ANY_CLASS = -1
UNMATCHED = -1


class Boxes(NamedTuple):
    frame: Array
    label: Array
    corners: Array

    def where(self, chosen: Array) -> "Boxes":
        return Boxes(self.frame[chosen], self.label[chosen], self.corners[chosen])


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


def join(left: Array, right: Array) -> tuple[Array, Array]:
    """Every pair of places at which the two hold the same key."""
    order = np.argsort(right, kind="stable")
    starts = np.searchsorted(right[order], left, "left")
    counts = np.searchsorted(right[order], left, "right") - starts
    lefts = np.repeat(np.arange(len(left)), counts)
    return lefts, order[
        np.arange(len(lefts)) + np.repeat(starts - counts.cumsum() + counts, counts)
    ]


def _ranked_pairs(found: Boxes, truth: Boxes, found_key: Array, truth_key: Array) -> Pairs:
    detections, truths = join(found_key, truth_key)
    overlap = iou(found.corners[detections], truth.corners[truths])
    close = overlap >= MATCH_IOU
    detections, truths, overlap = detections[close], truths[close], overlap[close]
    # Between equal overlaps the later truth wins, as in pycocotools.
    order = np.lexsort((-truths, -overlap, detections))
    return Pairs(detections[order], truths[order], overlap[order])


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


def _most_inside(found: Boxes, regions: Boxes, found_key: Array, region_key: Array) -> Array:
    """The largest share of each detection that lies in one region with its key."""
    detections, places = join(found_key, region_key)
    corners = found.corners[detections]
    shares = intersection(corners, regions.corners[places]) / np.maximum(area(corners), 1e-12)
    most = np.zeros(len(found.frame))
    np.maximum.at(most, detections, shares)
    return most


@dataclass(frozen=True)
class Matching:
    """One network's detections against the truth. Within a frame they come in falling
    confidence.
    """

    frames: int
    classes: int
    found: Boxes
    confidence: Array
    truth: Boxes
    regions: Boxes  # a region's label is the class that it covers, or ANY_CLASS
    partial_labels: bool = False

    def _key(self, boxes: Boxes) -> Array:
        return np.asarray(boxes.frame * self.classes + boxes.label)

    @cached_property
    def _pairs(self) -> Pairs:
        return _ranked_pairs(self.found, self.truth, self._key(self.found), self._key(self.truth))

    @cached_property
    def _excused(self) -> Array:
        """How far each detection lies in an ignore region, from 0 to 1."""
        found, general = self.found, self.regions.label == ANY_CLASS
        every, own = self.regions.where(general), self.regions.where(~general)
        share = np.maximum(
            _most_inside(found, every, found.frame, every.frame),
            _most_inside(found, own, self._key(found), self._key(own)),
        )
        if self.partial_labels:
            share[_most_inside(found, self.truth, found.frame, self.truth.frame) == 0] = 1
        return np.asarray(share)

    def _matched(self, threshold: float) -> Array:
        return _greedy(self._pairs, threshold, len(self.confidence), len(self.truth.frame))

    @cached_property
    def verdicts(self) -> Array:
        """A row per IoU threshold: 1 for a hit, 0 for a false detection and -1 for an ignored
        one.
        """
        rows = [
            np.where(
                self._matched(threshold) != UNMATCHED,
                np.int8(1),
                -(self._excused >= threshold).astype(np.int8),
            )
            for threshold in IOU_THRESHOLDS
        ]
        return np.array(rows)

    def outcomes(self, confidence: float) -> Outcomes:
        """The four steps of the confusion matrix, at an operating point."""
        acted_on = self.confidence >= confidence
        matched = np.where(acted_on, self._matched(MATCH_IOU), UNMATCHED)

        spare_found, spare_truth = (
            np.flatnonzero(acted_on & (matched == UNMATCHED)),
            self._untaken(matched),
        )
        found, truth = self.found.where(spare_found), self.truth.where(spare_truth)
        pairs = _ranked_pairs(found, truth, found.frame, truth.frame)
        across = _greedy(pairs, MATCH_IOU, len(spare_found), len(spare_truth))
        matched[spare_found[across != UNMATCHED]] = spare_truth[across[across != UNMATCHED]]

        counted = np.flatnonzero(acted_on & ((matched != UNMATCHED) | (self._excused < MATCH_IOU)))
        missed = self._untaken(matched)
        busy = np.concatenate([self.found.frame[counted], self.truth.frame[missed]])
        empty = np.flatnonzero(np.bincount(busy, minlength=self.frames) == 0)
        detection = np.concatenate([counted, np.full(len(missed) + len(empty), UNMATCHED)])
        truths = np.concatenate([matched[counted], missed, np.full(len(empty), UNMATCHED)])
        # UNMATCHED indexes the `none` appended to each list of labels.
        predicted = np.append(self.found.label, self.classes)[detection]
        actual = np.append(self.truth.label, self.classes)[truths]
        return Outcomes(np.concatenate([busy, empty]), predicted, actual, detection, truths)

    def _untaken(self, matched: Array) -> Array:
        taken = np.bincount(matched[matched != UNMATCHED], minlength=len(self.truth.frame))
        return np.flatnonzero(taken == 0)

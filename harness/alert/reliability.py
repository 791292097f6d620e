"""From how far each box can be trusted to how likely it is that the frame has failed.

For a box that the robot acts on, its reliability is the probability that it is right. For any
other box, which is too weak or of a class that is not scored, it is the probability that the box
marks an object that was missed.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harness.alert.features import log_odds
from harness.alert.trees import Trees
from harness.core.boxes import Array, Detections, area, intersection

RELIABILITY = "reliability"
MOST_BOXES = 32
BOX_COLUMNS = 19
_SAME_OBJECT_IOU, _NEIGHBOUR_IOU = 0.5, 0.1
_MISSED_WITHOUT_TRACE = 0.02  # objects a frame. The frame's classifier corrects it
_MISSES = np.arange(64)
_LOG_FACTORIALS = np.append(0, np.log(_MISSES[1:]).cumsum())
_IS_SURER = np.tri(MOST_BOXES, k=-1, dtype=np.float32)


class Candidates(NamedTuple):
    """A frame's most confident boxes."""

    features: Array  # a row for each
    labels: Array
    accepted: Array  # whether the robot acts on it
    confidences: Array

    @classmethod
    def of(
        cls, found: Detections, size: tuple[int, int], scored: Array, confidence: float
    ) -> "Candidates":
        """`scored` says of each of the network's classes whether it counts."""
        labels, own = found.labels[:MOST_BOXES], found.confidences[:MOST_BOXES].astype(np.float32)
        counts = scored[labels]
        accepted = counts & (own >= np.float32(confidence))
        if not len(own):
            return cls(np.zeros((0, BOX_COLUMNS), np.float32), labels, accepted, own)
        boxes = (found.boxes[:MOST_BOXES] / (size * 2)).astype(np.float32)
        x1, y1, x2, y2 = boxes.T
        areas, shared = area(boxes) + 1e-9, intersection(boxes[:, None], boxes)
        np.fill_diagonal(shared, 0)
        overlap = shared / (areas[:, None] + areas - shared)
        with_surer = overlap * _IS_SURER[: len(own), : len(own)]
        same_class, rivals = labels[:, None] == labels, (overlap > _SAME_OBJECT_IOU) * own
        highest = [
            overlap * accepted,
            shared / areas[:, None] * accepted,
            with_surer,
            with_surer * same_class,
            rivals * ~same_class,
            rivals * ~counts,
            rivals * counts,
        ]
        width, height = x2 - x1 + 1e-3, y2 - y1 + 1e-3
        features = np.empty((BOX_COLUMNS, len(own)), np.float32)
        features[:6] = own, counts, accepted, width * height, width / height, y1 + y2
        features[6] = np.minimum(np.minimum(x1, 1 - x2), 0.05)
        features[7:14] = np.max(highest, axis=2)
        features[14:16] = (rivals * same_class).sum(axis=1), (overlap > _NEIGHBOUR_IOU) @ own
        features[16:] = [[own[0]], [own @ counts], [accepted.sum()]]
        return cls(features.T, labels, accepted, own)


@lru_cache(maxsize=256)
def _succeeds(accepted: int, failure_threshold: float) -> Array:
    """For each number of hits, and of missed objects."""
    hits, involved = np.arange(accepted + 1)[:, None], accepted + _MISSES
    return np.asarray((hits > failure_threshold * involved) | (involved == 0), float)


def frame_features(candidates: Candidates, reliability: Array, failure_threshold: float) -> Array:
    """The first is the log odds of a failure, if the boxes are independent of each other."""
    right, others = (
        reliability[one].tolist() for one in (candidates.accepted, ~candidates.accepted)
    )
    hits = np.ones(1)
    for probability in right:
        hits = np.convolve(hits, (1 - probability, probability))
    expected = sum(others) + _MISSED_WITHOUT_TRACE
    misses = np.exp(_MISSES * math.log(expected) - expected - _LOG_FACTORIALS)  # Poisson's law
    count = len(right)
    failure = log_odds(1 - float(hits @ _succeeds(count, failure_threshold) @ misses))
    values = [
        failure,
        0 if count else failure,
        count == 0,
        min(count, 6),
        math.log(expected),
        sum(right) / (count + expected),
        log_odds(min(right, default=0.5)),
        log_odds(max(others, default=0.001)),
        float(candidates.confidences @ candidates.accepted) / max(count, 1),
    ]
    return np.array(values, np.float32)


class BoxModel(NamedTuple):
    scored: Array  # for each of the network's classes
    class_shares: Array  # of each class's boxes that were right, or marked a missed object
    trees: Trees

    def reliability(self, features: Array, labels: Array) -> Array:
        rows = np.column_stack([features, self.class_shares[labels]])
        return np.asarray(0.5 + 0.5 * np.tanh(self.trees.log_odds(rows) / 2))

    def describe(
        self, found: Detections, image: Array, confidence: float, failure_threshold: float
    ) -> Array:
        candidates = Candidates.of(found, (image.shape[1], image.shape[0]), self.scored, confidence)
        reliability = self.reliability(*candidates[:2]) if len(found) else candidates.confidences
        return frame_features(candidates, reliability, failure_threshold)

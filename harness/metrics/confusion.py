"""Confusion statistics: each class against the rest (Arnold, section 4)."""

from dataclasses import dataclass

import numpy as np

from harness.core.boxes import Array
from harness.metrics.groups import Groups, ratio
from harness.metrics.matching import Outcomes


@dataclass(frozen=True)
class ClassCounts:
    """The last axis runs over the real classes; any axes before it are groups."""

    hits: Array
    predicted: Array
    actual: Array
    total: Array  # every count in the matrix, with a last axis of 1

    @classmethod
    def of_matrix(cls, matrix: Array) -> "ClassCounts":
        """Rows are predicted and columns actual, each ending in `none`."""
        return cls(
            np.diag(matrix)[:-1],
            matrix.sum(axis=1)[:-1],
            matrix.sum(axis=0)[:-1],
            matrix.sum()[None],
        )

    @classmethod
    def of_outcomes(cls, outcomes: Outcomes, classes: int, groups: Groups) -> "ClassCounts":
        group = groups.of_frame[outcomes.frame]

        def count(labels: Array, weights: Array | None = None) -> Array:
            cells = np.bincount(
                group * (classes + 1) + labels, weights, groups.size * (classes + 1)
            )
            return cells.reshape(groups.size, -1)[:, :-1].astype(np.int64)

        hits = count(outcomes.actual, outcomes.actual == outcomes.predicted)
        total = np.bincount(group, minlength=groups.size)[:, None]
        return cls(hits, count(outcomes.predicted), count(outcomes.actual), total)

    @property
    def false(self) -> Array:
        return np.asarray(self.predicted - self.hits)

    @property
    def _true_negatives(self) -> Array:
        return np.asarray(self.total - self.actual - self.false)

    @property
    def sensitivity(self) -> Array:
        return ratio(self.hits, self.actual)

    @property
    def specificity(self) -> Array:
        return ratio(self._true_negatives, self.total - self.actual)

    @property
    def accuracy(self) -> Array:
        return ratio(self.hits + self._true_negatives, self.total)

    @property
    def precision(self) -> Array:
        return ratio(self.hits, self.predicted)


def confusion_matrix(outcomes: Outcomes, classes: int, frames: Array) -> Array:
    """Over the frames that the mask `frames` picks."""
    cells = (outcomes.predicted * (classes + 1) + outcomes.actual)[frames[outcomes.frame]]
    return np.bincount(cells, minlength=(classes + 1) ** 2).reshape(classes + 1, -1)


def frame_counts(outcomes: Outcomes, classes: int, frames: int) -> tuple[Array, Array, Array]:
    """Hits, false detections and misses. A wrong name is both of the last two."""
    wrong = outcomes.predicted != outcomes.actual
    real, claimed = outcomes.actual < classes, outcomes.predicted < classes
    hits, false, missed = (
        np.bincount(outcomes.frame[chosen], minlength=frames)
        for chosen in (real & ~wrong, claimed & wrong, real & wrong)
    )
    return hits, false, missed


def operating_score(hits: Array, false: Array, missed: Array) -> Array:
    return np.asarray(np.nan_to_num(ratio(hits, hits + false + missed), nan=1.0))

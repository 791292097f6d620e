"""A network's figures on bootstrap samples of whole groups.

Each figure is worked out from each group's counts, so a sample costs one matrix product. For AP and
AUROC the counts are binned, which serves for their spread; the figures shown are always exact.
"""

from functools import cache, cached_property

import numpy as np

from harness.core.boxes import Array
from harness.metrics.catalog import METRICS
from harness.metrics.confusion import ClassCounts
from harness.metrics.evaluation import Evaluation
from harness.metrics.groups import Groups, defined_mean, ratio
from harness.metrics.significance import Estimate, spread

_SAMPLES = 400
# Beyond this many, groups are resampled in random bundles; the spread stays the same.
_MOST_UNITS = 200
_BINS = 48


@cache
def _weights(units: int) -> Array:
    rng = np.random.default_rng(0)
    return rng.multinomial(units, np.full(units, 1 / units), _SAMPLES).astype(float)


def _bins_from_highest(values: Array) -> Array:
    edges = np.quantile(values, np.linspace(0, 1, _BINS + 1)[1:-1]) if len(values) else values
    return np.asarray(_BINS - 1 - np.searchsorted(edges, values))


class Bootstrap:
    """For the frames that the mask `chosen` picks. The same `groups` pair two networks."""

    def __init__(self, evaluation: Evaluation, chosen: Array, groups: Array | None = None) -> None:
        self.evaluation, self._chosen = evaluation, chosen
        self._frames = np.flatnonzero(chosen)
        group = (evaluation.group if groups is None else groups)[self._frames]
        present = np.bincount(group) > 0
        self.units = min(int(present.sum()), _MOST_UNITS)
        self._groups = Groups((present.cumsum() - 1)[group] % _MOST_UNITS, self.units)
        self._unit = np.zeros(len(chosen), int)  # means nothing for a frame that is not chosen
        self._unit[self._frames] = self._groups.of_frame

    def _drawn(self, per_unit: Array) -> Array:
        return np.asarray(_weights(self.units) @ per_unit)

    def total(self, values: Array) -> Array:
        """Of a value for each of the evaluation's frames, in each sample."""
        return self._drawn(self._groups.total(values[self._frames]))

    def units_holding(self, frames: Array) -> int:
        return len(np.unique(self._unit[frames]))

    def _histogram(self, frames: Array, cells: Array, size: int, counted: Array) -> Array:
        counts = np.bincount(
            (self._unit[frames] * size + cells)[counted], minlength=self._groups.size * size
        )
        return self._drawn(counts.reshape(-1, size))

    def mean(self, values: Array) -> Array:
        defined = ~np.isnan(values)
        return ratio(self.total(np.where(defined, values, 0)), self.total(defined))

    @cached_property
    def class_counts(self) -> ClassCounts:
        evaluation = self.evaluation
        outcomes = evaluation.outcomes.in_frames(self._chosen & evaluation.labelled)
        groups = Groups(self._unit, self.units)
        counts = ClassCounts.of_outcomes(outcomes, len(evaluation.classes), groups)
        return ClassCounts(*map(self._drawn, vars(counts).values()))

    def ap50(self) -> Array:
        matching = self.evaluation.matching
        rows = np.flatnonzero(self._chosen[matching.found.frames])
        frames, verdict = matching.found.frames[rows], matching.verdicts[0][rows]
        cells = matching.found.labels[rows] * _BINS + _bins_from_highest(
            matching.found.confidences[rows]
        )
        hits, false = (
            self._histogram(frames, cells, matching.classes * _BINS, verdict == kind).reshape(
                _SAMPLES, -1, _BINS
            )
            for kind in (1, 0)
        )
        precision = hits.cumsum(axis=2) / np.maximum((hits + false).cumsum(axis=2), 1)
        envelope = np.maximum.accumulate(precision[..., ::-1], axis=2)[..., ::-1]
        return defined_mean(ratio((hits * envelope).sum(axis=2), self.class_counts.actual))

    @cached_property
    def _by_alert(self) -> tuple[Array, Array]:
        """Failures and successes, from the highest output down."""
        evaluation = self.evaluation
        frames = self._frames[~np.isnan(evaluation.alert[self._frames])]
        bins = _bins_from_highest(evaluation.alert[frames])
        failures, successes = (
            self._histogram(frames, bins, _BINS, evaluation.failure[frames] == kind)
            for kind in (1, 0)
        )
        return failures, successes

    def auprc(self) -> Array:
        failures, successes = self._by_alert
        precision = failures.cumsum(axis=1) / np.maximum((failures + successes).cumsum(axis=1), 1)
        return ratio((failures * precision).sum(axis=1), failures.sum(axis=1))

    def auroc(self) -> Array:
        failures, successes = self._by_alert
        ordered_pairs = (successes * (failures.cumsum(axis=1) - failures / 2)).sum(axis=1)
        return ratio(ordered_pairs, failures.sum(axis=1) * successes.sum(axis=1))

    def samples(self, metric: str) -> Array:
        """NaN for a metric that has no interval."""
        resampled = METRICS[metric].resampled if metric in METRICS else None
        return resampled(self) if resampled else np.full(_SAMPLES, np.nan)

    def interval(self, metric: str, value: float) -> tuple[float, float]:
        error = spread(self.samples(metric), self.units)
        low, high = Estimate(value, error, self.units - 1).interval
        limits = METRICS[metric].bounds if metric in METRICS else (-np.inf, np.inf)
        return float(np.clip(low, *limits)), float(np.clip(high, *limits))

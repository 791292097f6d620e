"""A network's figures on bootstrap samples of whole episodes.

Each figure is worked out from per-episode counts, so a sample costs one matrix product. For AP and
AUROC the counts are binned, which serves for their spread; the figures shown are always exact.
"""

from collections.abc import Callable, Iterable
from functools import cache, cached_property

import numpy as np
import pandas as pd

from harness.boxes import Array
from harness.metrics.alerts import points
from harness.metrics.groups import Groups, defined_mean, ratio
from harness.metrics.significance import Estimate, spread
from harness.scoring.figures import class_counts
from harness.scoring.judged import Judged

_SAMPLES = 400
# Beyond this many, episodes are resampled in random bundles; the spread stays the same.
_MOST_UNITS = 200
_BINS = 48


def episode_units(keys: Iterable[str]) -> "pd.Series[int]":
    """The unit of each episode. The same keys give the same units, which pairs two result sets."""
    ordered = sorted(set(keys))
    return pd.Series(np.arange(len(ordered)) % _MOST_UNITS, ordered)


@cache
def _weights(units: int) -> Array:
    return (
        np.random.default_rng(0)
        .multinomial(units, np.full(units, 1 / units), _SAMPLES)
        .astype(float)
    )


def _bins_from_highest(values: Array) -> Array:
    edges = np.quantile(values, np.linspace(0, 1, _BINS + 1)[1:-1]) if len(values) else values
    return np.asarray(_BINS - 1 - np.searchsorted(edges, values))


class Resampler:
    """For the frames that the mask `chosen` picks."""

    def __init__(self, judged: Judged, chosen: Array) -> None:
        self._judged, self._chosen = judged, chosen
        keys = judged.frames["episode_key"].cat
        codes = keys.codes.to_numpy()
        unit_of = episode_units(keys.categories[np.flatnonzero(np.bincount(codes[chosen]))])
        self.units = min(len(unit_of), _MOST_UNITS)
        # Frames that are not chosen go into one more unit, which is never drawn.
        self._unit = np.where(
            chosen, unit_of.reindex(keys.categories, fill_value=0).to_numpy()[codes], self.units
        )
        self._groups = Groups(self._unit, self.units + 1)

    def _drawn(self, per_unit: Array) -> Array:
        return np.asarray(_weights(self.units) @ per_unit[: self.units])

    def _histogram(self, frames: Array, cells: Array, size: int, counted: Array) -> Array:
        counts = np.bincount(
            (self._unit[frames] * size + cells)[counted], minlength=self._groups.size * size
        )
        return self._drawn(counts.reshape(-1, size))

    def _mean(self, values: Array) -> Array:
        defined = ~np.isnan(values)
        return ratio(
            self._drawn(self._groups.total(np.where(defined, values, 0))),
            self._drawn(self._groups.total(defined)),
        )

    @cached_property
    def _hits_and_objects(self) -> tuple[Array, Array]:
        counts = class_counts(self._judged, self._groups)
        return self._drawn(counts.hits), self._drawn(counts.actual)

    def _ap50(self) -> Array:
        matching = self._judged.matching
        rows = np.flatnonzero(self._chosen[matching.found.frame])
        found, verdict = matching.found.where(rows), matching.verdicts[0][rows]
        cells = found.label * _BINS + _bins_from_highest(matching.confidence[rows])
        hits, false = (
            self._histogram(found.frame, cells, matching.classes * _BINS, verdict == kind).reshape(
                _SAMPLES, -1, _BINS
            )
            for kind in (1, 0)
        )
        precision = hits.cumsum(axis=2) / np.maximum((hits + false).cumsum(axis=2), 1)
        envelope = np.maximum.accumulate(precision[..., ::-1], axis=2)[..., ::-1]
        return defined_mean(ratio((hits * envelope).sum(axis=2), self._hits_and_objects[1]))

    def _auroc(self) -> Array:
        judged = self._judged
        frames = np.flatnonzero(self._chosen & ~np.isnan(judged.alert))
        bins = _bins_from_highest(judged.alert[frames])
        failures, successes = (
            self._histogram(frames, bins, _BINS, judged.failure[frames] == kind) for kind in (1, 0)
        )
        ordered_pairs = (successes * (failures.cumsum(axis=1) - failures / 2)).sum(axis=1)
        return ratio(ordered_pairs, failures.sum(axis=1) * successes.sum(axis=1))

    def samples(self, metric: str) -> Array:
        """NaN for a metric that has no interval."""
        judged = self._judged
        makers: dict[str, Callable[[], Array]] = {
            "sensitivity": lambda: defined_mean(ratio(*self._hits_and_objects)),
            "false_per_frame": lambda: self._mean(
                np.where(judged.frames["labelled"], judged.false, np.nan)
            ),
            "ap50": self._ap50,
            "auroc": self._auroc,
            "failure_rate": lambda: self._mean(judged.failure),
            "points": lambda: self._mean(points(judged.failure)),
            "points_with_alert": lambda: self._mean(points(judged.failure, judged.warning)),
            "true_warning_rate": lambda: self._mean(
                np.where(judged.failure == 1, judged.warning, np.nan)
            ),
            "false_warning_rate": lambda: self._mean(
                np.where(judged.failure == 0, judged.warning, np.nan)
            ),
        }
        return makers[metric]() if metric in makers else np.full(_SAMPLES, np.nan)

    def estimate(self, value: float, samples: Array) -> Estimate:
        return Estimate(value, spread(samples, self.units), self.units - 1)

    def interval(self, metric: str, value: float) -> tuple[float, float]:
        low, high = self.estimate(value, self.samples(metric)).interval
        limits = (
            (-0.5, 1)
            if metric.startswith("points")
            else (0, np.inf if metric == "false_per_frame" else 1)
        )
        return float(np.clip(low, *limits)), float(np.clip(high, *limits))

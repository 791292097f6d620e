"""How one network's accuracy changed between two result sets: overall, by condition, by class."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from math import nan
from typing import Any

import numpy as np

from harness.analysis.criteria import ACCURACY_METRICS, CRITERIA
from harness.core.boxes import Array
from harness.metrics.bootstrap import Bootstrap
from harness.metrics.catalog import METRICS
from harness.metrics.evaluation import Evaluation
from harness.metrics.figures import ALL, class_counts, figures, grouping
from harness.metrics.groups import ratio
from harness.metrics.significance import Estimate, spread

CLASS_PREFIX = "class_"
LARGE_TOLERANCES = 5
# Half of a slice's hits is a large loss only if it is this many objects: a rare class loses its one
# or two hits by chance. More are needed where the network gains about as many objects as it loses.
_LEAST_LOST, _LEAST_LOST_IN_EXCHANGE = 3, 5


@dataclass
class Change:
    """A row of `Comparison.verdicts`."""

    network: str
    condition: str = ALL
    label: str = ALL  # a class
    metric: str = ALL
    verdict: str = ""
    reason: str = ""
    a: float = nan
    b: float = nan
    change: float = nan
    low: float = nan
    high: float = nan
    p_value: float = nan
    tolerance: float = nan
    fails: bool = False  # the gate
    hits_a: float = nan
    hits_b: float = nan
    measured_a: float = nan  # A's own latency, where `a` is that as B's machine would have it
    # Those that are no part of its `repr` are no columns either.
    share: float = field(default=1, repr=False)  # of the network's frames or objects
    halved: bool = field(default=False, repr=False)  # the slice lost half of its hits
    # Gains and losses that chance explains could have made it.
    by_exchange: bool = field(default=False, repr=False)

    @property
    def is_overall(self) -> bool:
        return self.condition == self.label == ALL

    @property
    def criterion(self) -> str:
        return self.metric.removeprefix(CLASS_PREFIX)

    @property
    def loss(self) -> float:
        return -self.change if CRITERIA[self.criterion].higher_is_better else self.change

    @property
    def is_large_loss(self) -> bool:
        """Large enough to fail the gate where there is too little data for a test."""
        if not self.is_overall:
            return self.halved and self.loss > self.tolerance
        return self.loss > LARGE_TOLERANCES * self.tolerance and not self.by_exchange

    def estimated(self, moved: Array, groups: int) -> "Change":
        """`moved` holds the change in each bootstrap sample of that many groups."""
        self.change = self.b - self.a
        estimate = Estimate(self.change, spread(moved, groups), groups - 1)
        # Identical answers need no sample to show that nothing moved.
        unmoved = not self.change and not np.nansum(np.abs(moved))
        self.low, self.high = (0, 0) if unmoved else estimate.interval
        self.p_value = estimate.p_value
        if math.isnan(self.low) and self.is_overall:
            self.reason = (
                f"an interval needs 3 episodes or groups of photos, and there are {groups}"
            )
        return self


COLUMNS = [one.name for one in fields(Change) if one.repr]


def _is_exchange(harmed: int, helped: int) -> bool:
    """Whether the two counts are about as even as tosses of a coin."""
    return 0 < harmed <= 2 * helped and harmed - helped <= 2 * math.sqrt(harmed + helped)


class AccuracyChanges:
    """`old` and `new` hold the same frames and objects, row for row."""

    def __init__(self, network: str, old: Evaluation, new: Evaluation) -> None:
        lacking = np.isnan([old.alert, new.alert])
        if lacking.any() and not lacking.all(axis=1).any():  # frames that one alert was fitted on
            old, new = (side.without_alert_on(lacking[0] | lacking[1]) for side in (old, new))
        self._network, self._sides = network, (old, new)
        self._found = old.found_objects, new.found_objects
        everything = np.full(len(old.matching.truth.frames), True)
        self._hits_exchanged = _is_exchange(*self._objects_lost_and_gained(everything))
        more_false = new.false_detections - old.false_detections
        self._false_exchanged = _is_exchange(more_false.clip(0).sum(), (-more_false).clip(0).sum())
        self._no_more_false = self._false_exchanged or more_false.sum() <= 0

    def _objects_lost_and_gained(self, objects: Array) -> tuple[int, int]:
        """An object counts once, under however many conditions it is seen."""
        before, after = (found[objects].astype(int) for found in self._found)
        moved = np.bincount(self._sides[0].truth_rows[objects], after - before)
        return int((moved < 0).sum()), int((moved > 0).sum())

    def _with_hits(self, change: Change, objects: Array) -> Change:
        change.hits_a, change.hits_b = (int(found[objects].sum()) for found in self._found)
        if not change.is_overall and change.hits_b <= change.hits_a / 2:
            lost, gained = self._objects_lost_and_gained(objects)
            least = _LEAST_LOST_IN_EXCHANGE if self._hits_exchanged else _LEAST_LOST
            change.halved = lost - gained >= least
        return change

    def _bootstraps(self, frames: Array) -> list[Bootstrap]:
        return [Bootstrap(side, frames, self._sides[1].group) for side in self._sides]

    def _by_exchange(self, metric: str) -> bool:
        if metric == "false_per_frame":
            return self._false_exchanged
        return (
            metric != "auroc"
            and self._hits_exchanged
            and (metric == "sensitivity" or self._no_more_false)
        )

    def _under(
        self, condition: str, frames: Array, values: list[dict[Any, Any]]
    ) -> Iterator[Change]:
        old, new = self._bootstraps(frames)
        has_alert = [not np.isnan(side.alert).all() for side in self._sides]
        for metric in ACCURACY_METRICS:
            a, b = (float(side[metric]) for side in values)
            change = Change(self._network, condition, ALL, metric, a=a, b=b, share=frames.mean())
            if METRICS[metric].needs_alert and has_alert[0] != has_alert[1] and condition == ALL:
                change.verdict = "incomparable"
                change.reason = f"{'B' if has_alert[0] else 'A'} has no alert"
                yield change
            elif not math.isnan(a + b):
                change.by_exchange = self._by_exchange(metric)
                if metric == "sensitivity":
                    self._with_hits(change, frames[self._sides[0].matching.truth.frames])
                yield change.estimated(new.samples(metric) - old.samples(metric), old.units)

    def _by_class(self) -> Iterator[Change]:
        reference, labelled = self._sides[0], self._sides[0].labelled
        counts = [class_counts(side, grouping(side.frames, ())[0]) for side in self._sides]
        (objects,), truth = counts[0].actual, reference.matching.truth
        active = np.flatnonzero(objects + counts[0].false[0] + counts[1].false[0])
        if len(active) < 2:
            return  # a lone class is the whole, and is not tested twice
        old, new = self._bootstraps(np.full(len(labelled), True))
        moved = ratio(new.class_counts.hits - old.class_counts.hits, old.class_counts.actual)
        more_false = ratio(
            new.class_counts.false - old.class_counts.false, old.total(labelled)[:, None]
        )
        for index in active:
            label = reference.classes[index]
            if objects[index]:
                a, b = (float(side.sensitivity[0, index]) for side in counts)
                share, own = objects[index] / objects.sum(), truth.labels == index
                change = Change(
                    self._network, ALL, label, f"{CLASS_PREFIX}sensitivity", a=a, b=b, share=share
                )
                groups = old.units_holding(truth.frames[own])
                yield self._with_hits(change, own).estimated(moved[:, index], groups)
            if not reference.scoring.partial_labels:
                a, b = (side.false[0, index] / labelled.sum() for side in counts)
                change = Change(
                    self._network, ALL, label, f"{CLASS_PREFIX}false_per_frame", a=a, b=b
                )
                yield change.estimated(more_false[:, index], old.units)

    def __iter__(self) -> Iterator[Change]:
        conditions = self._sides[0].frames["condition"]
        overall = [figures(side).iloc[0].to_dict() for side in self._sides]
        yield from self._under(ALL, np.full(len(conditions), True), overall)
        if conditions.nunique() > 1:
            tables = [figures(side, ["condition"]).set_index("condition") for side in self._sides]
            for name in tables[0].index:
                values = [table.loc[name].to_dict() for table in tables]
                yield from self._under(name, (conditions == name).to_numpy(), values)
        yield from self._by_class()

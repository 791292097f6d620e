"""Every metric is one record of `METRICS`, and a column of `summary.csv` in this order."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.core.boxes import Array
from harness.metrics import alerts
from harness.metrics.confusion import ClassCounts
from harness.metrics.evaluation import Evaluation
from harness.metrics.groups import Groups, defined_mean, stable_order
from harness.metrics.matching import IOU_THRESHOLDS

if TYPE_CHECKING:
    from harness.metrics.bootstrap import Bootstrap


@dataclass
class Slices:
    """A network's frames, in the groups that each get a value. It keeps what metrics share."""

    evaluation: Evaluation
    groups: Groups

    @cached_property
    def class_counts(self) -> ClassCounts:
        outcomes = self.evaluation.outcomes.in_frames(self.evaluation.labelled)
        return ClassCounts.of_outcomes(outcomes, len(self.evaluation.classes), self.groups)

    @cached_property
    def precisions(self) -> Array:
        """A row for each IoU threshold."""
        return self.evaluation.precision.average(self.groups, len(IOU_THRESHOLDS))

    def count(self, frames: Array) -> Array:
        return self.groups.total(frames).astype(int)

    def _arranged(self, order: Array) -> tuple[Array, Array, Groups, Array]:
        """The alert's metrics sort their frames, which costs little when they come in order."""
        evaluation, order = self.evaluation, order[~np.isnan(self.evaluation.alert[order])]
        order = order[stable_order(self.groups.of_frame[order])]
        groups = Groups(self.groups.of_frame[order], self.groups.size)
        return evaluation.failure[order], evaluation.alert[order], groups, evaluation.variant[order]

    @cached_property
    def forecasts(self) -> tuple[Array, Array, Groups]:
        """Each frame's failure, alert and group."""
        return self._arranged(self.evaluation.most_alarming_first)[:3]

    @cached_property
    def ranking_areas(self) -> tuple[Array, Array]:
        return alerts.ranking_areas(*self.forecasts)

    def auroc_within(self) -> Array:
        order = self.evaluation.most_alarming_first
        by_variant = order[stable_order(self.evaluation.variant[order])]
        return alerts.auroc_within(*self._arranged(by_variant))


@dataclass(frozen=True)
class Metric:
    value: Callable[[Slices], Array]
    resampled: "Callable[[Bootstrap], Array] | None" = None  # without it, there is no interval
    title: str = ""
    tolerance: float | None = None  # with one, `compare` gives it a verdict
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)
    needs_alert: bool = False
    needs_full_labels: bool = False  # with partial labels, nobody knows which detections are false

    def __post_init__(self) -> None:
        if self.tolerance is not None and self.resampled is None:
            raise TypeError(f"{self.title} gets a verdict, so it needs `resampled`.")


def frame_mean(of_frames: Callable[[Evaluation], Array], **traits: Any) -> Metric:
    """The mean of a value that each frame has, or where it is NaN lacks."""
    return Metric(
        lambda slices: slices.groups.mean(of_frames(slices.evaluation)),
        lambda bootstrap: bootstrap.mean(of_frames(bootstrap.evaluation)),
        **traits,
    )


def _class_mean(rate: str, **traits: Any) -> Metric:
    def value(counted: "Slices | Bootstrap") -> Array:
        return defined_mean(getattr(counted.class_counts, rate))

    return Metric(value, value, **traits)


def _false_detections(slices: Slices) -> Array:
    is_labelled = slices.count(slices.evaluation.labelled) > 0
    return np.where(is_labelled, slices.class_counts.false.sum(axis=1), np.nan)


def _points_with_alert(evaluation: Evaluation) -> Array:
    """Frames that it was fitted on count as unwarned, so all points cover the same frames."""
    warning = evaluation.warning
    return alerts.points(evaluation.failure, warning if np.isnan(warning).all() else warning == 1)


_POINTS = (-0.5, 1)
METRICS = {
    "frames": Metric(lambda slices: slices.count(np.ones(len(slices.groups.of_frame)))),
    "objects": Metric(lambda slices: slices.class_counts.actual.sum(axis=1)),
    "hits": Metric(lambda slices: slices.class_counts.hits.sum(axis=1)),
    "false_detections": Metric(_false_detections, needs_full_labels=True),
    "ap": Metric(lambda slices: slices.precisions.mean(axis=0)),
    "ap50": Metric(lambda slices: slices.precisions[0], lambda drawn: drawn.ap50(), "AP50", 0.01),
    "ap75": Metric(lambda slices: slices.precisions[5]),
    "sensitivity": _class_mean("sensitivity", title="Sensitivity", tolerance=0.01),
    "specificity": _class_mean("specificity", needs_full_labels=True),
    "accuracy": _class_mean("accuracy", needs_full_labels=True),
    "precision": _class_mean("precision", needs_full_labels=True),
    "false_per_frame": frame_mean(
        lambda one: np.where(one.labelled, one.false_detections, np.nan),
        title="False per frame",
        tolerance=0.01,
        higher_is_better=False,
        bounds=(0, inf),
        needs_full_labels=True,
    ),
    "judged_frames": Metric(lambda slices: slices.count(~np.isnan(slices.evaluation.failure))),
    "failures": Metric(lambda slices: slices.count(slices.evaluation.failure == 1)),
    "failure_rate": frame_mean(lambda one: one.failure),
    "auroc": Metric(
        lambda slices: slices.ranking_areas[0],
        lambda drawn: drawn.auroc(),
        "Alert AUROC",
        0.02,
        needs_alert=True,
    ),
    "auroc_within": Metric(Slices.auroc_within),
    "auprc": Metric(lambda slices: slices.ranking_areas[1], lambda drawn: drawn.auprc()),
    "calibration_error": Metric(lambda slices: alerts.calibration_error(*slices.forecasts)),
    "warning_rate": frame_mean(lambda one: one.warning),
    "true_warning_rate": frame_mean(lambda one: np.where(one.failure == 1, one.warning, np.nan)),
    "false_warning_rate": frame_mean(lambda one: np.where(one.failure == 0, one.warning, np.nan)),
    "points": frame_mean(
        lambda one: alerts.points(one.failure),
        title="Points, no alert",
        tolerance=0.015,
        bounds=_POINTS,
    ),
    "points_with_alert": frame_mean(
        _points_with_alert,
        title="Points, with alert",
        tolerance=0.015,
        bounds=_POINTS,
        needs_alert=True,
    ),
    "points_oracle": frame_mean(
        lambda one: alerts.points(one.failure, one.failure), bounds=_POINTS
    ),
    "points_blind": frame_mean(lambda one: alerts.points(one.failure_if_blind), bounds=_POINTS),
}

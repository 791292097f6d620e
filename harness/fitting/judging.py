"""An alert's cross-validated figures, and whether they make it worth installing."""

from typing import NamedTuple

import numpy as np

from harness.core.boxes import Array
from harness.fitting.evidence import Evidence
from harness.fitting.goal import AlertGoal
from harness.metrics import alerts
from harness.metrics.bootstrap import Bootstrap
from harness.metrics.evaluation import Evaluation
from harness.metrics.groups import Groups, ratio

_PLENTY_OF_GROUPS = 500
_FEW_FAILURES = 0.1


def auroc(failure: Array, output: Array) -> float:
    return float(
        alerts.ranking_areas(failure, output, Groups(np.zeros(len(failure), int), 1))[0][0]
    )


class FreeNumber(NamedTuple):
    name: str
    auroc: float

    @classmethod
    def best(cls, numbers: dict[str, Array], failure: Array) -> "FreeNumber":
        """Each with the sign that suits it. `numbers` may have further rows."""
        areas = {name: auroc(failure, own[: len(failure)]) for name, own in numbers.items()}
        return max((cls(name, max(a, 1 - a)) for name, a in areas.items()), key=lambda n: n.auroc)


def figures(
    evaluation: Evaluation, evidence: Evidence, threshold: float, goal: AlertGoal
) -> dict[str, float]:
    """`evaluation` holds the cross-validated outputs. The interval resamples whole stretches."""
    known = ~np.isnan(evaluation.failure)
    failure, output = evaluation.failure[known], evaluation.alert[known]
    everything, warning = Groups(np.zeros(len(failure), int), 1), output > threshold
    area, auprc = alerts.ranking_areas(failure, output, everything)
    stretch = np.unique(evidence.stretch[: len(known)], return_inverse=True)[1]
    low, high = Bootstrap(evaluation, known, stretch).interval("auroc", area[0])
    with_objects = np.where(evaluation.hits + evaluation.missed > 0, evaluation.failure, np.nan)
    values = {
        "frames": len(failure),
        "groups": len(np.unique(evaluation.group)),
        "failures": failure.sum(),
        "auroc": area[0],
        "auroc_low": low,
        "auroc_high": high,
        "auroc_free_number": FreeNumber.best(evidence.free_numbers(), evaluation.failure).auroc,
        "auroc_with_objects": auroc(with_objects, evaluation.alert),
        "auroc_within": alerts.auroc_within(failure, output, everything, evaluation.variant[known])[
            0
        ],
        "auprc": auprc[0],
        "calibration_error": alerts.calibration_error(failure, output, everything)[0],
        "true_warning_rate": ratio(warning @ failure, failure.sum()),
        "false_warning_rate": ratio(warning @ (1 - failure), (1 - failure).sum()),
        "points": alerts.points(failure, 0, goal.points).mean(),
        "points_with_alert": alerts.points(failure, warning, goal.points).mean(),
        "points_oracle": alerts.points(failure, failure, goal.points).mean(),
    }
    return {name: float(value) for name, value in values.items()}


def _what_would_help(evaluation: Evaluation) -> str:
    groups, share = len(np.unique(evaluation.group)), np.nanmean(evaluation.failure)
    wishes = []
    if groups < _PLENTY_OF_GROUPS:
        wishes.append(f"more scenes (these are {groups} groups, and {_PLENTY_OF_GROUPS} do better)")
    if share < _FEW_FAILURES:
        wishes.append(f"more failures (now {share:.0%}), from harder --conditions or footage")
    if evaluation.scoring.partial_labels:
        wishes.append("labels on every object")
    return "; ".join(wishes or ["footage of other places, or --conditions that it really fails in"])


def shortcoming(
    evaluation: Evaluation, evidence: Evidence, output: Array, goal: AlertGoal
) -> str | None:
    """Why the alert should not be installed. `output` is for all the rows of `evidence`."""
    free, area = (
        FreeNumber.best(evidence.free_numbers(), evidence.failure),
        auroc(evidence.failure, output),
    )
    # At the threshold that pays, since one that --true-warning-rate sets may cost points by choice.
    without, warned = (
        np.nanmean(alerts.points(evaluation.failure, warning, goal.points))
        for warning in (0, evaluation.alert > alerts.break_even(goal.points))
    )
    if area < free.auroc:
        reason = f"its AUROC is {area:.3f}, and the {free.name} alone reaches {free.auroc:.3f}"
    elif warned <= without:
        reason = f"it earns {warned:.3f} points a frame, against {without:.3f} with no alert"
    else:
        return None
    remedy = _what_would_help(evaluation)
    return f"on frames that it was not fitted on, {reason}. What would help: {remedy}."

"""Every figure, for any grouping of a network's frames."""

from collections.abc import Iterable, Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from harness.conditions.catalog import CLEAN
from harness.core.boxes import Array
from harness.core.digests import digest
from harness.metrics import alerts
from harness.metrics.confusion import ClassCounts, confusion_matrix
from harness.metrics.evaluation import Evaluation
from harness.metrics.groups import Groups, defined_mean, ratio, stable_order
from harness.metrics.matching import IOU_THRESHOLDS

RATES = ("sensitivity", "specificity", "accuracy", "precision")
# With partial labels, nobody knows how many detections were false.
_NEED_FULL_LABELS = ["specificity", "accuracy", "precision", "false_detections", "false_per_frame"]
# The same groups are asked for several times over, and under several names.
_known: WeakKeyDictionary[Evaluation, dict[str, dict[str, Array]]] = WeakKeyDictionary()


def grouping(frames: pd.DataFrame, by: Sequence[str]) -> tuple[Groups, pd.DataFrame]:
    """The groups, and a row of keys for each. `degraded` works as a column."""
    if not by:
        return Groups(np.zeros(len(frames), int), 1), pd.DataFrame(index=[0])
    columns = pd.DataFrame(
        {name: frames["condition"] != CLEAN if name == "degraded" else frames[name] for name in by}
    )
    grouped = columns.groupby(list(by), observed=True, dropna=False)
    return Groups(grouped.ngroup().to_numpy(), grouped.ngroups), grouped.size().index.to_frame(
        index=False
    )


def class_counts(evaluation: Evaluation, groups: Groups) -> ClassCounts:
    outcomes = evaluation.outcomes.in_frames(evaluation.labelled)
    return ClassCounts.of_outcomes(outcomes, len(evaluation.classes), groups)


def _detector_figures(evaluation: Evaluation, groups: Groups) -> dict[str, Array]:
    counts = class_counts(evaluation, groups)
    precisions = evaluation.precision.average(groups, len(IOU_THRESHOLDS))
    labelled = groups.total(evaluation.labelled)
    false = np.where(labelled > 0, counts.false.sum(axis=1), np.nan)
    return {
        "frames": np.bincount(groups.of_frame, minlength=groups.size),
        "objects": counts.actual.sum(axis=1),
        "hits": counts.hits.sum(axis=1),
        "false_detections": false,
        "ap": precisions.mean(axis=0),
        "ap50": precisions[0],
        "ap75": precisions[5],
        **{rate: defined_mean(getattr(counts, rate)) for rate in RATES},
        "false_per_frame": ratio(false, labelled),
    }


def _ranking_figures(evaluation: Evaluation, groups: Groups) -> dict[str, Array]:
    """Each of these sorts its frames, which costs little when they come in order."""

    def arranged(order: Array) -> tuple[Array, Array, Groups]:
        in_order = Groups(groups.of_frame[order], groups.size)
        return evaluation.failure[order], evaluation.alert[order], in_order

    def by_group(order: Array) -> Array:
        return np.asarray(order[stable_order(groups.of_frame[order])])

    order = evaluation.most_alarming_first
    order = order[~np.isnan(evaluation.alert[order])]
    cells = by_group(order[stable_order(evaluation.variant[order])])
    whole = arranged(by_group(order))
    auroc, auprc = alerts.ranking_areas(*whole)
    return {
        "auroc": auroc,
        "auroc_within": alerts.auroc_within(*arranged(cells), evaluation.variant[cells]),
        "auprc": auprc,
        "calibration_error": alerts.calibration_error(*whole),
    }


def _alert_figures(evaluation: Evaluation, groups: Groups) -> dict[str, Array]:
    failure, warning = evaluation.failure, evaluation.warning
    return {
        "judged_frames": groups.total(~np.isnan(failure)).astype(int),
        "failures": groups.total(failure == 1).astype(int),
        "failure_rate": groups.mean(failure),
        **_ranking_figures(evaluation, groups),
        "warning_rate": groups.mean(warning),
        "true_warning_rate": groups.mean(np.where(failure == 1, warning, np.nan)),
        "false_warning_rate": groups.mean(np.where(failure == 0, warning, np.nan)),
        "points": groups.mean(alerts.points(failure)),
        "points_with_alert": groups.mean(alerts.points(failure, warning)),
        "points_oracle": groups.mean(alerts.points(failure, failure)),
        "points_blind": groups.mean(alerts.points(evaluation.failure_if_blind)),
    }


def _honest(table: pd.DataFrame, evaluation: Evaluation) -> pd.DataFrame:
    if evaluation.scoring.partial_labels:
        table[table.columns.intersection(_NEED_FULL_LABELS)] = np.nan
    return table


def figures(
    evaluation: Evaluation, by: Sequence[str] = (), frames: pd.DataFrame | None = None
) -> pd.DataFrame:
    """`by` names columns of `frames`, which are by default the evaluation's own."""
    groups, keys = grouping(evaluation.frames if frames is None else frames, by)
    known, key = _known.setdefault(evaluation, {}), digest(groups.of_frame, groups.size)
    if key not in known:
        known[key] = _detector_figures(evaluation, groups) | _alert_figures(evaluation, groups)
    values = pd.DataFrame(known[key]).drop(columns=keys.columns, errors="ignore")
    return _honest(pd.concat([keys, values], axis=1), evaluation)


def robustness(evaluation: Evaluation) -> tuple[float, float]:
    """mPC and rPC. Clean frames that were never degraded have no part in either."""
    groups, keys = grouping(evaluation.frames, ("condition", "severity"))
    clean, frame_id = (
        (keys["condition"] == CLEAN).to_numpy(),
        evaluation.frames["frame_id"].to_numpy(),
    )
    if clean.all():
        return np.nan, np.nan
    paired = np.isin(frame_id, frame_id[~clean[groups.of_frame]])
    groups = Groups(np.where(paired, groups.of_frame, groups.size), groups.size + 1)
    precisions = evaluation.precision.average(groups, len(IOU_THRESHOLDS)).mean(axis=0)[:-1]
    degraded = defined_mean(precisions[~clean])
    return float(degraded), float(ratio(degraded, defined_mean(precisions[clean])))


def confusion(evaluation: Evaluation, frames: Array) -> pd.DataFrame:
    names = pd.Index([*evaluation.classes, "none"])
    matrix = confusion_matrix(
        evaluation.outcomes, len(evaluation.classes), frames & evaluation.labelled
    )
    return pd.DataFrame(matrix, names.rename("predicted"), names.rename("actual"))


def per_class(evaluation: Evaluation, frames: Array) -> pd.DataFrame:
    counts = ClassCounts.of_matrix(confusion(evaluation, frames).to_numpy())
    columns = {"objects": counts.actual, "hits": counts.hits, "false_detections": counts.false}
    rates = {rate: getattr(counts, rate) for rate in RATES}
    return _honest(pd.DataFrame({"label": evaluation.classes} | columns | rates), evaluation)


def declared(evaluation: Evaluation, rates: Iterable[float]) -> Iterator[tuple[Array, float]]:
    """For each rate, that share of the frames which the alert finds safest, and their mAP."""
    rank = np.argsort(np.argsort(evaluation.alert, kind="stable"))
    for rate in rates:
        safest = rank < rate * len(rank)
        yield safest, evaluation.precision.average(Groups((~safest).astype(int), 2), 1)[0, 0]

"""Every metric for any grouping of a network's frames, and the rows of `summary.csv`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from harness.conditions.catalog import CLEAN
from harness.core.boxes import Array
from harness.core.digests import digest
from harness.metrics.catalog import METRICS, Slices
from harness.metrics.confusion import ClassCounts, confusion_matrix
from harness.metrics.evaluation import Evaluation
from harness.metrics.groups import Groups, defined_mean, ratio
from harness.metrics.matching import IOU_THRESHOLDS

RATES = ("sensitivity", "specificity", "accuracy", "precision")
_NEED_FULL_LABELS = [name for name, metric in METRICS.items() if metric.needs_full_labels]
# The same groups are asked for several times over, and under several names.
_known: WeakKeyDictionary[Evaluation, dict[str, dict[str, Array]]] = WeakKeyDictionary()
ALL = "all"
KEYS = ["network", "scenario", "condition", "severity"]
_QUANTILES = {"min": 0, "p50": 0.5, "p90": 0.9, "p99": 0.99, "max": 1}


def grouping(frames: pd.DataFrame, by: Sequence[str]) -> tuple[Groups, pd.DataFrame]:
    """The groups, and a row of keys for each. `degraded` works as a column."""
    if not by:
        return Groups(np.zeros(len(frames), int), 1), pd.DataFrame(index=[0])
    columns = pd.DataFrame(
        {name: frames["condition"] != CLEAN if name == "degraded" else frames[name] for name in by}
    )
    grouped = columns.groupby(list(by), observed=True, dropna=False)
    keys = grouped.size().index.to_frame(index=False)
    return Groups(grouped.ngroup().to_numpy(), grouped.ngroups), keys


def class_counts(evaluation: Evaluation, groups: Groups) -> ClassCounts:
    return Slices(evaluation, groups).class_counts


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
        slices = Slices(evaluation, groups)
        known[key] = {name: metric.value(slices) for name, metric in METRICS.items()}
    values = pd.DataFrame(known[key]).drop(columns=keys.columns, errors="ignore")
    return _honest(pd.concat([keys, values], axis=1), evaluation)


def robustness(evaluation: Evaluation) -> tuple[float, float]:
    """mPC and rPC. Clean frames that were never degraded have no part in either."""
    groups, keys = grouping(evaluation.frames, ("condition", "severity"))
    clean = (keys["condition"] == CLEAN).to_numpy()
    frame_id = evaluation.frames["frame_id"].to_numpy()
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
        safest = (
            rank < rate * (~np.isnan(evaluation.alert)).sum()
        )  # frames with no output sort last
        yield safest, evaluation.precision.average(Groups((~safest).astype(int), 2), 1)[0, 0]


def latency_figures(samples: "pd.Series[float]") -> dict[str, float]:
    quantiles = {
        f"latency_{name}_ms": float(samples.quantile(share)) for name, share in _QUANTILES.items()
    }
    mean = float(samples.mean())
    return quantiles | {"latency_mean_ms": mean, "fps": 1000 / mean if mean else np.nan}


def _network_rows(name: str, evaluation: Evaluation, latency: pd.DataFrame) -> pd.DataFrame:
    cells = figures(evaluation, KEYS[1:])
    cells["severity"] = cells["severity"].map("{:g}".format)
    mpc, rpc = robustness(evaluation)
    timing = latency_figures(latency.loc[latency["network"] == name, "total_ms"])
    overall = figures(evaluation).assign(mpc=mpc, rpc=rpc, **timing)
    rows = pd.concat(
        [cells, figures(evaluation, ["condition"]), overall], ignore_index=True
    ).assign(network=name)
    rows[KEYS] = rows[KEYS].astype(object).fillna(ALL).astype(str)
    return rows[[*KEYS, *rows.columns.drop(KEYS)]]


def summarise(evaluations: Mapping[str, Evaluation], latency: pd.DataFrame) -> pd.DataFrame:
    tables = [_network_rows(name, one, latency) for name, one in evaluations.items()]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=KEYS)

"""The data behind the report's plots, as long tables with a `network` column."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CLEAN
from harness.metrics import alerts
from harness.metrics.evaluation import Evaluation
from harness.metrics.figures import declared
from harness.metrics.groups import Groups
from harness.metrics.slices import ATTRIBUTES, usual_slices

MEAN = "mean"
WINDOW = 10
_CURVE_POINTS = 200
_CLASSES_DRAWN = 8
_TIMELINE_FRAMES = 400
_LEAST_OBJECTS = 10


def each_network(result: ResultSet, make: Callable[[Evaluation], pd.DataFrame]) -> pd.DataFrame:
    tables = [
        table.assign(network=name)
        for name, evaluation in result.evaluations.items()
        if len(table := make(evaluation))
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def condition_grids(result: ResultSet) -> dict[str, pd.DataFrame]:
    """Each network's sensitivity by condition and severity, with means, the worst first."""
    cells, grids = result.by("condition", "severity").dropna(subset="sensitivity"), {}
    for name, own in cells.groupby("network", sort=False):
        clean = own["condition"] == CLEAN
        if not clean.all():
            grid = own[~clean].pivot_table("sensitivity", "condition", "severity", observed=True)
            grid = grid.assign(**{MEAN: grid.mean(axis=1)}).sort_values(MEAN, kind="stable")
            if clean.any():
                grid.insert(0, CLEAN, own.loc[clean, "sensitivity"].iloc[0])
            grids[str(name)] = grid
    return grids


def class_curves(result: ResultSet, network: str) -> pd.DataFrame:
    """Of its commonest classes, thinned for drawing."""
    lowest = result.manifest.network(network).lowest_confidence
    table = result.curves(network, thresholds=np.linspace(lowest, 1, _CURVE_POINTS))
    sizes = table.groupby("label", observed=True)["objects"].first()
    commonest = sizes[sizes > 0].nlargest(_CLASSES_DRAWN).index
    return table[table["label"].isin(commonest)].astype({"label": str})


def comparable_stretches(history: pd.DataFrame) -> pd.DataFrame:
    """With each run's `number`. A run `breaks` a line where it does not compare with the last."""
    before = history.groupby(["network", "metric"])["basis"].shift()
    runs = history.assign(
        number=history.groupby(["created", "run"], sort=False).ngroup() + 1,
        breaks=before.notna() & (before != history["basis"]),
    )
    return runs.assign(stretch=runs.groupby(["network", "metric"])["breaks"].cumsum())


def alert_curves(evaluation: Evaluation) -> pd.DataFrame:
    curve = alerts.steps(
        evaluation.failure, evaluation.alert, Groups(np.zeros(len(evaluation.alert), int), 1)
    )
    if not (curve.failures.sum() and curve.successes.sum()):
        return pd.DataFrame()
    shown = np.unique(np.linspace(0, len(curve.output) - 1, _CURVE_POINTS).astype(int))
    failures, successes = curve.failures_so_far[shown], curve.successes_so_far[shown]
    return pd.DataFrame(
        {
            "true_warning_rate": failures / failures[-1],
            "false_warning_rate": successes / successes[-1],
            "precision": failures / (failures + successes),
        }
    )


def declaration_curve(evaluation: Evaluation) -> pd.DataFrame:
    """mAP at IoU 0.5 over the share of frames that the alert finds safest."""
    if np.isnan(evaluation.alert).all():
        return pd.DataFrame()
    rates = np.arange(1, 11) / 10
    precisions = [precision for _, precision in declared(evaluation, rates)]
    return pd.DataFrame({"declaration_rate": rates, "map": precisions}).dropna()


def found_along(result: ResultSet, attribute: str) -> pd.DataFrame:
    """The share of objects found in each usual slice, at the mean of the slice's own values."""
    rows, column = [], ATTRIBUTES[attribute].column
    for name in result.networks:
        objects = result.objects(name)
        for _, _, inside in usual_slices(objects, attribute):
            if inside.sum() >= _LEAST_OBJECTS:
                value, found = objects.loc[inside, [column, "found"]].mean()
                rows.append({"network": name, column: value, "sensitivity": found})
    return pd.DataFrame(rows)


def timeline(evaluation: Evaluation) -> pd.DataFrame:
    """Episodes end to end, under the condition where failures and successes are most mixed."""
    variants = Groups(evaluation.variant, int(evaluation.variant.max()) + 1)
    chosen = np.nan_to_num(np.abs(variants.mean(evaluation.failure) - 0.3), nan=1).argmin()
    frames = evaluation.frames.assign(frame_score=evaluation.frame_score)
    frames = frames[(evaluation.variant == chosen) & evaluation.labelled]
    frames = frames.head(_TIMELINE_FRAMES).reset_index(drop=True)
    episode = frames.groupby(["scenario", "episode"], observed=True, sort=False).ngroup()
    by_episode = frames["frame_score"].groupby(episode)
    smooth = by_episode.transform(lambda scores: scores.rolling(WINDOW, min_periods=1).mean())
    shown: pd.DataFrame = frames[["condition", "severity", "alert", "warning"]]
    return shown.assign(episode=episode, score=smooth, place=frames.index)

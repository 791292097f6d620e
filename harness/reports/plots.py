"""The report's charts. Each function gives none where the result set lacks its data."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from harness.analysis.criteria import CRITERIA, LATENCY
from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CLEAN
from harness.inference.monitor import STAGES
from harness.reports import curves
from harness.reports.charts import Chart, bars, colors, heat_map, lines

_POINTS = {
    "points_blind": "blind",
    "points": "no alert",
    "points_with_alert": "alert",
    "points_oracle": "oracle",
}
_WIDE = (9.0, 2.3)


def _bars_size(result: ResultSet) -> tuple[float, float]:
    return 4.4, max(3.1, 0.45 * len(result.networks))


def against_width(result: ResultSet) -> Iterator[Chart]:
    """The thesis's figures 4 to 7. Without distinct widths, the networks stand side by side."""
    halves = result.by("degraded").assign(
        frames=lambda table: np.where(table["degraded"], "degraded", "clean")
    )
    timed = (
        result.overall[["latency_p50_ms", "latency_p90_ms"]]
        .set_axis(["p50", "p90"], axis=1)
        .reset_index()
    )
    widths = pd.Series(
        {name: result.manifest.network(name).width_multiplier for name in result.networks},
        dtype=float,
    )
    families = pd.Series({name: name.rpartition("-")[0] or name for name in result.networks})
    by_width = (
        widths.notna().all()
        and widths.nunique() > 1
        and not pd.concat([widths, families], axis=1).duplicated().any()
    )
    panels = [
        (halves, metric, metric.capitalize(), "frames")
        for metric in ("accuracy", "sensitivity", "specificity")
    ]
    panels.append(
        (
            timed.melt("network", var_name="quantile", value_name="latency"),
            "latency",
            "Latency, ms",
            "quantile",
        )
    )
    for table, metric, label, split in panels:
        data = table.dropna(subset=metric).assign(
            width=lambda t: t["network"].map(widths), family=lambda t: t["network"].map(families)
        )
        if len(data) and by_width:
            draw = lines(
                data.sort_values("width"),
                ("width", "Width multiplier"),
                (metric, label),
                hue="family",
                style=split,
                markers=True,
                palette="colorblind",
            )
            yield Chart(f"{metric}-by-width", f"{metric.capitalize()} against width", draw)
        elif len(data):
            yield Chart(
                f"{metric}-by-network", metric.capitalize(), bars(data, (metric, label), split)
            )


def conditions(result: ResultSet) -> Iterator[Chart]:
    cells = result.by("condition", "severity").dropna(subset="sensitivity")
    degraded = cells[cells["condition"] != CLEAN]
    for number, (name, own) in enumerate(degraded.groupby("network", sort=False), 1):
        table = own.pivot_table("sensitivity", "condition", "severity", observed=True).rename(
            columns="{:g}".format
        )
        clean = cells.loc[(cells["network"] == name) & (cells["condition"] == CLEAN), "sensitivity"]
        if len(clean):
            table.insert(0, CLEAN, clean.iloc[0])
        title = f"{name}: sensitivity, over {own['objects'].min():,} objects or more a cell"
        yield Chart(f"conditions-{number}", title, heat_map(table), (4.4, 0.8 + 0.24 * len(table)))


def objects(result: ResultSet) -> Iterator[Chart]:
    for column, label, edges in (
        ("distance_m", "Distance, m", np.geomspace(0.1, 200, 35)),
        (
            "visible_share",
            "Visible share, before any condition",
            np.array([0.6, 0.7, 0.8, 0.9, 0.99]),
        ),
    ):
        data = curves.each_network(
            result,
            partial(curves.sensitivity_along, truth=result.truth, column=column, edges=edges),
        )
        if len(data):
            draw = lines(
                data,
                (column, label),
                ("sensitivity", "Share of objects found"),
                marker="o",
                palette=colors(result.networks),
            )
            yield Chart(
                f"sensitivity-by-{column}", f"Sensitivity by {label.split(',')[0].lower()}", draw
            )


def alert(result: ResultSet) -> Iterator[Chart]:
    """The paper's figures 4 and 5, after the alert's own curves."""
    palette, warned = colors(result.networks), ("true_warning_rate", "True warning rate")
    if len(data := curves.each_network(result, curves.alert_curves)):
        yield Chart(
            "roc",
            "ROC",
            lines(data, ("false_warning_rate", "False warning rate"), warned, palette=palette),
        )
        yield Chart(
            "precision-recall",
            "Precision and recall of warnings",
            lines(data, warned, ("precision", "Precision"), palette=palette),
        )
    earned = (
        result.overall[list(_POINTS)].rename(columns=_POINTS).reset_index().melt("network").dropna()
    )
    if len(earned):
        yield Chart(
            "points",
            "Risk-averse points",
            bars(earned, ("value", "Points a frame"), "variable"),
            _bars_size(result),
        )
    if len(data := curves.each_network(result, curves.declaration_curve)):
        draw = lines(
            data,
            ("declaration_rate", "Share of frames acted on"),
            ("map", "mAP at IoU 0.5"),
            marker="o",
            palette=palette,
        )
        yield Chart("declaration-rate", "mAP against declaration rate", draw)


def _draw_timeline(data: pd.DataFrame, threshold: float, axes: Axes) -> None:
    for place in data.loc[data["warning"].fillna(False), "place"]:
        axes.axvspan(place - 0.5, place + 0.5, color="#f6c9a8", linewidth=0)
    if data["score"].notna().any():
        sns.lineplot(
            data,
            x="place",
            y="score",
            units="episode",
            estimator=None,
            marker=".",
            markeredgewidth=0,
            color="#0173b2",
            ax=axes,
        )
        axes.axhline(threshold, color="#555555", linestyle="--", linewidth=0.8)
    axes.plot(data["place"], data["alert"], color="#b34700", linewidth=0.7)
    axes.set(xlabel="Frame, with episodes end to end", ylabel="", ylim=(-0.05, 1.05))
    axes.margins(x=0.005)


def timelines(result: ResultSet) -> Iterator[Chart]:
    """The paper's figure 1."""
    for number, (name, evaluation) in enumerate(result.evaluations.items(), 1):
        data = curves.timeline(evaluation)
        if data[["score", "alert"]].notna().to_numpy().any():
            condition, severity = data["condition"].iloc[0], data["severity"].iloc[0]
            title = f"{name}, {condition}" + (f":{severity:g}" if severity else "")
            yield Chart(
                f"timeline-{number}",
                title,
                partial(_draw_timeline, data, evaluation.scoring.failure_threshold),
                _WIDE,
            )


def latency(result: ResultSet) -> Iterator[Chart]:
    if len(result.latency):
        stages = (
            result.latency.groupby("network")[[f"{stage}_ms" for stage in STAGES]]
            .median()
            .loc[result.networks]
        )
        data = stages.set_axis(list(STAGES), axis=1).reset_index().melt("network")
        yield Chart(
            "latency-by-stage",
            "Latency by stage",
            bars(data, ("value", "Median, ms"), "variable"),
            _bars_size(result),
        )


def _draw_trend(series: pd.DataFrame, label: str, axes: Axes) -> None:
    lines(
        series,
        ("number", "Run"),
        ("value", label),
        marker=".",
        markeredgewidth=0,
        palette=colors(series["network"].unique().tolist()),
    )(axes)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def trends(history: pd.DataFrame) -> Iterator[Chart]:
    numbered = history.assign(number=history.groupby(["created", "run"], sort=False).ngroup() + 1)
    for metric, criterion in CRITERIA.items():
        if len(series := numbered[numbered["metric"] == metric]):
            label = "Latency, in reference jobs" if metric == LATENCY else criterion.title
            yield Chart(f"trend-{metric}", criterion.title, partial(_draw_trend, series, label))

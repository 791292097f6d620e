"""The report's charts. Each function gives none where the result set lacks its data."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from harness.analysis.criteria import CRITERIA, LATENCY
from harness.analysis.realism import Realism
from harness.analysis.replay import Replay
from harness.analysis.result_set import ResultSet
from harness.analysis.soak import soak_table
from harness.conditions.variants import variant_name
from harness.inference.monitor import STAGES
from harness.metrics.slices import ATTRIBUTES
from harness.reports import curves
from harness.reports.charts import (
    ALERT_COLOR,
    WARNED_COLOR,
    WIDE,
    Chart,
    Column,
    Draw,
    bars,
    colors,
    heat_map,
    lines,
)

_SCORE_COLOR = "#0173b2"
_POINTS = {
    "points_blind": "blind",
    "points": "no alert",
    "points_with_alert": "alert",
    "points_oracle": "oracle",
}
_OBJECT_AXES = {"distance": "Distance, m", "visible": "Visible share, before any condition"}


def _bars_size(result: ResultSet) -> tuple[float, float]:
    return 4.4, max(3.1, 0.45 * len(result.networks))


def _long(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """A row for each network and column, which is renamed: `network`, `variable` and `value`."""
    return table[list(columns)].rename(columns=columns).reset_index().melt("network")


def _by_network(result: ResultSet, data: pd.DataFrame, x: Column, y: Column, **style: Any) -> Draw:
    return lines(data, x, y, palette=colors(result.networks), **style)


def against_width(result: ResultSet) -> Iterator[Chart]:
    """The thesis's figures 4 to 7. Without distinct widths, the networks stand side by side."""
    halves = result.by("degraded")
    halves = halves.assign(frames=np.where(halves["degraded"], "degraded", "clean"))
    timed = _long(result.overall, {"latency_p50_ms": "p50", "latency_p90_ms": "p90"})
    timed = timed.rename(columns={"variable": "quantile", "value": "latency"})
    multipliers = {name: result.manifest.network(name).width_multiplier for name in result.networks}
    widths = pd.Series(multipliers, dtype=float)
    families = pd.Series({name: name.rpartition("-")[0] or name for name in result.networks})
    repeated = pd.concat([widths, families], axis=1).duplicated().any()
    by_width = widths.notna().all() and widths.nunique() > 1 and not repeated
    rates = ("accuracy", "sensitivity", "specificity")
    panels = [(halves, metric, metric.capitalize(), "frames") for metric in rates]
    for table, metric, label, split in [*panels, (timed, "latency", "Latency, ms", "quantile")]:
        data, y, title = table.dropna(subset=metric), (metric, label), metric.capitalize()
        data = data.assign(width=data["network"].map(widths), family=data["network"].map(families))
        if len(data) and by_width:
            data, x = data.sort_values("width"), ("width", "Width multiplier")
            draw = lines(data, x, y, hue="family", style=split, markers=True, palette="colorblind")
            yield Chart(f"{metric}-by-width", f"{title} against width", draw)
        elif len(data):
            draw, has_rivals = bars(data, y, split), len(result.networks) > 1
            yield Chart(f"{metric}-by-network", title, draw, _bars_size(result), has_rivals)


def conditions(result: ResultSet) -> Iterator[Chart]:
    for number, (name, table) in enumerate(curves.condition_grids(result).items(), 1):
        table = table.rename(columns=lambda one: one if isinstance(one, str) else f"{one:g}")
        title, size = f"{name}: sensitivity", (4.4, 0.8 + 0.26 * len(table))
        yield Chart(f"conditions-{number}", title, heat_map(table), size, on_page=False)


def objects(result: ResultSet) -> Iterator[Chart]:
    found = ("sensitivity", "Share of objects found")
    for attribute, label in _OBJECT_AXES.items():
        column = ATTRIBUTES[attribute].column
        if len(data := curves.found_along(result, attribute)):
            title = f"Sensitivity by {label.split(',')[0].lower()}"
            draw = _by_network(result, data, (column, label), found, marker="o")
            yield Chart(f"sensitivity-by-{column}", title, draw, on_page=False)


def _draw_class_curves(result: ResultSet, network: str, x: Column, y: Column, axes: Axes) -> None:
    data = curves.class_curves(result, network)
    lines(data, x, y, hue="label", palette=colors(data["label"].unique().tolist()))(axes)
    if x[0] == "confidence":
        in_use = result.manifest.operating_confidence(network)
        axes.axvline(in_use, color="#555555", linestyle="--", linewidth=0.8)


def thresholds(result: ResultSet, on_page: Collection[str]) -> Iterator[Chart]:
    """For each network's commonest classes."""
    found, threshold = ("sensitivity", "Sensitivity"), ("confidence", "Confidence (dashes: in use)")
    kinds = [("sensitivity-by-confidence", "sensitivity against confidence", threshold, found)]
    if not result.manifest.settings.partial_labels:
        kinds += [
            ("class-precision-recall", "precision and recall", found, ("precision", "Precision"))
        ]
    for number, (name, evaluation) in enumerate(result.evaluations.items(), 1):
        for stem, title, x, y in kinds if evaluation.matching.match_verdicts.max(initial=0) else ():
            draw = partial(_draw_class_curves, result, name, x, y)
            yield Chart(f"{stem}-{number}", f"{name}: {title}", draw, on_page=name in on_page)


def alert(result: ResultSet) -> Iterator[Chart]:
    """The paper's figures 4 and 5, after the alert's own curves."""
    if len(data := curves.each_network(result, curves.alert_curves)):
        warned = ("true_warning_rate", "True warning rate")
        draw = _by_network(result, data, ("false_warning_rate", "False warning rate"), warned)
        yield Chart("roc", "ROC", draw)
        draw = _by_network(result, data, warned, ("precision", "Precision"))
        yield Chart("precision-recall", "Precision and recall of warnings", draw)
    if len(earned := _long(result.overall, _POINTS).dropna()):
        draw = bars(earned, ("value", "Points a frame"), "variable")
        has_alert = bool(result.overall["points_with_alert"].notna().any())
        yield Chart("points", "Risk-averse points", draw, _bars_size(result), has_alert)
    if len(data := curves.each_network(result, curves.declaration_curve)):
        acted_on = ("declaration_rate", "Share of frames acted on")
        draw = _by_network(result, data, acted_on, ("map", "mAP at IoU 0.5"), marker="o")
        yield Chart("declaration-rate", "mAP against declaration rate", draw)


def _draw_timeline(data: pd.DataFrame, fails_at: float, warns_above: float, axes: Axes) -> None:
    """The score and the alert each have their own threshold, in their own colour."""
    if len(warned := data.loc[data["warning"].fillna(False), "place"]):
        spans = [(place - 0.5, 1) for place in warned]
        axes.broken_barh(spans, (-0.05, 1.1), color=WARNED_COLOR, linewidth=0, label="warned")
    # A gap between episodes, so that one line can hold them all.
    gaps = data.drop_duplicates("episode")[["place"]] - 0.5
    apart = pd.concat([data[["place", "score", "alert"]], gaps]).sort_values("place")
    for column, label, color, threshold, meaning in (
        ("score", "frame score", _SCORE_COLOR, fails_at, f"a frame fails at λ = {fails_at:g}"),
        ("alert", "alert's output", ALERT_COLOR, warns_above, f"it warns above {warns_above:.2f}"),
    ):
        if data[column].notna().any():
            style: Any = {"marker": ".", "markersize": 3, "linewidth": 0.9}
            axes.plot(apart["place"], apart[column], color=color, label=label, **style)
            axes.axhline(threshold, color=color, linestyle="--", linewidth=0.8, label=meaning)
    axes.set(xlabel="Frame, with episodes end to end", ylim=(-0.05, 1.05))
    axes.margins(x=0.005)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, frameon=False)


def timelines(result: ResultSet) -> Iterator[Chart]:
    """The paper's figure 1. Photos that were taken one by one have no course to show."""
    for number, (name, evaluation) in enumerate(result.evaluations.items(), 1):
        data = curves.timeline(evaluation)
        if data[["score", "alert"]].notna().to_numpy().any():
            title = f"{name}, {variant_name(data['condition'].iloc[0], data['severity'].iloc[0])}"
            warns_above = result.manifest.network(name).alert_threshold or 0
            draw = partial(_draw_timeline, data, evaluation.scoring.failure_threshold, warns_above)
            yield Chart(f"timeline-{number}", title, draw, WIDE, not data["episode"].is_unique)


def latency(result: ResultSet) -> Iterator[Chart]:
    if len(result.latency):
        stages = {f"{stage}_ms": stage for stage in STAGES}
        medians = result.latency.groupby("network")[list(stages)].median().loc[result.networks]
        draw = bars(_long(medians, stages), ("value", "Median, ms"), "variable")
        yield Chart("latency-by-stage", "Latency by stage", draw, _bars_size(result))


def soak(result: ResultSet) -> Iterator[Chart]:
    table, x = soak_table(result), ("minutes", "Minutes")
    if len(table):
        draw = _by_network(result, table, x, ("p90_ms", "p90, ms"))
        yield Chart("soak-latency", "Latency over time", draw)
    if table["temperature_c"].notna().any():
        draw = lines(table.drop_duplicates("minutes"), x, ("temperature_c", "°C"), hue=None)
        yield Chart("soak-temperature", "Temperature over time", draw)


def _draw_trend(series: pd.DataFrame, label: str, axes: Axes) -> None:
    x, y, palette = ("number", "Run"), ("value", label), colors(series["network"].unique().tolist())
    for number in series.loc[series["breaks"], "number"].unique():
        axes.axvline(number - 0.5, color="#555555", linestyle=":", linewidth=1)
    lines(series, x, y, units="stretch", marker="o", markersize=4, palette=palette)(axes)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def trends(history: pd.DataFrame) -> Iterator[Chart]:
    """One run is no trend, so the page leaves it out."""
    runs = curves.comparable_stretches(history)
    for metric, criterion in CRITERIA.items():
        if len(series := runs[runs["metric"] == metric]):
            label = "Latency, in reference jobs" if metric == LATENCY else criterion.title
            draw, has_trend = partial(_draw_trend, series, label), series["number"].nunique() > 1
            yield Chart(f"trend-{metric}", criterion.title, draw, on_page=has_trend)


def replay_charts(replay: Replay) -> list[Chart]:
    objects = replay.objects
    if objects["distance_m"].isna().all():
        return []
    steps = np.linspace(0, objects["distance_m"].max(), 60)
    tables = []
    for name, own in objects.groupby("network", sort=False):
        share = (own["distance_m"].to_numpy() >= steps[:, None]).mean(axis=1)
        tables.append(pd.DataFrame({"network": name, "distance_m": steps, "share": share}))
    x, y = ("distance_m", "Distance, m"), ("share", "Share of objects confirmed by then")
    draw = _by_network(replay.result, pd.concat(tables, ignore_index=True), x, y)
    return [Chart("confirmed-by-distance", "Confirmed on the approach", draw)]


def realism_charts(realism: Realism) -> list[Chart]:
    x, y, palette = ("simulated", "Simulated"), ("real", "Real"), colors(realism.networks)
    points = lines(realism.cells, x, y, marker="o", markersize=4, linestyle="", palette=palette)

    def draw(axes: Axes) -> None:
        axes.axline((0, 0), slope=1, color="#555555", linestyle="--", linewidth=0.8)
        points(axes)

    return [Chart("simulated-against-real", "Sensitivity in each cell", draw)]

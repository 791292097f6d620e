"""A result set's tables, as cells of text that any medium can show."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.result_set import ResultSet
from harness.analysis.soak import soak_table
from harness.core.machine import faults_in, was_throttled

Row = Mapping[Any, Any]
UNDEFINED = "–"
_SOAK_ROWS = 11


@dataclass
class TextTable:
    title: str
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)  # a row of one cell is a heading
    labels: int = 1  # leading columns that say what a row is
    is_list: bool = False  # a row for each network, to be read whole


@dataclass
class Page:
    tables: list[TextTable]
    conclusions: list[str]
    lead: list[str] = field(default_factory=list)  # sentences that come before the tables


def number(value: float, digits: int = 3) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:.{digits}f}"


def with_interval(row: Row, metric: str, digits: int = 3) -> str:
    value, low, high = row[metric], row[f"{metric}_low"], row[f"{metric}_high"]
    reach = "" if math.isnan(value + low) else f" ({low:.{digits}f}–{high:.{digits}f})"
    return number(value, digits) + reach


def broken_notes(broken: Mapping[str, str]) -> list[str]:
    return [f"{name} is broken: {error}" for name, error in broken.items()]


def sensitivity_with_count(row: Row) -> str:
    return f"{number(row['sensitivity'])} of {row['objects']:,}" if row["objects"] else UNDEFINED


def _plain(column: str, digits: int = 3) -> Callable[[Row], str]:
    return lambda row: number(row[column], digits)


def _count(column: str) -> Callable[[Row], str]:
    return lambda row: UNDEFINED if math.isnan(row[column]) else f"{int(row[column]):,}"


def _share(column: str, total: Callable[[Row], float]) -> Callable[[Row], str]:
    return lambda row: (
        UNDEFINED if math.isnan(row[column]) else f"{row[column]:.1%} of {int(total(row)):,}"
    )


_DETECTION = {
    "Sensitivity, mean over classes": _plain("sensitivity"),
    "Objects found, of all classes": lambda row: (
        f"{row['hits']:,}/{row['objects']:,}" if row["objects"] else UNDEFINED
    ),
    "False per frame": _plain("false_per_frame"),
    "  false detections": _count("false_detections"),
    "AP50": _plain("ap50"),
    "AP": _plain("ap"),
}
_OVERALL = {
    "rPC": _plain("rpc"),
    "Failed frames": _share("failure_rate", lambda row: row["judged_frames"]),
    "Alert AUROC": _plain("auroc"),
    "True warnings": _share("true_warning_rate", lambda row: row["alert_failures"]),
    "False warnings": _share("false_warning_rate", lambda row: row["alert_successes"]),
    "Warned frames": _share("warning_rate", lambda row: row["alert_frames"]),
    "Points, no alert": _plain("points"),
    "Points, with alert": _plain("points_with_alert"),
    "Points, oracle": _plain("points_oracle"),
    "Points, blind": _plain("points_blind"),
}
_LATENCY = {
    "p50, ms": _plain("latency_p50_ms", 2),
    "p90, ms": _plain("latency_p90_ms", 2),
    "Frames a second": _plain("fps", 0),
}


def _section(
    heading: str, lines: Mapping[str, Callable[[Row], str]], table: pd.DataFrame
) -> list[list[str]]:
    networks = table.to_dict("records")
    rows = [[name, *map(cell, networks)] for name, cell in lines.items()]
    shown = [row for row in rows if any(cell != UNDEFINED for cell in row[1:])]
    return [[heading], *shown] if shown else []


def by_network(title: str, result: ResultSet) -> TextTable:
    """A table with a column for each network, which starts with the confidence that it used."""
    confidences = (f"{result.manifest.operating_confidence(one):g}" for one in result.networks)
    return TextTable(title, ["", *result.networks], [["Confidence", *confidences]])


def _alert_counts(result: ResultSet) -> pd.DataFrame:
    """Of the frames on which each alert has an output, which leaves out those it was fitted on."""
    counts = {}
    for name, evaluation in result.evaluations.items():
        failure = evaluation.failure[~np.isnan(evaluation.alert)]
        counts[name] = len(failure), (failure == 1).sum(), (failure == 0).sum()
    return pd.DataFrame(counts, ["alert_frames", "alert_failures", "alert_successes"]).T


def side_by_side(result: ResultSet) -> TextTable:
    table = by_network("", result)
    halves = result.by("degraded")
    for degraded, half in halves.groupby("degraded"):
        heading = f"{'Degraded' if degraded else 'Clean'}, {half['frames'].iloc[0]:,} frames"
        table.rows += _section(heading, _DETECTION, half)
    table.rows += _section("All frames", _OVERALL, result.overall.join(_alert_counts(result)))
    device = (result.manifest.timing or {}).get("device")
    heading = "Latency, host only" if device == "host" else "Latency, on robot"
    heading += ", throttled" * result.manifest.throttled
    table.rows += _section(heading, _LATENCY, result.overall)
    return table


def soak_over_time(result: ResultSet) -> TextTable:
    """At most `_SOAK_ROWS` of the intervals, evenly spread."""
    intervals = [own for _, own in soak_table(result).groupby("minutes")]
    header = ["Minutes", *result.networks, "°C", "Slowed by"]
    table = TextTable("Sustained run: p90 latency in ms", header)
    count = min(len(intervals), _SOAK_ROWS)
    for index in np.linspace(0, len(intervals) - 1, count).round().astype(int):
        own, first = intervals[index].set_index("network"), intervals[index].iloc[0]
        latencies = [number(own["p90_ms"].get(name, math.nan), 2) for name in result.networks]
        faults = faults_in(first["throttled"]) if was_throttled(first["throttled"]) else UNDEFINED
        degrees = number(first["temperature_c"], 1)
        table.rows.append([f"{first['minutes']:.3g}", *latencies, degrees, faults])
    return table


def by_condition(result: ResultSet) -> TextTable:
    summary = result.summary
    pooled = summary[(summary["scenario"] == "all") & (summary["condition"] != "all")]
    table = by_network("Sensitivity (class mean) by condition, over its severities", result)
    for condition, rows in pooled.groupby("condition", sort=False):
        cells = [sensitivity_with_count(row) for row in rows.to_dict("records")]
        table.rows.append([str(condition), *cells])
    return table

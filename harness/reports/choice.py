"""The page that says which network to ship."""

import math
import shlex

import pandas as pd

from harness.analysis.criteria import ACCURACY_METRICS, CRITERIA
from harness.analysis.ranking import Ranking
from harness.metrics.catalog import METRICS
from harness.reports.replay import replay_overview
from harness.reports.tables import UNDEFINED, Page, TextTable, broken_notes, number, with_interval

_LATENCY_PLACES = {"host": "host", "robot": "robot", "typed": "typed in", "": ""}


def _thresholds(ranking: Ranking) -> list[str]:
    """Those that the figures are at: the chosen one, or where there can be none, the run's."""
    return [
        f"{point.held_out.confidence:g}"
        if math.isnan(point.confidence)
        else f"{ranking.threshold(name):g}".replace("nan", "none")
        for name, point in ranking.points.items()
    ]


def _title(ranking: Ranking) -> str:
    budget = ranking.max_false_per_frame
    if all(math.isnan(point.confidence) for point in ranking.points.values()):
        return "Each network at the confidence that it ran at"
    rule = "its best F1" if budget is None else f"the most hits within {budget:g} false a frame"
    return (
        f"Each network at the threshold with {rule}"
        + ", scored on held-out frames" * ranking.holds_out
    )


def _rivals_table(ranking: Ranking) -> TextTable:
    header = ["", "Confidence", "Sensitivity\n(class mean)", "Found", "False\na frame", "F1"]
    table = TextTable(_title(ranking), [*header, "AP50", "p90 ms"], is_list=True)
    rows = ranking.table.to_dict("index").items()
    for (name, row), threshold in zip(rows, _thresholds(ranking), strict=True):
        found = f"{row['hits']:,}/{row['objects']:,}"
        rates = (number(row[column]) for column in ("false_per_frame", "f1", "ap50"))
        latency = f"{number(row['latency_p90_ms'], 1)} {_LATENCY_PLACES[row['latency_from']]}"
        table.rows.append(
            [str(name), threshold, number(row["sensitivity"]), found, *rates, latency.strip()]
        )
    return table


def _intervals_table(ranking: Ranking) -> TextTable:
    networks = ranking.table.to_dict("records")
    table = TextTable(f"{_title(ranking)}, with 95% intervals", ["", *ranking.table.index])
    table.rows.append(["Confidence", *_thresholds(ranking)])
    for metric in ACCURACY_METRICS:
        title = CRITERIA[metric].title + ", as run" * METRICS[metric].needs_alert
        title += " (class mean)" * (metric == "sensitivity")
        table.rows.append([title, *(with_interval(row, metric) for row in networks)])
    table.rows.append(["F1", *(number(row["f1"]) for row in networks)])
    latencies = (
        f"{with_interval(row, 'latency_p90_ms', 2)} {_LATENCY_PLACES[row['latency_from']]}".strip()
        for row in networks
    )
    table.rows.append(["Latency p90, ms", *latencies])
    table.rows += [
        [column.capitalize(), *(f"{row[column]:,}" for row in networks)]
        for column in ("frames", "objects")
    ]
    for column, title in (
        ("pareto", "Pareto front"),
        ("within_budget", f"Within {ranking.budget_ms:g} ms"),
    ):
        cells = [
            UNDEFINED
            if pd.isna(row[column]) or math.isnan(row["latency_p90_ms"])
            else ("yes" if row[column] else "no")
            for row in networks
        ]
        table.rows.append([title, *cells])
    return table


def ranking_page(ranking: Ranking) -> Page:
    advice = [*ranking.advice, *broken_notes(ranking.result.broken)]
    return Page([_intervals_table(ranking)], advice)


def _bundle_command(ranking: Ranking, name: str) -> str | None:
    """None for what a robot cannot run, such as a Python detector or stored detections, and for a
    threshold that suits only a slice.
    """
    record = ranking.result.manifest.network(name)
    if ranking.result.manifest.slice or record.runtime in ("", "Python") or ".py:" in record.origin:
        return None
    words = ["eyechart", "bundle", record.origin]
    words += ["--labels", record.labels] if record.labels else []
    words += ["--confidence", f"{ranking.threshold(name):g}"]
    moved = ranking.threshold(name) != ranking.result.manifest.operating_confidence(name)
    words += ["--no-alert"] if moved and record.alert else []
    return f"To ship it: {shlex.join([*words, '--out', 'bundle'])}"


def choice_page(ranking: Ranking, details: bool = False) -> Page:
    """The rivals, with the replay if the advice rests on it."""
    page = ranking_page(ranking)
    tables = page.tables if details else [_rivals_table(ranking)]
    if any(choice.replayed for choice in ranking.choices):
        tables.append(replay_overview(ranking.replay))
    is_timed = ranking.table["within_budget"].notna().any()
    commands = filter(None, (_bundle_command(ranking, name) for name in ranking.recommended))
    notes = ranking.replay.notes if is_timed else []
    return Page(tables, [*page.conclusions, *notes, *commands])

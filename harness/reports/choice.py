"""The pages for choosing a network: the ranking, the replay, and simulated against real."""

import math
from collections.abc import Callable

from harness.analysis.criteria import ACCURACY_METRICS, CRITERIA
from harness.analysis.ranking import Ranking
from harness.analysis.realism import Realism
from harness.analysis.replay import Replay
from harness.conditions.catalog import CLEAN
from harness.reports.tables import UNDEFINED, Page, Row, TextTable, broken_notes, number

_REPLAY_LINES: dict[str, Callable[[Row], str]] = {
    "Latency, ms": lambda row: f"{row['latency_ms']:.4g}",
    "Looks a second": lambda row: number(row["looks_per_s"], 1),
    "Confirmed in time": lambda row: _with_interval(row, "in_time"),
    "  objects approached": lambda row: f"{row['approached']:,}",
    "Confirmed at all": lambda row: number(row["confirmed"]),
    "  objects": lambda row: f"{row['objects']:,}",
    "  mean distance, m": lambda row: number(row["distance_m"], 2),
    "  mean time, s": lambda row: number(row["time_s"], 2),
    "False alarms a minute": lambda row: number(row["false_alarms_per_minute"], 1),
    "  false alarms": lambda row: (
        UNDEFINED
        if math.isnan(row["false_alarms"])
        else f"{row['false_alarms']:,} in {row['minutes']:.1f} min"
    ),
    "Sensitivity, latest answer": lambda row: number(row["sensitivity"]),
    "False per frame, latest answer": lambda row: number(row["false_per_frame"]),
}
_GAPS_NAMED = 3
_AGREEMENT = ["Cells", "Rank correlation", "Mean absolute gap", "Simulated − real"]


def _with_interval(row: Row, metric: str, digits: int = 3) -> str:
    value, low, high = row[metric], row[f"{metric}_low"], row[f"{metric}_high"]
    reach = "" if math.isnan(value + low) else f" ({low:.{digits}f}–{high:.{digits}f})"
    return number(value, digits) + reach


def ranking_page(ranking: Ranking) -> Page:
    networks = ranking.table.to_dict("records")
    table = TextTable("Over all frames, with 95% intervals", ["", *ranking.table.index])
    titles = {metric: CRITERIA[metric].title for metric in ACCURACY_METRICS}
    titles["latency_p90_ms"] = "Latency p90, ms"
    for metric, title in titles.items():
        digits = 3 if metric in CRITERIA else 2
        table.rows.append([title, *(_with_interval(row, metric, digits) for row in networks)])
    table.rows += [
        [column.capitalize(), *(f"{row[column]:,}" for row in networks)]
        for column in ("frames", "objects")
    ]
    for column, title in (
        ("pareto", "Pareto front"),
        ("within_budget", f"Within {ranking.budget_ms:g} ms"),
    ):
        cells = [
            UNDEFINED if math.isnan(row["latency_p90_ms"]) else "yes" if row[column] else "no"
            for row in networks
        ]
        table.rows.append([title, *cells])
    return Page([table], [*ranking.advice, *broken_notes(ranking.result.broken)])


def _overview(replay: Replay) -> TextTable:
    networks = replay.table.to_dict("records")
    rows = [[name, *map(cell, networks)] for name, cell in _REPLAY_LINES.items()]
    return TextTable(f"Replayed at {replay.setting}", ["", *replay.table.index], rows)


def _by_condition(replay: Replay) -> TextTable:
    table = TextTable("Confirmed in time, by condition", ["", *replay.table.index])
    approached = replay.objects.dropna(subset="in_time")
    for condition, objects in approached.groupby("condition", observed=True):
        shares = [objects.loc[objects["network"] == name, "in_time"] for name in table.header[1:]]
        cells = [f"{own.mean():.3f} of {len(own):,}" if len(own) else UNDEFINED for own in shares]
        table.rows.append([str(condition), *cells])
    return table


def replay_page(replay: Replay) -> Page:
    conditions = _by_condition(replay)
    return Page([_overview(replay), *([conditions] if conditions.rows[1:] else [])], replay.notes)


def choice_page(ranking: Ranking) -> Page:
    """The ranking, with the replay that its advice rests on, or the reason that it has none."""
    page, replay = ranking_page(ranking), ranking.replay
    tables = [_overview(replay)] if replay.sound else []
    return Page([*page.tables, *tables], [*page.conclusions, *replay.notes])


def _agreement_row(name: str, row: Row) -> list[str]:
    figures = number(row["spearman"]), number(row["absolute_gap"]), f"{row['gap']:+.3f}"
    return [name, f"{row['cells']:,}", *figures]


def realism_page(realism: Realism) -> Page:
    overall, conditions = realism.overall, realism.by_condition.to_dict("index")
    severities = [_agreement_row("all but clean", overall)]
    for severity, row in realism.by_severity.to_dict("index").items():
        severities.append(_agreement_row(f"{severity:g}" if severity else CLEAN, row))
    rows = [_agreement_row(str(name), row) for name, row in conditions.items()]
    tables = [
        TextTable("Sensitivity by severity", ["Severity", *_AGREEMENT], severities),
        TextTable("By condition, those that disagree most first", ["Condition", *_AGREEMENT], rows),
    ]
    worst = [f"{name} ({row['absolute_gap']:.3f})" for name, row in conditions.items()][
        :_GAPS_NAMED
    ]
    fewest = realism.cells[["simulated_objects", "real_objects"]].min().tolist()
    summary = (
        f"Over {overall['cells']:,} cells of network, condition and severity, simulated and real "
        f"sensitivity have a rank correlation of {number(overall['spearman'])} and a mean absolute "
        f"gap of {overall['absolute_gap']:.3f}. A cell has at least {fewest[0]:,} simulated and "
        f"{fewest[1]:,} real objects."
    )
    return Page(tables, [summary, f"The widest gaps: {', '.join(worst)}.", *realism.notes])

"""The page that says which network to ship."""

import math

from harness.analysis.criteria import ACCURACY_METRICS, CRITERIA
from harness.analysis.ranking import Ranking
from harness.reports.replay import replay_overview
from harness.reports.tables import (
    UNDEFINED,
    Page,
    TextTable,
    broken_notes,
    with_interval,
)


def ranking_page(ranking: Ranking) -> Page:
    networks = ranking.table.to_dict("records")
    table = TextTable("Over all frames, with 95% intervals", ["", *ranking.table.index])
    titles = {metric: CRITERIA[metric].title for metric in ACCURACY_METRICS}
    titles["latency_p90_ms"] = "Latency p90, ms"
    for metric, title in titles.items():
        digits = 3 if metric in CRITERIA else 2
        table.rows.append([title, *(with_interval(row, metric, digits) for row in networks)])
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


def choice_page(ranking: Ranking) -> Page:
    """The ranking, with the replay that its advice rests on, or the reason that it has none."""
    page, replay = ranking_page(ranking), ranking.replay
    tables = [replay_overview(replay)] if replay.sound else []
    return Page([*page.tables, *tables], [*page.conclusions, *replay.notes])

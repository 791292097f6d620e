"""Rankings, verdicts and steps as sentences and tables of text."""

import math

import pandas as pd

from harness.analysis.criteria import ACCURACY_METRICS, CRITERIA, LATENCY
from harness.analysis.ranking import Ranking
from harness.analysis.verdicts import Comparison
from harness.metrics.summary import ALL
from harness.reports.overview import UNDEFINED, Page, Row, TextTable, number

_FRAMES_SHOWN = 10
_STEPS_SHOWN = 20


def with_interval(value: float, low: float, high: float, digits: int = 3) -> str:
    reach = "" if math.isnan(value + low) else f" ({low:.{digits}f}–{high:.{digits}f})"
    return number(value, digits) + reach


def ranking_page(ranking: Ranking) -> Page:
    networks = ranking.table.to_dict("records")
    table = TextTable("Over all frames, with 95% intervals", ["", *ranking.table.index])
    titles = {metric: CRITERIA[metric].title for metric in ACCURACY_METRICS} | {
        "latency_p90_ms": "Latency p90, ms"
    }
    for metric, title in titles.items():
        digits = 3 if metric in CRITERIA else 2
        table.rows.append(
            [
                title,
                *(
                    with_interval(row[metric], row[f"{metric}_low"], row[f"{metric}_high"], digits)
                    for row in networks
                ),
            ]
        )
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
    broken = [f"{name} is broken: {error}" for name, error in ranking.result.broken.items()]
    return Page([table], [*ranking.advice, *broken])


def _signed(metric: str, value: float) -> str:
    return f"{value:+.1%}" if metric == LATENCY else f"{value:+.3f}"


def change_text(row: Row) -> str:
    if math.isnan(row["change"]):
        return UNDEFINED
    reach = (
        ""
        if math.isnan(row["low"])
        else f" ({_signed(row['metric'], row['low'])} to {_signed(row['metric'], row['high'])})"
    )
    return _signed(row["metric"], row["change"]) + reach


def verdict_sentence(row: Row) -> str:
    subject = row["network"] + ("" if row["condition"] == ALL else f" under {row['condition']}")
    subject += "" if row["metric"] == ALL else f", {row['metric']}"
    if row["reason"]:
        return f"{subject}: {row['verdict']}: {row['reason']}."
    return (
        f"{subject}: {row['verdict']}, from {row['a']:.3f} to {row['b']:.3f}, a change of "
        f"{change_text(row)}."
    )


def _verdict_table(title: str, verdicts: pd.DataFrame) -> TextTable:
    rows = [
        [
            row["network"],
            row["condition"],
            row["metric"],
            number(row["a"]),
            number(row["b"]),
            change_text(row),
            row["verdict"],
        ]
        for row in verdicts.to_dict("records")
    ]
    return TextTable(
        title,
        ["Network", "Condition", "Metric", "A", "B", "Change (95% interval)", "Verdict"],
        rows,
        labels=3,
    )


def _changed_frames(comparison: Comparison) -> TextTable:
    changed = comparison.changed_frames
    lost = int((changed["frame_score_b"] < changed["frame_score_a"]).sum())
    title = f"Frames that changed: {lost:,} score lower and {len(changed) - lost:,} higher"
    rows = [
        [
            row["network"],
            f"{row['scenario']}/{row['episode']}/{row['frame']}",
            f"{row['condition']}:{row['severity']:g}",
            number(row["frame_score_a"], 2),
            number(row["frame_score_b"], 2),
        ]
        for row in changed.head(_FRAMES_SHOWN).to_dict("records")
    ]
    return TextTable(
        title,
        ["Network", "Scenario/episode/frame", "Condition", "Score in A", "Score in B"],
        rows,
        labels=3,
    )


def verdict_summary(comparison: Comparison) -> list[str]:
    verdicts = comparison.verdicts
    counts = ", ".join(
        f"{count} {verdict}" for verdict, count in verdicts["verdict"].value_counts().items()
    )
    reasons = (
        verdicts[verdicts["reason"] != ""]
        .groupby(["verdict", "reason"], sort=False)["network"]
        .unique()
    )
    explained = [
        f"{', '.join(names)}: {verdict}: {reason}."
        for verdict, reason, names in reasons.reset_index().to_numpy()
    ]
    return [f"Verdict: {comparison.verdict} ({counts}).", *explained]


def verdict_page(comparison: Comparison, every_row: bool = False) -> Page:
    verdicts = comparison.verdicts
    whole = verdicts["condition"] == ALL
    moved = verdicts[~whole & (verdicts["verdict"].isin(("worse", "better")) | every_row)]
    tables = [
        _verdict_table(f"A is {comparison.a.path}, and B is {comparison.b.path}", verdicts[whole]),
        _verdict_table("By condition" if every_row else "Conditions that moved", moved),
        _changed_frames(comparison),
    ]
    return Page([table for table in tables if table.rows], verdict_summary(comparison))


def steps_table(steps: pd.DataFrame) -> TextTable:
    rows = [
        [
            row["run"],
            row["commit"][:10] if isinstance(row["commit"], str) else UNDEFINED,
            row["network"],
            row["metric"],
            _signed(row["metric"], row["change"]),
            row["direction"],
        ]
        for row in steps.head(_STEPS_SHOWN).to_dict("records")
    ]
    return TextTable(
        "Steps in the history, newest first",
        ["First run", "Commit", "Network", "Metric", "Step", ""],
        rows,
        labels=4,
    )

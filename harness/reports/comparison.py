"""Rankings, verdicts and steps as sentences and tables of text."""

import math

import pandas as pd

from harness.analysis.changes import CLASS_PREFIX
from harness.analysis.criteria import ACCURACY_METRICS, CRITERIA, LATENCY
from harness.analysis.ranking import Ranking
from harness.analysis.verdicts import Comparison
from harness.metrics.figures import ALL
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


def slice_name(row: Row) -> str:
    return str(row["condition"] if row["label"] == ALL else row["label"])


def verdict_sentence(row: Row) -> str:
    subject = row["network"] + ("" if row["condition"] == ALL else f" under {row['condition']}")
    subject += "" if row["label"] == ALL else f" on {row['label']}"
    subject += "" if row["metric"] == ALL else f", {row['metric'].removeprefix(CLASS_PREFIX)}"
    if math.isnan(row["change"]):
        return f"{subject}: {row['verdict']}: {row['reason']}."
    untested = row["fails"] and row["verdict"] == "inconclusive"
    verdict = "a loss too large to pass" if untested else row["verdict"]
    unit = " ms" * (row["metric"] == LATENCY)
    hits = (
        ""
        if math.isnan(row["hits_a"])
        else f" ({row['hits_a']:,.0f} to {row['hits_b']:,.0f} objects found)"
    )
    return (
        f"{subject}: {verdict}, from {row['a']:.3f} to {row['b']:.3f}{unit}{hits}, a change of "
        f"{change_text(row)}."
    )


def _verdict_table(title: str, sliced_by: str, verdicts: pd.DataFrame) -> TextTable:
    rows = [
        [
            row["network"],
            slice_name(row),
            row["metric"].removeprefix(CLASS_PREFIX),
            number(row["a"]),
            number(row["b"]),
            change_text(row),
            row["verdict"] + ", fails" * (row["fails"] and row["verdict"] == "inconclusive"),
        ]
        for row in verdicts.to_dict("records")
    ]
    return TextTable(
        title,
        ["Network", sliced_by, "Metric", "A", "B", "Change (95% interval)", "Verdict"],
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


def _largest_losses(comparison: Comparison) -> list[str]:
    """For each network that regressed: its largest overall, and by condition and class."""
    failing = comparison.regressions
    kinds = [
        failing["network"],
        failing["condition"] == ALL,
        failing["label"] == ALL,
        failing["metric"] == LATENCY,
    ]
    return [verdict_sentence(row) for row in failing.groupby(kinds).head(1).to_dict("records")]


def verdict_summary(comparison: Comparison) -> list[str]:
    """The verdict with the largest loss, then the other losses, then what explains the rest."""
    largest, *others = _largest_losses(comparison) or [""]
    outcome = ", and the gate fails" * (comparison.verdict == "inconclusive" and bool(largest))
    verdicts = comparison.verdicts
    unexplained = verdicts[
        (verdicts["reason"] != "") & ~(verdicts["fails"] & verdicts["change"].isna())
    ]
    reasons = unexplained.groupby(["verdict", "reason"], sort=False)["network"].unique()
    explained = [
        f"{', '.join(names)}: {verdict}: {reason}."
        for verdict, reason, names in reasons.reset_index().to_numpy()
    ]
    headline = f"Verdict: {comparison.verdict}{outcome}. {largest}".strip()
    return [headline, *others, *explained, *comparison.notes]


def verdict_page(comparison: Comparison, every_row: bool = False) -> Page:
    verdicts = comparison.verdicts
    by_condition, by_class = verdicts["condition"] != ALL, verdicts["label"] != ALL
    shown = verdicts["verdict"].isin(("worse", "better")) | verdicts["fails"] | every_row
    title = f"A is {comparison.a.path}, and B is {comparison.b.path}"
    tables = [
        _verdict_table(title, "Condition", verdicts[~by_condition & ~by_class]),
        _verdict_table(
            "By condition" if every_row else "Conditions that moved",
            "Condition",
            verdicts[by_condition & shown],
        ),
        _verdict_table(
            "By class" if every_row else "Classes that moved", "Class", verdicts[by_class & shown]
        ),
        _changed_frames(comparison),
    ]
    return Page([table for table in tables if table.rows], [], verdict_summary(comparison))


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

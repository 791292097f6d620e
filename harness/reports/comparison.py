"""Verdicts and steps as sentences and tables of text."""

import math

import pandas as pd

from harness.analysis.changes import CLASS_PREFIX
from harness.analysis.criteria import LATENCY
from harness.analysis.verdicts import Comparison
from harness.metrics.figures import ALL
from harness.reports.tables import UNDEFINED, Page, Row, TextTable, frame_name, number

_FRAMES_SHOWN = 10
_STEPS_SHOWN = 20


def _signed(metric: str, value: float) -> str:
    return f"{value:+.1%}" if metric == LATENCY else f"{value:+.3f}"


def change_text(row: Row) -> str:
    if math.isnan(row["change"]):
        return UNDEFINED
    change, low, high = (_signed(row["metric"], row[part]) for part in ("change", "low", "high"))
    return change if math.isnan(row["low"]) else f"{change} ({low} to {high})"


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
    values = f"from {row['a']:.3f} to {row['b']:.3f}{unit}"
    if not math.isnan(row["hits_a"]):
        values += f" ({row['hits_a']:,.0f} to {row['hits_b']:,.0f} objects found)"
    return f"{subject}: {verdict}, {values}, a change of {change_text(row)}."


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
    header = ["Network", sliced_by, "Metric", "A", "B", "Change (95% interval)", "Verdict"]
    return TextTable(title, header, rows, labels=3)


def _changed_frames(comparison: Comparison) -> TextTable:
    changed = comparison.changed_frames
    lost = int((changed["frame_score_b"] < changed["frame_score_a"]).sum())
    title = f"Frames that changed: {lost:,} score lower and {len(changed) - lost:,} higher"
    rows = [
        [
            row["network"],
            frame_name(row),
            f"{row['condition']}:{row['severity']:g}",
            number(row["frame_score_a"], 2),
            number(row["frame_score_b"], 2),
        ]
        for row in changed.head(_FRAMES_SHOWN).to_dict("records")
    ]
    header = ["Network", "Scenario/episode/frame", "Condition", "Score in A", "Score in B"]
    return TextTable(title, header, rows, labels=3)


def _largest_losses(comparison: Comparison) -> list[str]:
    """For each network that regressed: its largest of each kind, and any loss of sensitivity."""
    failing = comparison.regressions
    overall = [failing[column] == ALL for column in ("condition", "label")]
    kinds = [
        failing["network"],
        *overall,
        *(failing["metric"] == name for name in (LATENCY, "sensitivity")),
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
    conditions = "By condition" if every_row else "Conditions that moved"
    classes = "By class" if every_row else "Classes that moved"
    tables = [
        _verdict_table(title, "Condition", verdicts[~by_condition & ~by_class]),
        _verdict_table(conditions, "Condition", verdicts[by_condition & shown]),
        _verdict_table(classes, "Class", verdicts[by_class & shown]),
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
    header = ["First run", "Commit", "Network", "Metric", "Step", ""]
    return TextTable("Steps in the history, newest first", header, rows, labels=4)

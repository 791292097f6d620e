"""Verdicts and steps as sentences and tables of text."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from harness.analysis.changes import CLASS_PREFIX
from harness.analysis.criteria import LATENCY
from harness.analysis.result_set import ResultSet
from harness.analysis.verdicts import Comparison
from harness.conditions.variants import variant_name
from harness.metrics.figures import ALL
from harness.reports.tables import UNDEFINED, Page, Row, TextTable, number

_FRAMES_SHOWN = 10
_STEPS_SHOWN = 20
_NOTABLE_SCALING = 0.01


class Line(NamedTuple):
    text: str
    more: str = ""  # the lesser changes of the same network
    regressed: str | None = None  # the network whose losses it gives


def _signed(metric: str, value: float) -> str:
    return f"{value:+.1%}" if metric == LATENCY else f"{value:+.3f}"


def _value(metric: str, value: float) -> str:
    return number(value) + " ms" * (metric == LATENCY and not math.isnan(value))


def change_text(row: Row) -> str:
    if math.isnan(row["change"]):
        return UNDEFINED
    change, low, high = (_signed(row["metric"], row[part]) for part in ("change", "low", "high"))
    return change if math.isnan(row["low"]) else f"{change} ({low} to {high})"


def slice_name(row: Row) -> str:
    return str(row["condition"] if row["label"] == ALL else row["label"])


def frame_in_words(row: Row) -> str:
    """A photo is known by its file."""
    if row["file"] and math.isnan(row["time_s"]):
        return f"{row['scenario']}, {row['file']}"
    return f"{row['scenario']}, episode {row['episode']}, frame {row['frame']}"


def _metric(row: Row) -> str:
    return str(row["metric"].removeprefix(CLASS_PREFIX))


def _from_to(row: Row) -> str:
    return f"from {_value(row['metric'], row['a'])} to {_value(row['metric'], row['b'])}"


def _verdict(row: Row) -> str:
    untested = row["fails"] and row["verdict"] == "inconclusive"
    return "a loss too large to pass" if untested else str(row["verdict"])


def verdict_sentence(row: Row) -> str:
    subject = row["network"] + ("" if row["condition"] == ALL else f" under {row['condition']}")
    subject += "" if row["label"] == ALL else f" on {row['label']}"
    subject += "" if row["metric"] == ALL else f", {_metric(row)}"
    if math.isnan(row["change"]):
        return f"{subject}: {row['verdict']}: {row['reason']}."
    values = _from_to(row)
    if not math.isnan(row["hits_a"]):
        values += f" ({row['hits_a']:,.0f} to {row['hits_b']:,.0f} objects found)"
    return f"{subject}: {_verdict(row)}, {values}, a change of {change_text(row)}."


def _verdict_table(title: str, sliced_by: str, verdicts: pd.DataFrame) -> TextTable:
    rows = [
        [
            row["network"],
            slice_name(row),
            _metric(row),
            _value(row["metric"], row["a"]),
            _value(row["metric"], row["b"]),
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
            frame_in_words(row),
            variant_name(row["condition"], row["severity"]),
            number(row["frame_score_a"], 2),
            number(row["frame_score_b"], 2),
        ]
        for row in changed.head(_FRAMES_SHOWN).to_dict("records")
    ]
    header = ["Network", "Frame", "Condition", "Score in A", "Score in B"]
    return TextTable(title, header, rows, labels=3)


def _is_overall(verdicts: pd.DataFrame) -> "pd.Series[bool]":
    return (verdicts["condition"] == ALL) & (verdicts["label"] == ALL)


def _moves(rows: pd.DataFrame) -> Line:
    """One network's changes in one direction, of which the largest comes first in `rows`."""
    overall = _is_overall(rows)
    leading = overall & (rows["metric"] == "sensitivity")
    first = (leading if leading.any() else overall).idxmax()
    rest, sentence = rows.drop(index=first), verdict_sentence(rows.to_dict("index")[first])
    others = [
        f"{_metric(row)} {_from_to(row)}" for row in rest[_is_overall(rest)].to_dict("records")
    ]
    for column, word, kinds in (("condition", "under", "conditions"), ("label", "on", "classes")):
        if len(own := rest[rest[column] != ALL]):
            # Sensitivity is the easiest to picture.
            row = own.to_dict("index")[own["metric"].str.endswith("sensitivity").idxmax()]
            count = own[column].nunique()
            among = f" (one of {count} {kinds})" * (count > 1)
            others.append(f"{word} {row[column]}, {_metric(row)} {_from_to(row)}{among}")
    return Line(sentence, f" Also {'; '.join(others)}." if others else "")


def _sensitivity_in(result: ResultSet, network: str) -> str:
    """So that a network that came or went cannot hide a fall."""
    value = result.overall["sensitivity"].get(network, math.nan) if result.networks else math.nan
    return "" if math.isnan(value) else f" Its sensitivity there is {value:.3f}."


def _losses(comparison: Comparison) -> Iterator[Line]:
    for name, own in comparison.regressions.groupby("network", sort=False):
        is_missing = own["verdict"].iloc[0] == "missing"
        level = _sensitivity_in(comparison.a, str(name)) if is_missing else ""
        text, more, _ = _moves(own)
        yield Line(text + level, more, str(name))


def _gains(comparison: Comparison) -> Iterator[Line]:
    better = comparison.verdicts.query("verdict == 'better'")
    largest_first = better.loc[better["change"].abs().sort_values(ascending=False).index]
    return (_moves(own) for _, own in largest_first.groupby("network", sort=False))


def _undecided(comparison: Comparison) -> Iterator[Line]:
    verdicts = comparison.verdicts
    open_rows = (verdicts["verdict"] == "inconclusive") & _is_overall(verdicts) & ~verdicts["fails"]
    for name, own in verdicts[open_rows].dropna(subset="change").groupby("network", sort=False):
        changes = "; ".join(f"{_metric(row)} {change_text(row)}" for row in own.to_dict("records"))
        yield Line(f"{name}: too little data to tell whether these moved: {changes}.")


def _explanations(comparison: Comparison) -> Iterator[Line]:
    verdicts = comparison.verdicts
    rest = verdicts[(verdicts["reason"] != "") & ~(verdicts["fails"] & verdicts["change"].isna())]
    for (verdict, reason), own in rest.groupby(["verdict", "reason"], sort=False):
        names = own["network"].unique()
        if verdict == "new":
            for name in names:
                yield Line(f"{name}: new: {reason}.{_sensitivity_in(comparison.b, name)}")
        elif verdict == "incomparable" and ALL not in set(own["metric"]):
            is_latency = (own["metric"] == LATENCY).all()
            part = "latency is" if is_latency else "the alert is"
            others = comparison.evaluations.keys() >= set(names)
            said = f"only {part} incomparable" if others else f"{part} incomparable"
            yield Line(
                f"{', '.join(names)}: {said}: {reason}." + " Accuracy was compared." * others
            )
        else:
            yield Line(f"{', '.join(names)}: {verdict}: {reason}.")


def _latency_note(verdicts: pd.DataFrame) -> list[str]:
    scaled = verdicts[(verdicts["a"] / verdicts["measured_a"] - 1).abs() > _NOTABLE_SCALING]
    measured = [
        f"{_value(LATENCY, row['measured_a'])} ({row['network']})"
        for row in scaled.to_dict("records")
    ]
    note = "A's latency is given at the speed that the machine had for B. A itself measured"
    return [f"{note} {', '.join(measured)}."] if measured else []


def verdict_lines(comparison: Comparison) -> tuple[str, list[Line]]:
    """The headline. Then a line for each network that regressed, worst first; then the gains, what
    is undecided, and what explains the rest.
    """
    verdict, fails = comparison.verdict, bool(len(comparison.regressions))
    headline = f"Verdict: {verdict}{', and the gate fails' * (fails and verdict != 'worse')}."
    same = ["No figure moved by more than its tolerance."] * (verdict == "same")
    return headline, [
        *map(Line, same),
        *_losses(comparison),
        *_gains(comparison),
        *_undecided(comparison),
        *_explanations(comparison),
        *map(Line, [*_latency_note(comparison.verdicts), *comparison.notes]),
    ]


def verdict_summary(comparison: Comparison) -> list[str]:
    """The first line is the headline with what lies behind it."""
    headline, lines = verdict_lines(comparison)
    first, *others = [line.text + line.more for line in lines] or [""]
    return [f"{headline} {first}".strip(), *others]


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
            _signed(row["metric"], row["change"]).replace("+", "rose by ").replace("-", "fell by "),
            *(
                UNDEFINED if row["metric"] == LATENCY else number(row[level])
                for level in ("before", "after")
            ),
        ]
        for row in steps.head(_STEPS_SHOWN).to_dict("records")
    ]
    header = ["First run", "Commit", "Network", "Metric", "Step", "From", "To"]
    title = (
        "Steps in the history, newest first. Unlike verdicts, they are not tested against chance"
    )
    return TextTable(title, header, rows, labels=4)

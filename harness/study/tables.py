"""The paper's Tables I to IV."""

from collections.abc import Callable

import pandas as pd

from harness.reports.overview import UNDEFINED, TextTable, number
from harness.study.features import IN_ORDER, OURS, PAPERS_BEST
from harness.study.findings import DETECTOR

Cell = Callable[[str, str, str], str]  # of a setting, a feature set and a metric


def _cells(findings: pd.DataFrame) -> Cell:
    whole = findings[findings["declaration_rate"].isna()]
    rows = whole.set_index(["setting", "feature", "metric"])[["value", "low", "high"]]
    found = dict(zip(rows.index, rows.to_numpy(), strict=True))

    def cell(setting: str, feature: str, metric: str) -> str:
        if (key := (setting, feature, metric)) not in found:
            return UNDEFINED
        value, low, high = found[key]
        if metric in ("frames", "judged_frames", "failures"):
            return f"{value:,.0f}"
        return number(value) + ("" if pd.isna(low) else f" ({low:.2f}–{high:.2f})")

    return cell


def _areas(title: str, settings: list[str], cell: Cell) -> TextTable:
    rows = []
    for metric in ("auroc", "auprc"):
        rows += [
            [feature, metric.upper(), *(cell(one, feature, metric) for one in settings)]
            for feature in IN_ORDER
        ]
    return TextTable(title, ["Feature", "Metric", *settings], rows, labels=2)


def paper_tables(findings: pd.DataFrame) -> list[TextTable]:
    cell = _cells(findings)
    similar, cross = (
        findings.loc[findings["similar"] == kind, "setting"].unique().tolist()
        for kind in (True, False)
    )
    detector = {
        "mAP at IoU 0.5": "ap50",
        "Frames": "frames",
        "With a score": "judged_frames",
        "Failures": "failures",
        "λ": "lambda",
    }
    rates = {
        f"{feature}: {kind}": (feature, f"{kind}_warning_rate")
        for feature in (PAPERS_BEST, OURS)
        for kind in ("true", "false")
    }
    return [
        TextTable(
            "Table I: the detector on the test frames",
            ["Experiment", *detector],
            [
                [one, *(cell(one, DETECTOR, metric) for metric in detector.values())]
                for one in (*similar, *cross)
            ],
        ),
        _areas("Table II: the alert on a similar data set", similar, cell),
        _areas("Table III: the alert across data sets", cross, cell),
        TextTable(
            "Table IV: warning rates",
            ["Experiment", *rates],
            [[one, *(cell(one, *rate) for rate in rates.values())] for one in (*similar, *cross)],
        ),
    ]

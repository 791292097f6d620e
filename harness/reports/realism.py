"""The tables that set a simulated result set against a real one."""

from harness.analysis.realism import Realism
from harness.conditions.catalog import CLEAN
from harness.reports.tables import Page, Row, TextTable, number

_GAPS_NAMED = 3
_AGREEMENT = ["Cells", "Rank correlation", "Mean absolute gap", "Simulated − real"]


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

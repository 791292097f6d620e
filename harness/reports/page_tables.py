"""The tables that only the HTML report shows."""

import numpy as np

from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CLEAN
from harness.metrics.figures import RATES
from harness.reports.tables import TextTable, number, sensitivity_with_count

_MOST_CLASSES = 24
_SLICES = {"scenario": "scenario", "weather": "weather", "time_of_day": "time of day"}


def _confusion_table(
    result: ResultSet, network: str, conditions: list[str], frames: str
) -> TextTable:
    matrix = result.confusion(network, conditions)
    activity = (matrix.to_numpy().sum(axis=0) + matrix.to_numpy().sum(axis=1))[:-1]
    active = np.count_nonzero(activity)
    busiest = np.sort(np.argsort(-activity, kind="stable")[: min(_MOST_CLASSES, active)])
    shown = matrix.iloc[[*busiest, -1], [*busiest, -1]]
    cut = f"; the {_MOST_CLASSES} busiest classes" if active > _MOST_CLASSES else ""
    rows = [
        [str(name), *(f"{count:,}" for count in counts)]
        for name, counts in zip(shown.index, shown.to_numpy(), strict=True)
    ]
    return TextTable(
        f"{frames}: rows are predicted, columns actual{cut}", ["", *shown.columns], rows
    )


def _class_table(result: ResultSet, network: str, conditions: list[str], frames: str) -> TextTable:
    table = result.per_class(network, conditions)
    rows = [
        [
            row["label"],
            f"{row['hits']:,}/{row['objects']:,}",
            number(row["false_detections"], 0),
            *(number(row[rate]) for rate in RATES),
        ]
        for row in table.to_dict("records")
        if row["objects"] > 0 or row["false_detections"] > 0
    ]
    return TextTable(
        f"{frames}, by class", ["", "Found", "False", *map(str.capitalize, RATES)], rows
    )


def class_tables(result: ResultSet, network: str) -> list[TextTable]:
    names = list(dict.fromkeys(record.name for record in result.manifest.conditions))
    halves = {
        "Clean frames": [name for name in names if name == CLEAN],
        "Degraded frames": [name for name in names if name != CLEAN],
    }
    return [
        make(result, network, own, frames)
        for frames, own in halves.items()
        if own
        for make in (_confusion_table, _class_table)
    ]


def latency_table(result: ResultSet) -> TextTable:
    columns = {name: f"latency_{name}_ms" for name in ("min", "mean", "p50", "p90", "p99", "max")}
    rows = [
        [
            str(name),
            *(number(row[column], 2) for column in columns.values()),
            number(row["fps"], 0),
            f"{(result.latency['network'] == name).sum():,}",
        ]
        for name, row in result.overall.to_dict("index").items()
    ]
    return TextTable("Milliseconds a frame", ["", *columns, "Frames a second", "Samples"], rows)


def slice_tables(result: ResultSet) -> list[TextTable]:
    """By scenario, and by the weather and time of day that a data set gives."""
    tables = []
    for column, name in _SLICES.items():
        if column in result.frames and result.frames[column].nunique() > (
            column == "scenario" or (result.frames[column] == "").any()
        ):
            rows = [
                [str(value) or "not given", *map(sensitivity_with_count, own.to_dict("records"))]
                for value, own in result.by(column).groupby(column, observed=True)
            ]
            tables.append(TextTable(f"Sensitivity by {name}", ["", *result.networks], rows))
    return tables

"""The tables that only the HTML report shows."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd

from harness.analysis.examples import FRAME_SLICES
from harness.analysis.labelling import frames_to_label
from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CLEAN
from harness.conditions.variants import variant_name
from harness.metrics.figures import RATES
from harness.metrics.slices import ATTRIBUTES, CLASS, usual_slices
from harness.reports.comparison import frame_in_words
from harness.reports.curves import MEAN, condition_grids
from harness.reports.gallery import frames_link, outcomes, slice_name
from harness.reports.tables import UNDEFINED, TextTable, number, sensitivity_with_count

_MOST_CLASSES = 24
_MOST_ROWS = 100
_FRAMES_TO_LABEL = 20
_SHADES = 10
_OBJECT_TITLES = {"height": "box height", "visible": "visible share"}


class Cell(str):
    """Text that leads to some frames, and may be shaded by a share from 0 to 1."""

    link: str
    shade: int | None

    def __new__(cls, text: str, link: str, share: float = np.nan) -> Self:
        cell = super().__new__(cls, text)
        cell.link = link
        cell.shade = None if np.isnan(share) else min(_SHADES - 1, int(share * _SHADES))
        return cell


def _share(value: float, link: str) -> str:
    return UNDEFINED if np.isnan(value) else Cell(number(value, 2), link, value)


def _heat_map(network: str, grid: pd.DataFrame) -> TextTable:
    def link(condition: str, column: str | float) -> str:
        if isinstance(column, str):
            return frames_link(network=network, condition=CLEAN if column == CLEAN else condition)
        return frames_link(network=network, condition=variant_name(condition, column))

    rows = [
        [
            Cell(str(condition), link(str(condition), MEAN)),
            *(_share(row[column], link(str(condition), column)) for column in grid.columns),
        ]
        for condition, row in grid.iterrows()
    ]
    # The mean of what the rows share, without a link: no filter picks one severity of everything.
    means = [MEAN, *(number(value, 2) for value in grid.mean())]
    header = ["Severity", *(one if isinstance(one, str) else f"{one:g}" for one in grid.columns)]
    return TextTable(network, header, [*rows, *([means] if rows[1:] else [])])


def heat_maps(result: ResultSet) -> list[TextTable]:
    return [_heat_map(name, grid) for name, grid in condition_grids(result).items()]


def _by_network(title: str, result: ResultSet, cells: dict[str, dict[str, str]]) -> TextTable:
    """`cells` are by row and network."""
    rows = [
        [name, *(own.get(network, UNDEFINED) for network in result.networks)]
        for name, own in cells.items()
    ]
    cut = f"; the first {_MOST_ROWS} of {len(rows):,}" * (len(rows) > _MOST_ROWS)
    return TextTable(title + cut, ["", *result.networks], rows[:_MOST_ROWS])


def found_by(result: ResultSet, by: str) -> TextTable:
    """Classes come commonest first, and ranges in their own order."""
    cells: dict[str, dict[str, str]] = {}
    places: dict[str, tuple[float, float]] = {}
    for turn, network in enumerate(result.networks):
        objects = result.objects(network)
        for name, part, inside in usual_slices(objects, by):
            share, count = objects["found"].to_numpy()[inside].mean(), inside.sum()
            chosen = {"label" if by == CLASS else "slice": name}
            link = frames_link(network=network, **chosen, outcome="mistaken")
            cells.setdefault(name, {})[network] = Cell(f"{share:.3f} of {count:,}", link, share)
            places.setdefault(name, (part.spans[0].low, 0) if part.spans else (turn, -count))
    title = f"Share of objects found, by {_OBJECT_TITLES.get(by, by)}"
    return _by_network(title, result, dict(sorted(cells.items(), key=lambda one: places[one[0]])))


def slice_tables(result: ResultSet) -> Iterator[TextTable]:
    """By what is known of the objects, and then of the frames, where the worst come first."""
    yield from (found for by in ATTRIBUTES if (found := found_by(result, by)).rows[1:])
    for column, kind in FRAME_SLICES.items():
        if column in result.frames and result.frames[column].nunique() > 1:
            table = result.by(column).dropna(subset="sensitivity")
            means = table.groupby(column, observed=True)["sensitivity"].transform("mean")
            cells: dict[str, dict[str, str]] = {}
            for row in table.iloc[means.argsort(kind="stable")].to_dict("records"):
                link = frames_link(network=row["network"], slice=slice_name(kind, row[column]))
                cell = Cell(sensitivity_with_count(row), link, row["sensitivity"])
                cells.setdefault(str(row[column]) or "not given", {})[row["network"]] = cell
            if cells:
                yield _by_network(f"Sensitivity by {kind}", result, cells)


def failures_table(result: ResultSet) -> TextTable:
    names = {"failed": "Failed frames", "warned": "  with a warning", "silent": "  silent failures"}
    cells: dict[str, dict[str, str]] = {}
    for network, evaluation in result.evaluations.items():
        masks, judged = outcomes(evaluation), (~np.isnan(evaluation.failure)).sum()
        for kind, name in names.items():
            if judged and (kind == "failed" or not np.isnan(evaluation.warning).all()):
                with_alert = masks["failed"] & ~np.isnan(evaluation.warning)
                whole = judged if kind == "failed" else with_alert.sum()
                text = f"{(masks[kind] & masks['failed']).sum():,} of {whole:,}"
                link = frames_link(network=network, outcome=kind)
                cells.setdefault(name, {})[network] = Cell(text, link)
    return _by_network("", result, cells)


def labelling_table(result: ResultSet) -> TextTable:
    """For a result set whose labels are a model's."""
    title = f"The first {_FRAMES_TO_LABEL}; `eyechart suggest` lists more, and exports them"
    table = TextTable(title, ["Frame", "Priority"])
    if result.manifest.reference and (result.frames["condition"] == CLEAN).any():
        for row in frames_to_label(result, _FRAMES_TO_LABEL).to_dict("records"):
            table.rows.append([frame_in_words(row), f"{row['priority']:.2f}"])
    return table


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
            Cell(
                row["label"], frames_link(network=network, label=row["label"], outcome="mistaken")
            ),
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

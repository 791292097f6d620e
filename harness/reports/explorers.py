"""The figures behind the page's sliders and its choice of two networks.

They are all worked out and worded here, so the script only looks them up.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from harness.analysis.differences import class_differences
from harness.analysis.footage import detections_of
from harness.analysis.ranking import Ranking
from harness.analysis.result_set import ResultSet
from harness.metrics import alerts
from harness.metrics.catalog import METRICS, Slices
from harness.metrics.evaluation import Evaluation
from harness.metrics.figures import grouping
from harness.metrics.groups import ratio
from harness.reports.comparison import change_text
from harness.reports.gallery import Json
from harness.reports.tables import UNDEFINED, Row, TextTable, number

# Each step of the detector's slider matches all frames again, so a large run gets fewer steps.
_FINE_STEPS, _COARSE_STEPS, _MOST_ROWS_FOR_FINE = 100, 20, 200_000


class _Figure(NamedTuple):
    title: str
    form: str  # for `format`


_COUNT, _RATE, _SHARE = ",.0f", ".3f", ".1%"
_DETECTOR = {
    "sensitivity": _Figure("Sensitivity", _RATE),
    "hits": _Figure("Objects found", _COUNT),
    "false_per_frame": _Figure("False per frame", _RATE),
    "false_detections": _Figure("False detections", _COUNT),
    "precision": _Figure("Precision", _RATE),
    "failures": _Figure("Failed frames", _COUNT),
    "points": _Figure("Points, no alert", _RATE),
}
_DETECTIONS = _Figure("Detections in unlabelled frames", _COUNT)


def threshold_text(value: float) -> str:
    return f"{value:.2f}" if round(value, 2) == value else f"{value:.4g}"


def _slider(
    steps: Sequence[float], in_use: float, figures: Callable[[float], Mapping[_Figure, float]]
) -> Json:
    """Each step has each figure, and its change from the threshold in use."""
    values = {step: figures(step) for step in steps}
    now = values[in_use]
    shown = [
        figure for figure in now if any(not math.isnan(one[figure]) for one in values.values())
    ]

    def text(value: float, form: str) -> str:
        return UNDEFINED if math.isnan(value) else format(value, form)

    return {
        "steps": [*map(threshold_text, steps)],
        "inUse": steps.index(in_use),
        "titles": [figure.title for figure in shown],
        "figures": [
            [
                [text(own[one], one.form), text(own[one] - now[one], f"+z{one.form}")]
                for one in shown
            ]
            for own in values.values()
        ],
    }


def _steps(count: int, lowest: float, marked: Iterable[float]) -> list[float]:
    grid = (step / count for step in range(count))
    return sorted({*(step for step in grid if step >= lowest), 0.99, *marked})


def _by_class(result: ResultSet, network: str, steps: Sequence[float]) -> list[list[Any]]:
    """Each class that has objects: its name, their number, and its hits and false at each step."""
    curves = result.curves(network, thresholds=steps).query("objects > 0")
    return [
        [
            label,
            f"{own['objects'].iloc[0]:,}",
            [f"{count:,}" for count in own["hits"]],
            [UNDEFINED if math.isnan(one) else f"{one:,.0f}" for one in own["false_detections"]],
        ]
        for label, own in curves.groupby("label", observed=True)
    ]


def _detector_slider(ranking: Ranking, network: str) -> Json:
    result, evaluation = ranking.result, ranking.result.evaluations[network]
    everything, unlabelled = grouping(evaluation.frames, ())[0], np.zeros(0)
    if not evaluation.labelled.all():
        found = detections_of(result, network, 0)
        unlabelled = found.confidences[~evaluation.labelled[found.frames]]

    def figures(confidence: float) -> dict[_Figure, float]:
        values = {}
        if evaluation.labelled.any():
            slices = Slices(evaluation.at(confidence), everything)
            values = {
                figure: float(METRICS[name].value(slices)[0])
                for name, figure in _DETECTOR.items()
                if not (METRICS[name].needs_full_labels and evaluation.scoring.partial_labels)
            }
        if not evaluation.labelled.all():
            values[_DETECTIONS] = (unlabelled >= evaluation.as_stored(confidence)).sum()
        return values

    is_small = len(result.frames) + len(result.detections) <= _MOST_ROWS_FOR_FINE
    best = [one for one in [ranking.threshold(network)] if not math.isnan(one)]
    lowest = result.manifest.network(network).lowest_confidence
    steps = _steps(
        _FINE_STEPS if is_small else _COARSE_STEPS, lowest, [evaluation.confidence, *best]
    )
    return _slider(steps, evaluation.confidence, figures) | {
        "best": steps.index(best[0]) if best else None,
        "classes": _by_class(result, network, steps),
    }


def _alert_slider(evaluation: Evaluation, in_use: float) -> Json:
    failure, output = evaluation.failure, evaluation.alert
    failures, successes = (
        np.sort(output[(failure == kind) & ~np.isnan(output)]) for kind in (1, 0)
    )
    everything = np.sort(output[~np.isnan(output)])
    earned = alerts.points(np.array([1, 0]))
    unjudged = alerts.points(failure[np.isnan(output) & ~np.isnan(failure)])  # as unwarned

    def figures(threshold: float) -> dict[_Figure, float]:
        silent, trusted, unwarned = (
            int(np.searchsorted(own, threshold, "right"))
            for own in (failures, successes, everything)
        )
        judged = len(failures) + len(successes)
        values = {
            _Figure("Silent failures", _COUNT): silent if judged else math.nan,
            _Figure("Failed frames warned of", _SHARE): 1 - ratio(silent, len(failures)),
            _Figure("Good frames warned of", _SHARE): 1 - ratio(trusted, len(successes)),
            _Figure("Warned frames", _COUNT): len(everything) - unwarned,
            _Figure("Points, with alert", _RATE): ratio(
                earned @ (silent, trusted) + unjudged.sum(), judged + len(unjudged)
            ),
        }
        return {figure: float(value) for figure, value in values.items()}

    return _slider(_steps(_FINE_STEPS, 0, [in_use]), in_use, figures)


def _alert_threshold(result: ResultSet, network: str) -> float | None:
    has_output = not np.isnan(result.evaluations[network].alert).all()
    return result.manifest.network(network).alert_threshold if has_output else None


def sliders(ranking: Ranking) -> list[Json]:
    result = ranking.result
    return [
        {
            "name": name,
            "detector": _detector_slider(ranking, name),
            "alert": None
            if (threshold := _alert_threshold(result, name)) is None
            else _alert_slider(evaluation, threshold),
        }
        for name, evaluation in result.evaluations.items()
    ]


def thresholds_table(ranking: Ranking) -> TextTable:
    result = ranking.result
    lines: dict[str, Sequence[float | None]] = {
        "Confidence in use": [one.confidence for one in result.evaluations.values()],
        "Best confidence": [ranking.threshold(name) for name in result.networks],
        "The alert warns above": [_alert_threshold(result, name) for name in result.networks],
        "A frame has failed at λ": [result.manifest.settings.failure_threshold]
        * len(result.networks),
    }
    rows = [
        [
            name,
            *(UNDEFINED if one is None or math.isnan(one) else threshold_text(one) for one in own),
        ]
        for name, own in lines.items()
    ]
    return TextTable("", ["", *result.networks], [row for row in rows if {*row[1:]} != {UNDEFINED}])


def _leader(row: Row) -> str:
    if math.isnan(row["low"]):
        return "too few groups to tell"
    if row["low"] <= 0 <= row["high"]:
        return "no clear difference"
    second_leads = (row["change"] > 0) == METRICS[row["metric"]].higher_is_better
    return f"{row['second' if second_leads else 'first']} is better"


def class_rivals(result: ResultSet) -> list[Json]:
    """For each pair of networks that share a class: its rows, read in either direction."""

    def cells(row: Row) -> list[str]:
        turned = {"change": 0 - row["change"], "low": 0 - row["high"], "high": 0 - row["low"]}
        title = METRICS[row["metric"]].title
        title += f", of {row['objects']:,} objects" * (row["metric"] == "sensitivity")
        changes = change_text(row), change_text({**row, **turned})
        return [row["label"], title, number(row["a"]), number(row["b"]), *changes, _leader(row)]

    table = class_differences(result).sort_values("objects", ascending=False, kind="stable")
    pairs: dict[tuple[str, str], list[list[str]]] = {}
    for row in table.to_dict("records"):
        pairs.setdefault((row["first"], row["second"]), []).append(cells(row))
    return [{"networks": names, "rows": rows} for names, rows in pairs.items()]

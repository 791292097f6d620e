"""A study's metrics with their intervals, and the paper's Tables I to IV and Figures 3 to 5."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.marks import frame_marks
from harness.core.boxes import Array
from harness.core.drawing import annotated, contact_sheet
from harness.core.images import encode_image
from harness.metrics.bootstrap import Bootstrap
from harness.metrics.evaluation import Evaluation
from harness.metrics.figures import declared, figures
from harness.reports.charts import Chart, colors
from harness.reports.tables import UNDEFINED, TextTable, number
from harness.runner.pipeline import Pipeline
from harness.runner.samples import units_of
from harness.runner.tasks import image_of
from harness.runner.units import Hook
from harness.study.experiments import Experiment
from harness.study.features import IN_ORDER, OURS, PAPERS_BEST

DETECTOR = "none"  # in the `feature` column: the detector without an alert
_OF_DETECTOR = ("frames", "judged_frames", "failures", "ap50", "points")
_OF_ALERT = ("auprc", "auroc", "true_warning_rate", "false_warning_rate", "points_with_alert")
_DECLARATION_RATES = (0.25, 0.5, 0.75, 1.0)
_COLUMNS = ["feature", "metric", "declaration_rate", "value", "low", "high"]

_Row = tuple[str, str, float, float, float, float]
Cell = Callable[[str, str, str], str]  # of a setting, a feature set and a metric
_EXAMPLES = 4
_TILE_WIDTH = 400
_CHART_SIZE = (6.0, 4.2)


def _rows(feature: str, evaluation: Evaluation, metrics: Sequence[str]) -> Iterator[_Row]:
    values = figures(evaluation).iloc[0]
    bootstrap = Bootstrap(evaluation, np.ones(len(evaluation.alert), bool))
    for metric in metrics:
        yield feature, metric, np.nan, values[metric], *bootstrap.interval(metric, values[metric])


def _declared(feature: str, evaluation: Evaluation) -> Iterator[_Row]:
    curve = declared(evaluation, _DECLARATION_RATES)
    for rate, (safest, value) in zip(_DECLARATION_RATES, curve, strict=True):
        yield feature, "ap50", rate, value, *Bootstrap(evaluation, safest).interval("ap50", value)


def findings(settings: Sequence[Experiment]) -> pd.DataFrame:
    tables = []
    for setting in settings:
        evaluation = setting.evaluations[OURS]
        rows = [
            *_rows(DETECTOR, evaluation, _OF_DETECTOR),
            (DETECTOR, "lambda", np.nan, evaluation.scoring.failure_threshold, np.nan, np.nan),
        ]
        for name, one in setting.evaluations.items():
            rows += _rows(name, one, _OF_ALERT)
        for name in (PAPERS_BEST, OURS):
            rows += _declared(name, setting.evaluations[name])
        keys: dict[str, str | bool] = {
            "setting": setting.name,
            "trained_on": setting.trained_on,
            "tested_on": setting.tested_on,
            "detector": setting.detector,
            "similar": setting.similar,
        }
        table = pd.DataFrame(rows, columns=_COLUMNS).assign(**keys)
        tables.append(table[[*keys, *_COLUMNS]])
    return pd.concat(tables, ignore_index=True)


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
    of_detector = {title: (DETECTOR, metric) for title, metric in detector.items()}

    def by_experiment(title: str, columns: dict[str, tuple[str, str]]) -> TextTable:
        rows = [[one, *(cell(one, *key) for key in columns.values())] for one in (*similar, *cross)]
        return TextTable(title, ["Experiment", *columns], rows)

    return [
        by_experiment("Table I: the detector on the test frames", of_detector),
        _areas("Table II: the alert on a similar data set", similar, cell),
        _areas("Table III: the alert across data sets", cross, cell),
        by_experiment("Table IV: warning rates", rates),
    ]


def _examples(setting: Experiment, pipeline: Pipeline) -> Iterator[Array]:
    """Failures at even steps from the most to the least warned of, so none is hand-picked."""
    evaluation = setting.evaluations[OURS]
    failures = np.flatnonzero(evaluation.failure == 1)
    ranked = failures[np.argsort(-evaluation.alert[failures], kind="stable")]
    rows = [part[len(part) // 2] for part in np.array_split(ranked, _EXAMPLES) if len(part)]
    pictures = [(sample, row) for sample in setting.samples for row in range(len(sample))]
    shown = [pictures[row][0].picture(pictures[row][1]) for row in rows]
    results = pipeline.run(units_of(shown, Hook(image_of), pipeline.job.seed))
    for row, image in zip(rows, (one.features[0]["image"] for one in results), strict=True):
        verdict = "WARNING" if evaluation.warning[row] else "silent"
        caption = f"{setting.name}: {verdict} {evaluation.alert[row]:.2f}"
        (marks,) = frame_marks(evaluation, np.array([row]))
        yield annotated(image, [mark._replace(text="") for mark in marks], caption, _TILE_WIDTH)
    for _ in range(_EXAMPLES - len(rows)):
        yield np.zeros((1, 1, 3), np.uint8)


def _error_bars(rows: pd.DataFrame) -> Array:
    return rows[["low", "high"]].sub(rows["value"], axis=0).fillna(0).abs().T.to_numpy()


def _draw_points(findings: pd.DataFrame, axes: Axes) -> None:
    alerts = {DETECTOR: "no alert", PAPERS_BEST: PAPERS_BEST, OURS: OURS}
    earned, palette = findings[findings["metric"].str.startswith("points")], colors([*alerts])
    for place, (feature, label) in enumerate(alerts.items()):
        rows = earned[earned["feature"] == feature]
        places = np.arange(len(rows)) + 0.27 * (place - 1)
        axes.barh(
            places, rows["value"], 0.27, xerr=_error_bars(rows), label=label, color=palette[feature]
        )
    axes.set_yticks(range(len(rows)), rows["setting"])
    axes.invert_yaxis()
    axes.set(xlabel="Points a frame")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)


def _draw_declared(findings: pd.DataFrame, axes: Axes) -> None:
    curves = findings.dropna(subset="declaration_rate").groupby(["setting", "feature"], sort=False)
    palette = colors(findings["setting"].unique().tolist())
    for index, ((setting, feature), rows) in enumerate(curves):
        axes.errorbar(
            rows["declaration_rate"] + 0.006 * (index - len(curves) / 2),  # so that bars show
            rows["value"],
            _error_bars(rows),
            linestyle="-" if feature == OURS else "--",
            elinewidth=0.6,
            color=palette[str(setting)],
            label=setting if feature == OURS else None,
        )
    axes.set(
        xlabel=f"Share of frames acted on. Solid is ours, and dashed is {PAPERS_BEST}",
        ylabel="mAP at IoU 0.5",
    )
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)


def paper_figures(
    settings: Sequence[Experiment], findings: pd.DataFrame, pipeline: Pipeline
) -> dict[str, tuple[str, bytes]]:
    """Each file's name, title and PNG."""
    tiles = [tile for setting in settings for tile in _examples(setting, pipeline)]
    sheet = contact_sheet(tiles, _EXAMPLES)
    title = "Figure 3: failures, and our alert's output. Yellow was missed, and pink is false"
    files = {"figure-3.png": (title, encode_image(sheet, ".png"))}
    for figure, name, draw in (
        (4, "risk-averse points", _draw_points),
        (5, "mAP against declaration rate", _draw_declared),
    ):
        for letter, similar in (("a", True), ("b", False)):
            title = f"Figure {figure}{letter}: {name}, {'similar' if similar else 'cross'} data set"
            chart = Chart(
                "", title, partial(draw, findings[findings["similar"] == similar]), _CHART_SIZE
            )
            files[f"figure-{figure}{letter}.png"] = (title, chart.render())
    return files

"""The paper's Figures 3 to 5."""

from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.core.boxes import Array
from harness.core.drawing import Mark, annotated, contact_sheet
from harness.metrics.evaluation import Evaluation
from harness.metrics.matching import UNMATCHED
from harness.reports.charts import Chart, colors
from harness.runner.surveying import survey
from harness.study.experiments import Experiment
from harness.study.features import OURS, PAPERS_BEST
from harness.study.findings import DETECTOR

_EXAMPLES = 4
_TILE_WIDTH = 400
_SIZE = (6.0, 4.2)


def _marks(evaluation: Evaluation, row: int) -> Iterator[Mark]:
    outcomes, matching = evaluation.outcomes, evaluation.matching
    for predicted, actual, detection, truth in np.transpose(outcomes[1:])[outcomes.frame == row]:
        if truth != UNMATCHED and predicted != actual:
            yield Mark("missed", matching.truth.boxes[truth])
        if detection != UNMATCHED:
            yield Mark("hit" if predicted == actual else "false", matching.found.boxes[detection])


def _pixels(frame: object, variant: object, image: Array) -> Array:
    return image


def _examples(setting: Experiment, seed: int, workers: int) -> Iterator[Array]:
    """Failures at even steps from the most to the least warned of, so that none is cherry-
    picked.
    """
    evaluation = setting.evaluations[OURS]
    failures = np.flatnonzero(evaluation.failure == 1)
    ranked = failures[np.argsort(-evaluation.alert[failures], kind="stable")]
    rows = [part[len(part) // 2] for part in np.array_split(ranked, _EXAMPLES) if len(part)]
    pictures = [(sample, row) for sample in setting.samples for row in range(len(sample))]
    shown = [pictures[row][0].picture(pictures[row][1]) for row in rows]
    for row, image in zip(rows, survey(_pixels, shown, seed, workers), strict=True):
        verdict = "WARNING" if evaluation.warning[row] else "silent"
        caption = f"{setting.name}: {verdict} {evaluation.alert[row]:.2f}"
        yield annotated(image, _marks(evaluation, row), caption, _TILE_WIDTH)
    for _ in range(_EXAMPLES - len(rows)):
        yield np.zeros((1, 1, 3), np.uint8)


def _reach(rows: pd.DataFrame) -> Array:
    return rows[["low", "high"]].sub(rows["value"], axis=0).fillna(0).abs().T.to_numpy()


def _draw_points(findings: pd.DataFrame, axes: Axes) -> None:
    alerts = {DETECTOR: "no alert", PAPERS_BEST: PAPERS_BEST, OURS: OURS}
    earned, palette = findings[findings["metric"].str.startswith("points")], colors([*alerts])
    for place, (feature, label) in enumerate(alerts.items()):
        rows = earned[earned["feature"] == feature]
        places = np.arange(len(rows)) + 0.27 * (place - 1)
        axes.barh(
            places, rows["value"], 0.27, xerr=_reach(rows), label=label, color=palette[feature]
        )
    axes.set_yticks(range(len(rows)), rows["setting"])
    axes.invert_yaxis()
    axes.set(xlabel="Points a frame")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)


def _draw_declared(findings: pd.DataFrame, axes: Axes) -> None:
    curves = findings.dropna(subset="declaration_rate").groupby(["setting", "feature"], sort=False)
    palette = colors(findings["setting"].unique().tolist())
    for number, ((setting, feature), rows) in enumerate(curves):
        axes.errorbar(
            rows["declaration_rate"] + 0.006 * (number - len(curves) / 2),  # so that bars show
            rows["value"],
            _reach(rows),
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
    settings: Sequence[Experiment], findings: pd.DataFrame, seed: int, workers: int
) -> dict[str, tuple[str, bytes]]:
    """Each file's name, title and PNG."""
    tiles = [tile for setting in settings for tile in _examples(setting, seed, workers)]
    sheet = cv2.cvtColor(contact_sheet(tiles, _EXAMPLES), cv2.COLOR_RGB2BGR)
    title = "Figure 3: failures, and our alert's output. Yellow was missed, and pink is false"
    files = {"figure-3.png": (title, cv2.imencode(".png", sheet)[1].tobytes())}
    for number, name, draw in (
        (4, "risk-averse points", _draw_points),
        (5, "mAP against declaration rate", _draw_declared),
    ):
        for letter, similar in (("a", True), ("b", False)):
            title = f"Figure {number}{letter}: {name}, {'similar' if similar else 'cross'} data set"
            chart = Chart("", title, partial(draw, findings[findings["similar"] == similar]), _SIZE)
            files[f"figure-{number}{letter}.png"] = (title, chart.render())
    return files

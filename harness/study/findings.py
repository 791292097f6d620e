"""A study's figures with their intervals, as one long table."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from harness.metrics.bootstrap import Bootstrap
from harness.metrics.evaluation import Evaluation
from harness.metrics.figures import declared, figures
from harness.study.experiments import Experiment
from harness.study.features import OURS, PAPERS_BEST

DETECTOR = "none"  # in the `feature` column: the detector without an alert
_OF_DETECTOR = ("frames", "judged_frames", "failures", "ap50", "points")
_OF_ALERT = ("auprc", "auroc", "true_warning_rate", "false_warning_rate", "points_with_alert")
_DECLARATION_RATES = (0.25, 0.5, 0.75, 1.0)
_COLUMNS = ["feature", "metric", "declaration_rate", "value", "low", "high"]

_Row = tuple[str, str, float, float, float, float]


def _rows(feature: str, evaluation: Evaluation, metrics: Sequence[str]) -> Iterator[_Row]:
    values, bootstrap = (
        figures(evaluation).iloc[0],
        Bootstrap(evaluation, np.ones(len(evaluation.alert), bool)),
    )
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
            *(
                row
                for name, one in setting.evaluations.items()
                for row in _rows(name, one, _OF_ALERT)
            ),
            *(
                row
                for name in (PAPERS_BEST, OURS)
                for row in _declared(name, setting.evaluations[name])
            ),
        ]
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

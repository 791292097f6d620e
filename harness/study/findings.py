"""A study's figures with their intervals, as one long table."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from harness.comparing.resampling import Resampler
from harness.scoring.figures import declared, figures
from harness.scoring.judged import Judged
from harness.study.conduct import Setting
from harness.study.features import OURS, PAPERS_BEST

DETECTOR = "none"  # in the `feature` column: the detector without an alert
_OF_DETECTOR = ("frames", "judged_frames", "failures", "ap50", "points")
_OF_ALERT = ("auprc", "auroc", "true_warning_rate", "false_warning_rate", "points_with_alert")
_DECLARATION_RATES = (0.25, 0.5, 0.75, 1.0)
_COLUMNS = ["feature", "metric", "declaration_rate", "value", "low", "high"]

_Row = tuple[str, str, float, float, float, float]


def _rows(feature: str, judged: Judged, metrics: Sequence[str]) -> Iterator[_Row]:
    values, resampler = figures(judged).iloc[0], Resampler(judged, np.ones(len(judged.alert), bool))
    for metric in metrics:
        yield feature, metric, np.nan, values[metric], *resampler.interval(metric, values[metric])


def _declared(feature: str, judged: Judged) -> Iterator[_Row]:
    curve = declared(judged, _DECLARATION_RATES)
    for rate, (safest, value) in zip(_DECLARATION_RATES, curve, strict=True):
        yield feature, "ap50", rate, value, *Resampler(judged, safest).interval("ap50", value)


def findings(settings: Sequence[Setting]) -> pd.DataFrame:
    tables = []
    for setting in settings:
        judged = setting.judged[OURS]
        rows = [
            *_rows(DETECTOR, judged, _OF_DETECTOR),
            (DETECTOR, "lambda", np.nan, judged.scoring.failure_threshold, np.nan, np.nan),
            *(row for name, one in setting.judged.items() for row in _rows(name, one, _OF_ALERT)),
            *(row for name in (PAPERS_BEST, OURS) for row in _declared(name, setting.judged[name])),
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

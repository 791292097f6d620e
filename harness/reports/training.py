"""Freshly trained networks side by side, on the frames that training left out."""

import numpy as np
import pandas as pd

from harness.analysis.result_set import ResultSet
from harness.conditions.variants import variant_name
from harness.metrics.bootstrap import Bootstrap
from harness.reports.tables import Page, TextTable, number, with_interval

_WITH_INTERVALS = ("ap50", "sensitivity")
_COLUMNS = ["network", "condition", "severity", "frames", "objects", "false_per_frame"]


def held_out_figures(result: ResultSet) -> pd.DataFrame:
    """A row for each network and variant. The intervals resample groups."""
    rows = result.by("condition", "severity")[[*_COLUMNS, *_WITH_INTERVALS]].to_dict("records")
    for row in rows:
        evaluation = result.evaluations[row["network"]]
        frames = evaluation.frames
        chosen = (frames["condition"] == row["condition"]) & (frames["severity"] == row["severity"])
        bootstrap = Bootstrap(evaluation, chosen.to_numpy())
        row |= {"confidence": evaluation.confidence, "groups": len(np.unique(evaluation.group))}
        for metric in _WITH_INTERVALS:
            row[f"{metric}_low"], row[f"{metric}_high"] = bootstrap.interval(metric, row[metric])
    return pd.DataFrame(rows)


def held_out_page(figures: pd.DataFrame) -> Page:
    header = ["", "Condition", "AP50", "Sensitivity", "False\n/frame"]
    rows = [
        [
            row["network"],
            variant_name(row["condition"], row["severity"]),
            *(with_interval(row, metric) for metric in _WITH_INTERVALS),
            number(row["false_per_frame"]),
        ]
        for _, own in figures.groupby(["condition", "severity"], sort=False, observed=True)
        for row in own.to_dict("records")
    ]
    first = figures.iloc[0]
    legend = (
        f"Scored at confidence {first['confidence']:g} on {first['objects']:,} objects in "
        f"{first['frames']:,} frames. The 95% intervals resample {first['groups']:,} groups."
    )
    return Page([TextTable("On frames that were held out", header, rows, labels=2)], [legend])

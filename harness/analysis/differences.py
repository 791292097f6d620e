"""Two networks of one result set, class by class, with an interval for each difference."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from harness.analysis.changes import Change
from harness.analysis.result_set import ResultSet
from harness.core.boxes import Array
from harness.metrics.bootstrap import Bootstrap
from harness.metrics.evaluation import Evaluation
from harness.metrics.figures import per_class
from harness.metrics.groups import ratio

_COLUMNS = ["first", "second", "label", "metric", "objects", "a", "b", "change", "low", "high"]


class _Figure(NamedTuple):
    label: str
    objects: int
    value: float
    samples: Array
    groups: int


def _class_figures(evaluation: Evaluation) -> dict[tuple[str, str], _Figure]:
    """By the class's key and the metric. All the networks draw the same samples."""
    everything, truth = np.full(len(evaluation.frames), True), evaluation.matching.truth
    counts, drawn = per_class(evaluation, everything), Bootstrap(evaluation, everything)
    sensitivity = drawn.class_counts.sensitivity
    false = ratio(drawn.class_counts.false, drawn.total(evaluation.labelled)[:, None])
    figures = {}
    for index, row in enumerate(counts.to_dict("records")):
        key, named = evaluation.scoring.own_key(row["label"]), (row["label"], row["objects"])
        if row["objects"]:
            groups = drawn.units_holding(truth.frames[truth.labels == index])
            figures[key, "sensitivity"] = _Figure(
                *named, row["sensitivity"], sensitivity[:, index], groups
            )
        if not evaluation.scoring.partial_labels:
            rate = float(ratio(row["false_detections"], evaluation.labelled.sum()))
            figures[key, "false_per_frame"] = _Figure(*named, rate, false[:, index], drawn.units)
    return figures


def _rows(result: ResultSet) -> Iterator[dict[str, object]]:
    figures = {name: _class_figures(one) for name, one in result.evaluations.items()}
    for first, second in combinations(figures, 2):
        for (key, metric), a in figures[first].items():
            b = figures[second].get((key, metric))
            if b and (a.objects or a.value + b.value > 0):
                change = Change(second, label=a.label, metric=metric, a=a.value, b=b.value)
                change.estimated(b.samples - a.samples, a.groups)
                yield vars(change) | {"first": first, "second": second, "objects": a.objects}


def class_differences(result: ResultSet) -> pd.DataFrame:
    """A row for each pair of networks, class that both know, and metric. `change` is the second's
    figure minus the first's, each at the confidence that it ran at.
    """
    with threadpool_limits(1):
        return pd.DataFrame(_rows(result) if result.networks[1:] else [], columns=_COLUMNS)

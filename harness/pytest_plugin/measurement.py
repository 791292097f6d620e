"""What `eye_test` returns: one network's figures, and requirements on them."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from harness.analysis.latency import quantile_interval
from harness.analysis.result_set import ResultSet
from harness.core.errors import InputError, unknown_name
from harness.metrics.bootstrap import Bootstrap
from harness.metrics.summary import latency_figures
from harness.store.folder import PICTURES


class Measurement:
    def __init__(self, result: ResultSet, latency: pd.DataFrame, title: str) -> None:
        self.result, self._latency, self._title = result, latency, title

    @cached_property
    def figures(self) -> dict[str, float]:
        """The columns of `summary.csv`, over all of the test's frames."""
        overall = {str(name): float(value) for name, value in self.result.overall.iloc[0].items()}
        return overall | latency_figures(self._latency["total_ms"])

    def interval(self, metric: str) -> tuple[float, float]:
        """At 95%. NaN where there are too few episodes, or the metric has none."""
        if metric.startswith("latency_p"):
            return quantile_interval(self._latency, int(metric.split("_")[1][1:]) / 100)
        (evaluation,) = self.result.evaluations.values()
        return Bootstrap(evaluation, np.full(len(evaluation.frames), True)).interval(
            metric, self.figures[metric]
        )

    def at_least(self, **limits: float) -> "Measurement":
        __tracebackhide__ = True
        return self._require(limits, operator.ge, "at least")

    def at_most(self, **limits: float) -> "Measurement":
        __tracebackhide__ = True
        return self._require(limits, operator.le, "at most")

    def _shortfall(self, metric: str, wanted: str) -> str:
        value = self.figures[metric]
        if math.isnan(value):
            return f"{metric} is undefined on these frames, but must be {wanted}"
        low, high = self.interval(metric)
        reach = "no interval" if math.isnan(low) else f"95% interval {low:.3f} to {high:.3f}"
        counts = f"{self.figures['frames']:,.0f} frames, {self.figures['objects']:,.0f} objects"
        basis = (
            f"{len(self._latency)} samples, host only"
            if metric.startswith(("latency", "fps"))
            else counts
        )
        return f"{metric} is {value:.3f} ({reach}; {basis}), but must be {wanted}"

    def _require(
        self, limits: Mapping[str, float], holds: Callable[[float, float], bool], words: str
    ) -> "Measurement":
        __tracebackhide__ = True
        for metric in limits:
            if metric not in self.figures:
                raise InputError(unknown_name("metric", metric, self.figures))
        short = [
            self._shortfall(metric, f"{words} {limit:g}")
            for metric, limit in limits.items()
            if not holds(self.figures[metric], limit)
        ]
        if short:
            pictures = (self.result.path or Path()) / PICTURES
            worst = (
                f"Worst frames: {pictures}"
                if pictures.is_dir()
                else f"No frame went wrong. Result set: {self.result.path}"
            )
            raise AssertionError("\n".join([f"{self._title}:", *short, worst]))
        return self

"""What `eye_test` returns: the networks' figures, and requirements on them."""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.analysis.latency import quantile_interval
from harness.analysis.result_set import ResultSet
from harness.core.errors import InputError, unknown_name
from harness.metrics.bootstrap import Bootstrap
from harness.store.pictures import PICTURES

_TIMED = ("latency", "fps")


@dataclass(frozen=True)
class Measurement:
    """A requirement must hold for each of the networks."""

    result: ResultSet
    place: str  # the source and conditions, for messages

    @property
    def _only_network(self) -> str:
        if len(self.result.networks) > 1:
            raise InputError("this test ran several networks. Their figures are in result.overall.")
        return self.result.networks[0]

    @property
    def figures(self) -> dict[str, float]:
        """The columns of `summary.csv`, over all of the test's frames."""
        return self._figures(self._only_network)

    def _figures(self, network: str) -> dict[str, float]:
        return {
            str(name): float(value)
            for name, value in self.result.overall.to_dict("index")[network].items()
        }

    def interval(self, metric: str, network: str | None = None) -> tuple[float, float]:
        """At 95%. NaN where there are too few groups of frames, or the metric has none."""
        network, latency = network or self._only_network, self.result.latency
        if metric.startswith("latency_p"):
            share = int(metric.split("_")[1][1:]) / 100
            return quantile_interval(latency[latency["network"] == network], share)
        evaluation = self.result.evaluations[network]
        bootstrap = Bootstrap(evaluation, np.full(len(evaluation.frames), True))
        return bootstrap.interval(metric, self._figures(network)[metric])

    def where(self, *terms: str) -> "Measurement":
        """For requirements on a slice of the objects, such as `where("person", "height<80")`."""
        return Measurement(self.result.where(*terms), f"{self.place} ({', '.join(terms)})")

    def at_least(self, **limits: float) -> "Measurement":
        __tracebackhide__ = True
        return self._require(limits, operator.ge, "at least")

    def at_most(self, **limits: float) -> "Measurement":
        __tracebackhide__ = True
        return self._require(limits, operator.le, "at most")

    def _throttled(self, metric: str) -> bool:
        return metric.startswith(_TIMED) and self.result.manifest.throttled

    def _shortfall(self, network: str, metric: str, wanted: str) -> str:
        figures, subject = self._figures(network), f"{network} on {self.place}: {metric}"
        if self._throttled(metric):
            return " ".join(
                [f"{subject} cannot be checked.", *self.result.manifest.throttling_notes]
            )
        if math.isnan(figures[metric]):
            return f"{subject} is undefined on these frames, but must be {wanted}"
        low, high = self.interval(metric, network)
        reach = "no interval" if math.isnan(low) else f"95% interval {low:.3f} to {high:.3f}"
        basis = f"{figures['frames']:,.0f} frames, {figures['objects']:,.0f} objects"
        if metric.startswith(_TIMED):
            on_robot = (self.result.manifest.timing or {}).get("device") == "robot"
            samples = (self.result.latency["network"] == network).sum()
            basis = f"{samples} samples, {'on the robot' if on_robot else 'host only'}"
        return f"{subject} is {figures[metric]:.3f} ({reach}; {basis}), but must be {wanted}"

    def _require(
        self, limits: Mapping[str, float], holds: Callable[[float, float], bool], words: str
    ) -> "Measurement":
        __tracebackhide__ = True
        for metric in limits.keys() - set(self.result.overall):
            raise InputError(unknown_name("metric", metric, self.result.overall.columns))
        short = [
            self._shortfall(network, metric, f"{words} {limit:g}")
            for network in self.result.networks
            for metric, limit in limits.items()
            if self._throttled(metric) or not holds(self._figures(network)[metric], limit)
        ]
        if short:
            pictures = (self.result.path or Path()) / PICTURES
            worst = (
                f"Worst frames: {pictures}\nWith their boxes: eyechart report {self.result.path}"
                if pictures.is_dir()
                else f"No frame went wrong. Result set: {self.result.path}"
            )
            raise AssertionError("\n".join([*short, *self.result.manifest.reference_notes, worst]))
        return self

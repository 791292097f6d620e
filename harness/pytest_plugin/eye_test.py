"""The `eye_test` fixture."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pytest

from harness.analysis.result_set import ResultSet
from harness.core.errors import InputError
from harness.networks.catalog import NetworkLike
from harness.pytest_plugin.measurement import Measurement
from harness.pytest_plugin.session import Session
from harness.runner.job import Job, PathLike
from harness.runner.plan import make_plan
from harness.runner.run import run_plan
from sim_bridge.errors import SimulatorError

_LATENCY_SECONDS = 20
_EXTRA_INFO = (
    "frames",
    "sensitivity",
    "false_per_frame",
    "accuracy",
    "ap50",
    "auroc",
    "points",
    "points_with_alert",
)


@dataclass
class EyeTest:
    session: Session
    benchmark: Any
    folder: Path
    _calls: int = 0

    def __call__(
        self,
        network: NetworkLike | None = None,
        source: PathLike | None = None,
        *,
        scenario: str | None = None,
        **options: Any,
    ) -> Measurement:
        """Runs a network on a source, or on one scenario of it. Options are `harness.run`'s.

        What is left out comes from eyechart.toml.
        """
        __tracebackhide__ = True
        try:
            # A project's soak is for its runs. Every test would repeat it.
            own = {"networks": network, "sources": source, "soak": 0} | options
            return self._run(Job.of(*self.session.layers, own), scenario)
        except (InputError, SimulatorError) as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    def _run(self, job: Job, scenario: str | None) -> Measurement:
        if not job.networks:
            raise InputError("eye_test needs a network: give it one, or name one in eyechart.toml.")
        plan = make_plan(replace(job, sources=self.session.sources(job, scenario)))
        # The tests' rounds are pooled, so many tests need only a few each.
        seconds = min(plan.latency_seconds, _LATENCY_SECONDS / self.session.tests)
        plan = replace(plan, job=job, latency_seconds=seconds)
        self._calls += 1
        result = run_plan(
            plan, self.folder / f"result-{self._calls}", baseline=self.session.baseline
        )
        for name, error in result.broken.items():
            raise InputError(f"{name} is broken: {error}")
        self.session.results.append(result)

        stems = [Path(name.removeprefix("builtin:")).stem for name in result.manifest.sources]
        conditions = [one if isinstance(one, str) else "own condition" for one in job.conditions]
        place = " ".join([*([scenario] if scenario else stems), *conditions])
        if self._calls == 1:  # pytest-benchmark takes one measurement from a test
            self._report(result, place)
        return Measurement(result, place)

    def _report(self, result: ResultSet, place: str) -> None:
        benchmark, figures = self.benchmark, result.overall.iloc[0]
        benchmark.group = benchmark.group or place
        benchmark.extra_info["network"] = result.networks[0]
        for note in result.manifest.reference_notes:
            benchmark.extra_info["labels"] = note
        for name in _EXTRA_INFO:
            benchmark.extra_info[name] = None if math.isnan(figures[name]) else float(figures[name])
        # pytest-benchmark has no public way to take samples that were timed elsewhere.
        benchmark._mode = "eye_test"
        if benchmark.enabled and len(result.latency):
            statistics = benchmark._make_stats(1)
            for milliseconds in result.latency.loc[
                result.latency["network"] == result.networks[0], "total_ms"
            ]:
                statistics.update(milliseconds / 1000)

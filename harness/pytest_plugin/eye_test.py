"""The `eye_test` fixture."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pytest

from harness.core.errors import InputError
from harness.networks.catalog import NetworkLike
from harness.pytest_plugin.measurement import Measurement
from harness.pytest_plugin.pooling import Pooled
from harness.pytest_plugin.session import Session
from harness.pytest_plugin.timing import time_network
from harness.runner.job import Job, PathLike
from harness.runner.plan import make_plan
from harness.runner.run import run_plan
from harness.sources.catalog import DEFAULT_SUITE
from sim_bridge.errors import SimulatorError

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
            own = {"networks": network, "sources": source} | options
            return self._run(Job.of(*self.session.layers, own), scenario)
        except (InputError, SimulatorError) as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    def _run(self, job: Job, scenario: str | None) -> Measurement:
        if not job.networks:
            raise InputError("eye_test needs a network: give it one, or name one in eyechart.toml.")
        names = tuple(job.names or [DEFAULT_SUITE])
        plan = make_plan(replace(job, sources=self.session.frames.sources(names, scenario, job)))
        plan, self._calls = replace(plan, job=replace(job, sources=names)), self._calls + 1
        untimed = replace(plan, job=replace(plan.job, latency=False, device=None))
        result = run_plan(untimed, self.folder / f"result-{self._calls}")
        for name, error in result.broken.items():
            raise InputError(f"{name} is broken: {error}")
        self.session.calls += [
            Pooled((names,) * len(plan.sources), replace(plan, networks=[one]))
            for one in plan.networks
        ]

        conditions = [
            entry if isinstance(entry, str) else "own condition" for entry in job.conditions
        ]
        stems = (Path(str(name).removeprefix("builtin:")).stem for name in names)
        place = " ".join([*([scenario] if scenario else stems), *conditions])
        # pytest-benchmark takes one measurement from a test.
        benchmark = self.benchmark if self._calls == 1 else None
        if benchmark is not None:
            benchmark.group = benchmark.group or place
        images = self.session.frames.samples(names, plan)
        latency = pd.concat(
            time_network(one, images, None if index else benchmark).assign(network=one.name)
            for index, one in enumerate(plan.networks)
        )
        measurement = Measurement(result.with_same_matches(latency=latency), place)
        if benchmark is not None:
            figures = measurement.result.overall.iloc[0]
            benchmark.extra_info["network"] = result.networks[0]
            benchmark.extra_info |= {
                name: None if math.isnan(figures[name]) else float(figures[name])
                for name in _EXTRA_INFO
            }
        return measurement

"""The `eye_test` fixture."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import pytest

from harness.api.arguments import JobOptions, PathLike, job_from
from harness.core.errors import InputError
from harness.networks.catalog import NetworkLike
from harness.pytest_plugin.measurement import Measurement
from harness.pytest_plugin.pooling import Pooled
from harness.pytest_plugin.session import Session
from harness.pytest_plugin.timing import time_network
from harness.runner.plan import Job, make_plan
from harness.runner.run import Execution, run_plan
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
        network: NetworkLike,
        source: PathLike = "quick",
        *,
        scenario: str | None = None,
        **options: Unpack[JobOptions],
    ) -> Measurement:
        """Runs one network on a source, or on one scenario of it. Options are `harness.run`'s."""
        __tracebackhide__ = True
        try:
            return self._run(str(source), scenario, job_from([], options | {"networks": network}))
        except (InputError, SimulatorError) as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    def _run(self, source: str, scenario: str | None, job: Job) -> Measurement:
        plan = make_plan(
            replace(job, sources=self.session.frames.sources(source, scenario, job.images))
        )
        if len(plan.networks) != 1:
            raise InputError("eye_test takes one network. Parametrize the test for several.")
        (network,), self._calls = plan.networks, self._calls + 1
        plan = replace(plan, job=replace(job, sources=[source]))
        result = run_plan(plan, Execution(self.folder / f"result-{self._calls}", latency=False))
        for error in result.broken.values():
            raise InputError(f"{network.name} is broken: {error}")
        self.session.calls.append(Pooled((source,) * len(plan.sources), plan))

        conditions = [
            entry if isinstance(entry, str) else "own condition" for entry in job.conditions
        ]
        place = " ".join([scenario or Path(source).stem, *conditions])
        # pytest-benchmark takes one measurement from a test.
        benchmark = self.benchmark if self._calls == 1 else None
        if benchmark is not None:
            benchmark.group = benchmark.group or place
        latency = time_network(network, self.session.frames.samples(source, plan), benchmark)
        measurement = Measurement(result, latency, f"{network.name} on {place}")
        if benchmark is not None:
            figures = {name: measurement.figures[name] for name in _EXTRA_INFO}
            benchmark.extra_info["network"] = network.name
            benchmark.extra_info |= {
                name: None if math.isnan(value) else value for name, value in figures.items()
            }
        return measurement

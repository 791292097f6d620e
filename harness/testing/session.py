"""One `pytest --benchmark` run: its tests, the result set they add up to, and its verdict."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

import pytest

from harness.api.arguments import JobOptions, PathLike, job_from
from harness.boxes import Array
from harness.comparing import criteria
from harness.comparing.verdicts import Comparison
from harness.errors import InputError
from harness.networks.catalog import NetworkLike
from harness.reports.comparison import verdict_sentence, verdict_summary
from harness.runner.latency import sample_images
from harness.runner.plan import Job, Plan, make_plan
from harness.runner.provenance import portable
from harness.runner.run import Execution, run_job
from harness.scenes.frames import Source
from harness.store.folder import next_folder
from harness.store.result_set import ResultSet, load
from harness.testing.frames import SharedFrames
from harness.testing.outcome import Outcome
from harness.testing.timing import time_network
from harness.workers import all_cores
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


@dataclass(frozen=True)
class _Call:
    source: str
    plan: Plan


def _pooled_jobs(calls: Sequence[_Call]) -> list[tuple[list[str], Job]]:
    """As few ordinary jobs as cover the calls; networks that saw the same frames share one."""
    by_network = defaultdict(list)
    for call in calls:
        (network,), job = call.plan.networks, call.plan.job
        by_network[
            network.name,
            network.fingerprint,
            repr((job.scoring, job.seed, job.use_alerts, job.alerts)),
        ].append(call)
    jobs: dict[object, tuple[list[str], Job]] = {}
    for (name, _, settings), own in by_network.items():
        sources: dict[tuple[str, str], Source] = {}
        for call in own:
            for source in call.plan.sources:
                earlier = sources.get((call.source, source.name))
                conditions = [
                    *(earlier.conditions if earlier else ()),
                    *(call.plan.job.conditions or source.conditions),
                ]
                sources[call.source, source.name] = replace(
                    source, conditions=tuple(dict.fromkeys(conditions))
                )
        # A result set holds one scenario of a name, and one network of a name.
        clash = len({scenario for _, scenario in sources}) < len(sources)
        for origin in dict.fromkeys(origin if clash else None for origin, _ in sources):
            part = {key: source for key, source in sources.items() if origin in (None, key[0])}
            key = (
                settings,
                frozenset((place, frozenset(source.conditions)) for place, source in part.items()),
            )
            if key in jobs and name in [getattr(one, "name", "") for one in jobs[key][1].networks]:
                key = (repr(len(jobs)), key[1])
            blank = replace(
                own[0].plan.job, sources=list(part.values()), networks=[], conditions=()
            )
            names, job = jobs.get(key, (list(dict.fromkeys(origin for origin, _ in part)), blank))
            jobs[key] = names, replace(job, networks=[*job.networks, own[0].plan.networks[0]])
    return list(jobs.values())


def _shared_part(baseline: ResultSet, result: ResultSet) -> tuple[ResultSet, ResultSet] | None:
    """`-k` runs only some of what the baseline holds, and the rest is not missing."""
    a, b = baseline.manifest, result.manifest
    networks = {one.name for one in a.networks} & {one.name for one in b.networks}
    scenarios = {one.name for one in a.scenarios} & {one.name for one in b.scenarios}
    variants = {
        (one.name, one.severity)
        for one in a.conditions
        if (one.name, one.severity) in {(own.name, own.severity) for own in b.conditions}
    }
    if not (networks and scenarios and variants):
        return None
    return baseline.select(networks, scenarios, variants), result.select(
        networks, scenarios, variants
    )


@dataclass
class Session:
    results: Path
    out: Path | None
    baseline: Path | None
    tolerances: criteria.Numbers
    frames: SharedFrames = field(default_factory=SharedFrames)
    calls: list[_Call] = field(default_factory=list)
    images: dict[object, list[Array]] = field(default_factory=dict)
    summary: list[str] = field(default_factory=list)

    def _write_results(self) -> list[ResultSet]:
        written = []
        for number, (names, job) in enumerate(_pooled_jobs(self.calls)):
            folder = (
                Path(f"{self.out}-{number + 1}")
                if self.out and number
                else self.out or next_folder(self.results, "pytest")
            )
            result = run_job(job, Execution(folder))
            result.manifest = result.manifest.model_copy(
                update={"sources": tuple(map(portable, names))}
            )
            result.manifest.write(folder)
            self.summary.append(f"Result set: {portable(folder)}")
            written.append(result)
        return written

    def check_baseline(self) -> None:
        folder = self.baseline or self.results / "baseline"
        try:
            results, limits = self._write_results(), criteria.tolerances(self.tolerances)
            if not (self.baseline or folder.exists()):
                pytest.skip("no baseline yet: make one with `eyechart promote RESULT_SET`")
            baseline = load(folder)
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        comparisons = [
            Comparison(*parts, limits)
            for result in results
            if (parts := _shared_part(baseline, result))
        ]
        if not comparisons:
            pytest.skip(f"the baseline in {portable(folder)} holds none of these tests")
        self.summary += [line for comparison in comparisons for line in verdict_summary(comparison)]
        bad = [
            row
            for one in comparisons
            for rows in (one.regressions, one.incomparable)
            for row in rows.to_dict("records")
        ]
        if bad:
            pytest.fail(
                "\n".join([f"Against {portable(folder)}:", *map(verdict_sentence, bad)]),
                pytrace=False,
            )

    def close(self) -> None:
        self.frames.close()


@dataclass
class EyeTest:
    """The `eye_test` fixture."""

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
    ) -> Outcome:
        """Runs one network on a source, or on one scenario of it. Options are `harness.run`'s."""
        __tracebackhide__ = True
        try:
            return self._run(str(source), scenario, job_from([], options | {"networks": network}))
        except (InputError, SimulatorError) as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    def _run(self, source: str, scenario: str | None, job: Job) -> Outcome:
        plan = make_plan(
            replace(job, sources=self.session.frames.sources(source, scenario, job.images))
        )
        if len(plan.networks) != 1:
            raise InputError("eye_test takes one network. Parametrize the test for several.")
        (network,), self._calls = plan.networks, self._calls + 1
        result = run_job(
            replace(plan.job, networks=[network]),
            Execution(self.folder / f"result-{self._calls}", latency=False),
        )
        for error in result.broken.values():
            raise InputError(f"{network.name} is broken: {error}")
        self.session.calls.append(_Call(source, plan))

        variants = plan.variants[plan.sources[0].name]
        key = (source, scenario, variants, job.seed)
        if key not in self.session.images:
            clips = [clip for one in plan.sources for clip in one.clips]
            self.session.images[key] = sample_images(clips, variants, job.seed, all_cores())
        place = " ".join([scenario or Path(source).stem, *map(str, job.conditions)])
        # pytest-benchmark takes one measurement from a test.
        benchmark = self.benchmark if self._calls == 1 else None
        if benchmark is not None:
            benchmark.group = benchmark.group or place
        outcome = Outcome(
            result,
            time_network(network, self.session.images[key], benchmark),
            f"{network.name} on {place}",
        )
        if benchmark is not None:
            figures = {name: outcome.figures[name] for name in _EXTRA_INFO}
            benchmark.extra_info |= {"network": network.name} | {
                name: None if math.isnan(value) else value for name, value in figures.items()
            }
        return outcome

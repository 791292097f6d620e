"""One `pytest --benchmark` run: its tests, the result set they add up to, and its verdict."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import pytest

from harness.analysis.criteria import Tolerances
from harness.analysis.pairing import pair_networks
from harness.analysis.result_set import ResultSet, load
from harness.analysis.verdicts import Comparison
from harness.api.project import find_project, read_project
from harness.core.errors import InputError, unknown_name
from harness.core.frames import Source
from harness.core.workers import streamed
from harness.core.writer import Writer
from harness.pytest_plugin.pooling import merged, pools
from harness.reports.comparison import verdict_summary
from harness.runner.job import Job
from harness.runner.plan import portable
from harness.sources.catalog import open_all
from harness.sources.recording import encode_clip, read_recording, write_recording
from harness.sources.scenarios.simulated import SimulatedClip
from harness.store.baseline import BASELINE
from harness.store.folder import claimed


class Session:
    def __init__(
        self, root: Path, typed: Mapping[str, Any], out: Path | None, baseline: Path | None
    ) -> None:
        project = find_project(Path()) or find_project(root)
        layers = read_project(project, "pytest") if project else [{"results": root / Job.results}]
        self.layers = [*layers, typed]  # beneath each test's own options
        self.job, self.out = Job.of(*self.layers), out
        self.tolerances = Tolerances.of(self.job.tolerances)
        folder = baseline or self.job.results / BASELINE
        self.baseline = load(folder) if baseline or any(folder.glob("*")) else None
        self.results, self.summary = list[ResultSet](), list[str]()
        self.tests = 1  # that use the fixture
        self.scratch = TemporaryDirectory(prefix="eyechart-")
        self._opened: dict[object, dict[str, Source]] = {}

    def sources(self, job: Job, scenario: str | None) -> list[Source]:
        """Each source is opened once in a session, and each scenario rendered once."""
        key = *job.names, job.images, Path.cwd()
        if key not in self._opened:
            self._opened[key] = {source.name: source for source in open_all(job.names, job.images)}
        opened = self._opened[key]
        if scenario is not None and scenario not in opened:
            raise InputError(unknown_name("scenario", scenario, opened))
        wanted = [scenario] if scenario else list(opened)
        for name in wanted:
            if job.simulator == Job.simulator and isinstance(opened[name].clips[0], SimulatedClip):
                opened[name] = self._rendered(opened[name])
        return [opened[name] for name in wanted]

    def _rendered(self, source: Source) -> Source:
        path = Path(mkdtemp(dir=self.scratch.name), "frames.eyerec")
        clips = streamed(encode_clip, source.clips)
        write_recording(path, [source], (frame for frames in clips for frame in frames))
        return replace(source, clips=read_recording(path)[0].clips)

    def _write_results(self) -> list[ResultSet]:
        written = []
        inputs = [self.baseline.path] if self.baseline and self.baseline.path else []
        for number, parts in enumerate(pools(self.results), 1):
            out = Path(f"{self.out}-{number}") if self.out and number > 1 else self.out
            result, pictures = merged(parts)
            with claimed(
                out, "pytest", Writer("pytest", inputs, bool(out)), self.job.results
            ) as folder:
                written.append(result.write(folder, pictures))
            self.summary += result.manifest.reference_notes
            self.summary.append(f"Result set: {portable(folder)}")
        return written

    def _failures(
        self, baseline: ResultSet, results: list[ResultSet], chose_tests: bool
    ) -> list[str]:
        """The tests may give several result sets, of which the baseline need hold only one."""
        records = {one.name: one for result in results for one in result.manifest.networks}
        pairs = pair_networks(baseline.manifest.networks, list(records.values()))
        partial = pairs if chose_tests or len(results) > 1 else None
        comparisons = [Comparison(baseline, one, self.tolerances, partial) for one in results]
        compared = {name for one in comparisons if not len(one.incomparable) for name in one.pairs}
        failures = []
        for one in comparisons:
            self.summary += verdict_summary(one)
            excused = self.job.allow_incomparable or compared.issuperset(one.pairs)
            failures += verdict_summary(one) if one.exit_status(excused) else []
        gone = [name for name in baseline.networks if name not in pairs.values()]
        # Tests that were left out explain a missing network, unless a stranger came in its place.
        if partial is not None and gone and not (chose_tests and len(pairs) == len(records) > 0):
            failures.append(f"{', '.join(gone)}: missing: in the baseline, but in no test.")
        return failures

    def check_baseline(self, chose_tests: bool) -> None:
        """`chose_tests` says that only some of the project's tests were asked for."""
        try:
            results = self._write_results()
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if self.baseline is None:
            pytest.skip("no baseline yet: make one with `eyechart promote RESULT_SET`")
        if not results:
            pytest.fail("no test ran a network, so nothing was compared.", pytrace=False)
        if failures := self._failures(self.baseline, results, chose_tests):
            where = f"The baseline is {portable(self.baseline.path or '')}."
            pytest.fail("\n".join([*failures, where]), pytrace=False)

    def close(self) -> None:
        self.scratch.cleanup()

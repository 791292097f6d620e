"""One `pytest --benchmark` run: its tests, the result set they add up to, and its verdict."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from harness.comparing import criteria
from harness.comparing.verdicts import Comparison
from harness.errors import InputError
from harness.reports.comparison import verdict_sentence, verdict_summary
from harness.runner.provenance import portable
from harness.runner.run import Execution, run_plan
from harness.store.folder import next_folder
from harness.store.result_set import ResultSet, load
from harness.testing.frames import SharedFrames
from harness.testing.pooling import Pooled, pooled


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
    calls: list[Pooled] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)

    def _write_results(self) -> list[ResultSet]:
        written = []
        for number, (origins, plan) in enumerate(pooled(self.calls), 1):
            folder = (
                Path(f"{self.out}-{number}")
                if self.out and number > 1
                else self.out or next_folder(self.results, "pytest")
            )
            job = replace(plan.job, sources=list(dict.fromkeys(origins)))
            written.append(run_plan(replace(plan, job=job), Execution(folder)))
            self.summary.append(f"Result set: {portable(folder)}")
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

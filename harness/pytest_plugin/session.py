"""One `pytest --benchmark` run: its tests, the result set they add up to, and its verdict."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from harness.analysis import criteria
from harness.analysis.result_set import ResultSet, load
from harness.analysis.verdicts import Comparison
from harness.core.errors import InputError
from harness.pytest_plugin.frames import SharedFrames
from harness.pytest_plugin.pooling import Pooled, pooled
from harness.reports.comparison import verdict_sentence, verdict_summary
from harness.runner.provenance import portable
from harness.runner.run import Execution, run_plan
from harness.store.folder import next_folder


def _variants(result: ResultSet) -> dict[str, frozenset[tuple[str, float]]]:
    cells = (
        result.frames[["scenario", "condition", "severity"]].drop_duplicates().to_numpy().tolist()
    )
    return {
        name: frozenset((cell[1], cell[2]) for cell in cells if cell[0] == name)
        for name, _, _ in cells
    }


def _shared_parts(baseline: ResultSet, result: ResultSet) -> Iterator[tuple[ResultSet, ResultSet]]:
    """`-k` runs only some of what the baseline holds, and new tests run more. Neither is a
    fault.
    """
    networks = set(baseline.networks) & {record.name for record in result.manifest.networks}
    old, new = _variants(baseline), _variants(result)
    scenarios = defaultdict(list)
    for name in old.keys() & new.keys():
        scenarios[old[name] & new[name]].append(name)
    for variants, names in scenarios.items():
        if networks and variants:
            yield (
                baseline.select(networks, names, variants),
                result.select(networks, names, variants),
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

    def __post_init__(self) -> None:
        self._limits = criteria.tolerances(self.tolerances)

    def _write_results(self) -> list[ResultSet]:
        written = []
        for number, (origins, plan) in enumerate(pooled(self.calls), 1):
            folder = (
                Path(f"{self.out}-{number}")
                if self.out and number > 1
                else self.out or next_folder(self.results, "pytest")
            )
            job = replace(plan.job, sources=list(dict.fromkeys(origins)))
            written.append(
                run_plan(replace(plan, job=job), Execution(folder, overwrite=bool(self.out)))
            )
            self.summary.append(f"Result set: {portable(folder)}")
        return written

    def check_baseline(self) -> None:
        folder = self.baseline or self.results / "baseline"
        try:
            results = self._write_results()
            if not (self.baseline or folder.exists()):
                pytest.skip("no baseline yet: make one with `eyechart promote RESULT_SET`")
            baseline = load(folder)
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        comparisons = [
            Comparison(*parts, self._limits)
            for result in results
            for parts in _shared_parts(baseline, result)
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

"""`harness.nightly` and `harness.promote`."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Unpack

import pandas as pd

from harness.analysis import criteria, history
from harness.analysis.ranking import DEFAULT_BUDGET_MS
from harness.analysis.result_set import ResultSet, load
from harness.analysis.verdicts import Comparison
from harness.api.arguments import JobOptions, PathLike, job_from
from harness.api.comparing import compare, rank
from harness.core.errors import InputError
from harness.core.progress import Progress, silent
from harness.core.writer import Form, Writer
from harness.runner.run import Execution, run_job
from harness.store.baseline import promote_to
from harness.store.folder import REPORT_FILE, is_finished
from harness.store.manifest import MANIFEST_FILE

BASELINE, NIGHTLY, HISTORY_FILE = "baseline", "nightly", "history.jsonl"


@dataclass(frozen=True)
class Night:
    result: ResultSet
    comparison: Comparison | None  # None on the run that made the baseline
    steps: pd.DataFrame
    report: Path

    def exit_status(self, allow_incomparable: bool = False) -> int:
        return (
            self.comparison.exit_status(allow_incomparable)
            if self.comparison
            else int(bool(self.result.broken))
        )


def nightly(
    *sources: PathLike,
    results: PathLike = "results",
    tolerances: criteria.Numbers = None,
    budget_ms: float = DEFAULT_BUDGET_MS,
    cache: bool = True,
    latency: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Unpack[JobOptions],
) -> Night:
    """Runs, compares with the baseline, adds to the history and writes the report.

    With no source, it runs the baseline's. With no baseline, this run becomes it.
    """
    from harness.reports.page import Report

    limits, baseline_folder, nights = (
        criteria.tolerances(tolerances),
        Path(results, BASELINE),
        Path(results, NIGHTLY),
    )
    baseline = load(baseline_folder) if (baseline_folder / MANIFEST_FILE).exists() else None
    if baseline and not sources:
        sources = baseline.manifest.sources
        options["images"] = options.get("images") or baseline.manifest.images
    job = job_from(sources, options)
    writer = Writer("nightly")
    writer.check(nights / REPORT_FILE, ours=(nights / HISTORY_FILE).exists())
    # Microseconds keep apart two runs that share a history.
    folder = nights / datetime.now(UTC).strftime("%Y-%m-%dT%H%M%S.%f")
    how = Execution(folder, workers=workers, cache=cache, latency=latency, progress=progress)
    result = run_job(job, replace(how, scheduler=scheduler))

    comparison = compare(baseline, result, tolerances=limits) if baseline else None
    if baseline is None and not result.broken:
        promote_to(folder, baseline_folder)
    history.append(
        nights / HISTORY_FILE,
        result,
        comparison.verdict if comparison else "broken" if result.broken else "new",
    )
    runs = history.read_history(nights / HISTORY_FILE)
    steps = history.steps(runs, limits)
    page = Report(rank(result, budget_ms=budget_ms), comparison, runs, steps).html().encode()
    for place in (folder, nights):
        writer.write(place / REPORT_FILE, page, Form.MARKUP, ours=True)
    return Night(result, comparison, steps, nights / REPORT_FILE)


def promote(result: PathLike | None = None, *, results: PathLike = "results") -> Path | None:
    """Makes `result`, or the latest nightly run, the baseline. Returns where the old one is
    kept.
    """
    nights = Path(results, NIGHTLY)
    latest_first = sorted((path.parent for path in nights.glob(f"*/{MANIFEST_FILE}")), reverse=True)
    folder = result or next(filter(is_finished, latest_first), None)
    if folder is None:
        raise InputError(f"{nights} holds no finished run. Name the result set to promote.")
    return promote_to(Path(folder), Path(results, BASELINE))

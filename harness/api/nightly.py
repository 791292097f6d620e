"""`harness.nightly` and `harness.promote`."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from harness.analysis import history
from harness.analysis.criteria import Tolerances
from harness.analysis.result_set import ResultSet, load
from harness.analysis.verdicts import Comparison
from harness.api.comparing import rank
from harness.api.project import project_layers
from harness.core.errors import InputError
from harness.core.progress import Progress, silent
from harness.core.writer import Form, Writer
from harness.runner.baselines import files_to_keep, repeated_job
from harness.runner.job import Job, PathLike
from harness.runner.plan import make_plan
from harness.runner.run import run_plan
from harness.store.baseline import BASELINE, promote_to
from harness.store.folder import REPORT_FILE, is_finished
from harness.store.manifest import MANIFEST_FILE, Manifest

NIGHTLY, HISTORY_FILE = "nightly", "history.jsonl"


@dataclass(frozen=True)
class Night:
    result: ResultSet
    comparison: Comparison | None  # None on the run that made the baseline
    steps: pd.DataFrame
    report: Path
    job: Job

    def exit_status(self, allow_incomparable: bool = False) -> int:
        if self.comparison is None:
            return int(bool(self.result.broken))
        return self.comparison.exit_status(allow_incomparable or self.job.allow_incomparable)


def _job(
    options: Mapping[str, Any], project: PathLike | bool | None
) -> tuple[Job, ResultSet | None]:
    """And the baseline. Without a project file, its job fills in all that `options` leave out."""
    layers = [*project_layers("nightly", project, options), options]
    folder = Job.of(*layers).results / BASELINE
    if not any(folder.glob("*")):
        return Job.of(*layers), None
    baseline = load(folder)
    chosen = {name: one for layer in layers for name, one in layer.items() if one is not None}
    if len(layers) == 1:
        return Job.of(repeated_job(baseline.manifest, chosen), options), baseline
    # A project file states the whole job, but built-in defaults never replace the baseline's.
    lacking = [name for name in ("sources", "networks") if name not in chosen]
    needed = [*lacking, *({"sources": "images", "networks": "labels"}[name] for name in lacking)]
    return Job.of(repeated_job(baseline.manifest, chosen, needed), *layers), baseline


def nightly(
    *sources: PathLike,
    project: PathLike | bool | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Night:
    """Runs, compares with the baseline, adds to the history and writes the report.

    With no baseline, this run becomes it.
    """
    from harness.reports.page import Report

    job, baseline = _job(options | ({"sources": sources} if sources else {}), project)
    plan, nights, writer = make_plan(job), job.results / NIGHTLY, Writer("nightly")
    tolerances = Tolerances.of(job.tolerances)
    tolerances.check_networks(
        [*(one.name for one in plan.networks), *(baseline.networks if baseline else ())]
    )
    has_history = (nights / HISTORY_FILE).exists()
    if has_history:
        history.read_history(nights / HISTORY_FILE)  # a damaged one is refused before the work
    writer.check(nights / REPORT_FILE, ours=has_history)
    # Microseconds keep apart two runs that share a history.
    folder = nights / datetime.now(UTC).strftime("%Y-%m-%dT%H%M%S.%f")
    result = run_plan(plan, folder, progress=progress, baseline=baseline)

    comparison = Comparison(baseline, result, tolerances) if baseline else None
    if baseline is None and not result.broken:
        promote_to(folder, job.results / BASELINE, files_to_keep(result.manifest, plan.networks))
    verdict = comparison.verdict if comparison else "broken" if result.broken else "new"
    history.append(nights / HISTORY_FILE, result, verdict)
    runs = history.read_history(nights / HISTORY_FILE)
    steps = history.steps(runs, tolerances)
    page = Report(rank(result, budget_ms=job.budget_ms), comparison, runs, steps).html().encode()
    for place in (folder, nights):
        writer.write(place / REPORT_FILE, page, Form.MARKUP, ours=True)
    return Night(result, comparison, steps, nights / REPORT_FILE, job)


def promote(result: PathLike | None = None, *, results: PathLike = Job.results) -> Path | None:
    """Makes `result`, or the latest nightly run, the baseline. Returns where the old one is."""
    nights = Path(results, NIGHTLY)
    latest_first = sorted((path.parent for path in nights.glob(f"*/{MANIFEST_FILE}")), reverse=True)
    folder = result or next(filter(is_finished, latest_first), None)
    if folder is None:
        raise InputError(f"{nights} holds no finished run. Name the result set to promote.")
    networks = files_to_keep(Manifest.read(Path(folder)))
    return promote_to(Path(folder), Path(results, BASELINE), networks)

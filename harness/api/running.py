"""`harness.run` and `harness.score`."""

from pathlib import Path
from typing import Any

from harness.analysis.result_set import ResultSet, load
from harness.api.project import job_for
from harness.core.errors import InputError
from harness.core.progress import Progress, silent
from harness.core.writer import Writer
from harness.metrics.scoring import Scoring
from harness.runner.job import SCORING, PathLike, check_names, optional_path, options_in
from harness.runner.plan import make_plan
from harness.runner.run import run_plan
from harness.runner.score import score_coco
from harness.store.folder import claimed


def run(
    *sources: PathLike,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> ResultSet:
    """Runs networks over suites, scenarios, recordings or data sets, and writes a result set.

    `options` are the fields of `harness.runner.job.Job`, and `project`.
    """
    plan = make_plan(job_for("run", sources, options))
    return run_plan(plan, optional_path(out), overwrite, progress)


def score(
    truth: PathLike,
    detections: PathLike | None = None,
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    name: str | None = None,
    **options: Any,
) -> ResultSet:
    """Scores COCO results against COCO ground truth, or a result set at another confidence."""
    check_names(options, [*options_in(SCORING), "project"])
    # A result set keeps the scoring rules that it was made with.
    from_project = ["results", *(options_in(SCORING) if detections else ())]
    job = job_for("score", (), {"project": False} | options, from_project)
    scoring = job.scoring
    if detections is not None:
        result = score_coco(Path(truth), Path(detections), scoring, name)
    elif scoring.confidence is not None and scoring == Scoring(scoring.confidence):
        result = load(truth).rescored(scoring.confidence)
    else:
        raise InputError(
            "give COCO truth and a results file, or a result set and --confidence alone."
        )
    writer = Writer("score", [Path(truth), Path(detections or truth)], overwrite)
    with claimed(optional_path(out), "score", writer, job.results) as folder:
        return result.write(folder)

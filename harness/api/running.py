"""`harness.run` and `harness.score`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from harness.analysis.result_set import ResultSet, load
from harness.api.arguments import (
    JobOptions,
    PathLike,
    ScoringOptions,
    check_names,
    job_from,
    optional_path,
    scoring_from,
)
from harness.core.errors import InputError
from harness.core.progress import Progress, silent
from harness.core.writer import Writer
from harness.metrics.scoring import Scoring
from harness.runner.run import Execution, run_job
from harness.runner.score import score_coco
from harness.store.folder import claimed
from sim_bridge.opening import BUILTIN


def run(
    *sources: PathLike,
    out: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    cache: bool = True,
    latency: bool = True,
    threads: int | Sequence[int] = 1,
    hang_seconds: float = 120,
    progress: Progress = silent,
    simulator: str = BUILTIN,
    device: str | None = None,
    keys: PathLike | None = None,
    scheduler: str | None = None,
    **options: Unpack[JobOptions],
) -> ResultSet:
    """Runs networks over suites, scenarios, recordings or data sets, and writes a result set."""
    how = Execution(
        optional_path(out),
        overwrite,
        workers,
        cache,
        latency,
        tuple(dict.fromkeys([threads] if isinstance(threads, int) else threads)),
        hang_seconds,
        progress,
        device,
        optional_path(keys),
        scheduler,
    )
    return run_job(replace(job_from(sources, options), simulator=simulator), how)


def score(
    truth: PathLike,
    detections: PathLike | None = None,
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    name: str | None = None,
    **options: Unpack[ScoringOptions],
) -> ResultSet:
    """Scores a COCO results file against COCO truth, or a result set again at another
    confidence.
    """
    check_names(options, ScoringOptions)
    scoring = scoring_from(options)
    if detections is not None:
        result = score_coco(Path(truth), Path(detections), scoring, name)
    elif scoring.confidence is not None and scoring == Scoring(scoring.confidence):
        result = load(truth).rescored(scoring.confidence)
    else:
        raise InputError(
            "give COCO truth and a results file, or a result set and --confidence alone."
        )
    writer = Writer("score", [Path(truth), Path(detections or truth)], overwrite)
    with claimed(optional_path(out), "score", writer) as folder:
        return result.write(folder)

"""`harness.limits` and `harness.load_limits`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from harness.api.arguments import JobOptions, PathLike, job_from, optional_path
from harness.core.progress import Progress, silent
from harness.limit_search.breaking import DEFAULT_REQUIREMENT, Requirement
from harness.limit_search.limits import SEARCHES, Question, find_limits
from harness.limit_search.silent import DEFAULT_TRIALS
from harness.limit_search.space import DEFAULT_HARSHEST
from harness.metrics.scoring import split_list
from harness.runner.run import Execution
from harness.store.limits import Limits


def limits(
    *sources: PathLike,
    require: str = DEFAULT_REQUIREMENT,
    only: str | Sequence[str] | None = None,
    trials: int = DEFAULT_TRIALS,
    harshest: float = DEFAULT_HARSHEST,
    out: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    cache: bool = True,
    progress: Progress = silent,
    **options: Unpack[JobOptions],
) -> Limits:
    """Finds breaking points on `sources`, and distances and silent failures in the simulator."""
    question = Question(Requirement.parse(require), split_list(only) or SEARCHES, trials, harshest)
    how = Execution(optional_path(out), overwrite, workers, cache, latency=False, progress=progress)
    return find_limits(job_from(sources, options), question, how)


def load_limits(folder: PathLike) -> Limits:
    return Limits.read(Path(folder))

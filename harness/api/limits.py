"""`harness.limits` and `harness.load_limits`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.api.project import job_for
from harness.conditions.catalog import CLEAN
from harness.core.progress import Progress, silent
from harness.limit_search.breaking import DEFAULT_REQUIREMENT, Requirement
from harness.limit_search.limits import SEARCHES, Question, find_limits
from harness.limit_search.scene_options import Heights, OwnScenes, parse_heights
from harness.limit_search.silent import DEFAULT_TRIALS
from harness.limit_search.space import DEFAULT_HARSHEST
from harness.metrics.scoring import split_list
from harness.runner.job import PathLike, optional_path
from harness.store.limits import Limits


def limits(
    *sources: PathLike,
    height: Heights = None,
    camera: PathLike | None = None,
    fov: float | None = None,
    resolution: str | None = None,
    camera_height: float | str | None = None,
    camera_pitch: float | None = None,
    require: str = DEFAULT_REQUIREMENT,
    only: str | Sequence[str] | None = None,
    trials: int = DEFAULT_TRIALS,
    harshest: float = DEFAULT_HARSHEST,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Limits:
    """Finds breaking points on `sources`, and distances and silent failures in the simulator.

    With `height`, such as {"person": 1700}, it builds the scenes from the sources' own objects.
    """
    scenes = OwnScenes(parse_heights(height), camera, fov, resolution, camera_height, camera_pitch)
    searches = split_list(only) or SEARCHES
    question = Question(Requirement.parse(require), searches, trials, harshest, scenes)
    job = job_for("limits", sources, options)
    if not options.get("conditions") and tuple(job.conditions) == (CLEAN,):
        job = replace(job, conditions=())  # a project that runs clean frames still has limits
    return find_limits(job, question, optional_path(out), overwrite, progress)


def load_limits(folder: PathLike) -> Limits:
    return Limits.read(Path(folder))

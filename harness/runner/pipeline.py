"""The one pipeline. It spreads units over workers, and outlives a network that kills one."""

import logging
import shutil
import sqlite3
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.core.cache import Cache, cache_folder, cache_limit
from harness.core.errors import InputError
from harness.core.progress import Progress, silent
from harness.core.workers import all_cores, supervised, worker_pool
from harness.runner.dask.cluster import Cluster, ClusterError
from harness.runner.dask.connecting import connected
from harness.runner.external_simulator import ExternalSimulator
from harness.runner.job import Job
from harness.runner.keys import ModelNeeded
from harness.runner.units import Unit, UnitResult, run_unit, without_models
from sim_bridge.errors import SimulatorError

_QUEUED_PER_WORKER = 2
_FEATURES_FOLDER = ".unfinished-features"
_OUT_OF_MEMORY = "The machine may be out of memory: try fewer --workers."
_waiters = ThreadPoolExecutor(1024)
_log = logging.getLogger("eyechart")


def submit_lightly(pool: Executor, unit: Unit) -> Future[UnitResult]:
    """Models take longer to send than a clip takes to run, so they go only when a worker asks."""
    first = pool.submit(run_unit, without_models(unit))

    def outcome() -> UnitResult:
        try:
            return first.result()
        except ModelNeeded:
            return pool.submit(run_unit, unit).result()

    return _waiters.submit(outcome)


@dataclass(frozen=True)
class _ThisMachine:
    slots: int

    def submit(self, unit: Unit) -> Future[UnitResult]:
        return submit_lightly(worker_pool(self.slots), unit)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@dataclass
class Pipeline:
    job: Job = field(default_factory=Job)
    progress: Progress = silent
    cache: Cache | None = None
    cluster: Cluster | None = None
    simulator: ExternalSimulator | None = None
    broken: dict[str, str] = field(default_factory=dict)  # the cause, for each network that failed
    notes: list[str] = field(default_factory=list)
    used_clips: set[str] = field(default_factory=set)

    @property
    def workers(self) -> int:
        return self.job.workers or all_cores()

    @property
    def executor(self) -> Cluster | _ThisMachine:
        """It does `slots` units at once. A unit whose process dies gives `BrokenExecutor`."""
        return self.cluster or _ThisMachine(self.workers)

    @property
    def local(self) -> "Pipeline":
        """For small work that is not worth keeping, such as a few pictures."""
        return replace(self, cache=None, cluster=None)

    def _submit(self, unit: Unit) -> Future[UnitResult]:
        working = tuple(one for one in unit.networks if one.name not in self.broken)
        ready = replace(
            unit, networks=working, cache=self.cache, hang_seconds=self.job.hang_seconds
        )
        return self.executor.submit(ready)

    def _survives(self, unit: Unit) -> bool:
        return not isinstance(self._submit(unit).exception(), BrokenExecutor)

    def _culprits(self, unit: Unit) -> dict[str, str]:
        """A dead worker says nothing, so each network is tried alone."""
        alone = [replace(unit, networks=(one,), hook=None) for one in unit.networks]
        if not self._survives(replace(unit, networks=(), hook=None)):
            raise InputError(f"a worker died while making frames. {_OUT_OF_MEMORY}")
        verdict = f"crashed its worker, or gave no answer in {self.job.hang_seconds:g} s"
        return {one.networks[0].name: verdict for one in alone if not self._survives(one)}

    def _finished(self, units: Sequence[Unit]) -> Iterator[tuple[int, UnitResult]]:
        """Each unit's index and result, as they come."""
        waiting, suspected = deque(range(len(units))), set[int]()
        running: dict[Future[UnitResult], int] = {}
        while waiting or running:
            try:
                while waiting and len(running) < _QUEUED_PER_WORKER * self.executor.slots:
                    running[self._submit(units[waiting[0]])] = waiting[0]
                    waiting.popleft()
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    result = future.result()
                    self.broken.update(result.errors | self.broken)
                    self.used_clips.add(result.clip_key)
                    yield running.pop(future), result
            except BrokenExecutor:
                wait(running)
                dead = [one for one in running if isinstance(one.exception(), BrokenExecutor)]
                lost = sorted(map(running.pop, dead))
                # One culprit usually explains them all. Another would show itself in its turn.
                found = next(filter(None, (self._culprits(units[index]) for index in lost)), {})
                self.broken.update(found)
                if lost and not found and suspected.issuperset(lost):
                    raise InputError(f"workers keep dying. {_OUT_OF_MEMORY}") from None
                suspected.update(lost)
                waiting.extendleft(reversed(lost))

    def run(self, units: Sequence[Unit], stage: str = "") -> Iterator[UnitResult]:
        """The results, in the order of `units`. Work with a `stage` reports its progress."""
        if self.simulator:
            clips = self.simulator.recorded([unit.clip for unit in units], self.progress)
            units = [replace(unit, clip=clip) for unit, clip in zip(units, clips, strict=True)]
        progress = self.progress if stage else silent
        done, seconds, total = 0, 0.0, sum(map(len, units))
        early, following = dict[int, UnitResult](), 0
        progress(stage, done, total)
        for count, (index, result) in enumerate(self._finished(units), 1):
            done, seconds = done + len(units[index]), seconds + result.seconds
            if stage and count == min(len(units), self.executor.slots):
                estimate = _duration(seconds * total / done / count)
                _log.info(f"{stage}: {total:,} to do, which takes about {estimate}.")
            progress(stage, done, total)
            early[index] = result
            while following in early:
                yield early.pop(following)
                following += 1

    def features(self, units: Sequence[Unit], stage: str = "") -> Iterator[UnitResult]:
        """Like `run`, for work that is of no use without all of its networks."""
        for result in self.run(units, stage):
            for name, error in self.broken.items():
                if any(one.name == name for one in units[0].networks):
                    raise InputError(f"{name} failed to run: {error}")
            yield result


def _cache_for(job: Job, scratch: Path, notes: list[str]) -> Cache:
    """Without the shared cache, work is still kept until the job ends, so that it can resume."""
    shared = Cache(cache_folder())
    obstacle = shared.obstacle() if job.cache else None
    if obstacle:
        notes.append(
            f"The cache was not used, since {shared.folder} cannot be written ({obstacle}). "
            "Set EYECHART_CACHE to a folder that can."
        )
    return shared if job.cache and not obstacle else Cache(scratch.absolute())


@contextmanager
def opened_pipeline(
    job: Job, scratch: Path, progress: Progress, runs_user_code: bool, renders: bool
) -> Iterator[Pipeline]:
    """With the job's cache, cluster and simulator. An interrupted job resumes from `scratch`."""
    pipeline, limit = Pipeline(job, progress), cache_limit()
    pipeline.cache = cache = _cache_for(job, scratch, pipeline.notes)
    try:
        with supervised(runs_user_code), ExitStack() as stack:
            if job.simulator != Job.simulator:
                simulator = ExternalSimulator(job.simulator, job.keys, scratch)
                pipeline.simulator = stack.enter_context(closing(simulator))
            if job.scheduler:
                renders = renders and not pipeline.simulator
                client = stack.enter_context(connected(job.scheduler))
                cluster = Cluster(client, pipeline.workers, renders, job.hang_seconds)
                pipeline.cluster = stack.enter_context(closing(cluster))
            yield pipeline
    except (SimulatorError, ClusterError) as error:
        if not (pipeline.used_clips or (pipeline.simulator and pipeline.simulator.has_recordings)):
            raise
        kind = SimulatorError if isinstance(error, SimulatorError) else InputError
        advice = f"Finished work is kept: repeat the command to resume {scratch.parent}."
        raise kind(f"{error}\n{advice}") from error
    if cache.folder == cache_folder():
        cache.trim(list(pipeline.used_clips), limit)


@contextmanager
def temporary_pipeline(
    job: Job, progress: Progress, runs_user_code: bool, renders: bool
) -> Iterator[Pipeline]:
    """For work that comes before there is a result set's folder."""
    with (
        TemporaryDirectory() as scratch,
        opened_pipeline(job, Path(scratch), progress, runs_user_code, renders) as pipeline,
    ):
        yield pipeline


@contextmanager
def feature_pipeline(
    job: Job, folder: Path, progress: Progress, runs_user_code: bool, renders: bool
) -> Iterator[Pipeline]:
    """Features would crowd all else out of the shared cache, so `folder` keeps them meanwhile."""
    scratch, resumable, is_new = folder / _FEATURES_FOLDER, True, not folder.exists()
    try:
        with opened_pipeline(
            replace(job, cache=False), scratch, progress, runs_user_code, renders
        ) as pipeline:
            yield pipeline
        resumable = False
    except InputError as error:
        resumable = isinstance(error.__cause__, ClusterError | sqlite3.Error | BrokenExecutor)
        raise
    finally:
        if not resumable:
            shutil.rmtree(scratch, ignore_errors=True)
            if is_new and folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()

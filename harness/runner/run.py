"""The main job, from plan to result set."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness.analysis.result_set import ResultSet
from harness.core.errors import InputError
from harness.core.frames import Source
from harness.core.progress import Progress, silent
from harness.core.workers import supervised
from harness.core.writer import Writer
from harness.networks.network import Network
from harness.runner.accuracy import AccuracyPass, accuracy_pass
from harness.runner.assemble import assemble
from harness.runner.baseline_networks import counterparts
from harness.runner.dask.cluster import ClusterError, cluster_at
from harness.runner.filming import filmed, has_recordings
from harness.runner.job import Job
from harness.runner.latency import measure_latency
from harness.runner.pictures import worst_pictures
from harness.runner.plan import Plan
from harness.runner.provenance import new_manifest
from harness.runner.repeating import stored_job
from harness.runner.robot import check_robot
from harness.runner.work import Unit
from harness.sources.catalog import DEFAULT_SUITE, stored_name
from harness.sources.scenarios.simulated import episodes_of
from harness.store.cache import Cache, cache_folder, cache_limit
from harness.store.folder import claimed, is_finished, scratch_folder
from harness.store.manifest import Manifest
from sim_bridge.errors import SimulatorError
from sim_bridge.opening import BUILTIN


def _refuse_fitted_episodes(networks: Sequence[Network], done: AccuracyPass) -> None:
    episodes = {
        one.info.episode_key for result in done.results for one in result.facts if one.info.labelled
    }
    for network in networks:
        if network.alert and (shared := episodes & network.alert.fitted_on):
            raise InputError(
                f"{network.name}: its alert was fitted on {len(shared)} of these episodes, so its "
                "figures would flatter it. "
                "Use other frames, or add --no-alert."
            )


@contextmanager
def _resumable(folder: Path, kept: Callable[[], bool] = lambda: True) -> Iterator[None]:
    try:
        yield
    except (SimulatorError, ClusterError) as error:
        if not kept():
            raise
        kind = SimulatorError if isinstance(error, SimulatorError) else InputError
        raise kind(
            f"{error}\nFinished work is kept: repeat the command to resume {folder}."
        ) from error


def job_cache(job: Job, folder: Path) -> tuple[Cache, list[str]]:
    """And any note. Without the shared cache, work is kept in `folder` until the job ends."""
    shared, own = Cache(cache_folder()), Cache(scratch_folder(folder).absolute())
    if job.cache and (obstacle := shared.obstacle()):
        return own, [
            f"The cache was not used, since {shared.folder} cannot be written ({obstacle}). "
            "Set EYECHART_CACHE to a folder that can."
        ]
    return shared if job.cache else own, []


def _accuracy(plan: Plan, manifest: Manifest, cache: Cache, progress: Progress) -> AccuracyPass:
    """Notes a cluster's hardware in `manifest`."""
    job, workers = plan.job, plan.workers

    def units(slots: int) -> list[Unit]:
        return [
            replace(unit, cache=cache, hang_seconds=job.hang_seconds) for unit in plan.units(slots)
        ]

    if job.scheduler is None:
        return accuracy_pass(units(workers), workers, progress)
    renders = any(map(episodes_of, plan.sources))
    with cluster_at(job.scheduler, workers, renders, job.hang_seconds) as cluster:
        manifest.machine["cluster"] = dict(cluster.hardware)
        if cluster.other_hardware:
            manifest.notes += (
                f"The cluster's {cluster.other_hardware}, so a run on this machine alone may "
                "differ slightly.",
            )
        return accuracy_pass(units(cluster.slots), workers, progress, cluster)


def _with_latency(
    result: ResultSet, plan: Plan, baseline: ResultSet | None, progress: Progress
) -> ResultSet:
    working = [network for network in plan.networks if network.name in result.networks]
    paired = counterparts(baseline, result.manifest.networks, working) if baseline else {}
    measured = measure_latency(replace(plan, networks=working), progress, paired)
    notes = (*result.manifest.notes, *measured.notes)
    manifest = result.manifest.model_copy(update={"timing": measured.timing, "notes": notes})
    result = result.with_same_matches(manifest=manifest, latency=measured.samples)
    return result.without(measured.broken) if measured.broken else result


def run_plan(
    plan: Plan,
    out: Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    baseline: ResultSet | None = None,
) -> ResultSet:
    """The networks of `baseline` are timed in turn with the plan's."""
    job, limit, stored = plan.job, cache_limit(), stored_job(plan)
    names = [one.name if isinstance(one, Source) else stored_name(one) for one in job.sources]
    sources = tuple(names or [DEFAULT_SUITE])
    manifest = new_manifest(plan.scoring).model_copy(
        update={"sources": sources, "images": stored["images"], "seed": job.seed, "job": stored}
    )
    if job.device:
        check_robot(job.device, job.keys, plan.networks)
    label, writer = (
        Path(sources[0].removeprefix("builtin:")).stem,
        Writer("run", plan.files, overwrite),
    )
    with claimed(out, label, writer, job.results) as folder, supervised(plan.runs_user_code):
        cache, cache_notes = job_cache(job, folder)
        manifest.notes = (*plan.notes, *cache_notes)
        if not is_finished(folder):
            manifest.write(folder)
        if job.simulator != BUILTIN:
            with _resumable(folder, lambda: has_recordings(scratch_folder(folder))):
                recorded, identity = filmed(
                    plan.sources, job.simulator, job.keys, scratch_folder(folder), progress
                )
            plan = replace(plan, sources=recorded)
            manifest.versions["simulator"] = identity
        with _resumable(folder, lambda: job.scheduler is not None and cache.size() > 0):
            done = _accuracy(plan, manifest, cache, progress)
        _refuse_fitted_episodes(plan.networks, done)
        result = assemble(manifest, plan.networks, done, plan.workers)
        pictures = worst_pictures(result, plan.clips, plan.all_variants, plan.workers)
        if job.latency and result.networks:
            with _resumable(folder):
                result = _with_latency(result, plan, baseline, progress)
        result = result.write(folder, pictures)
        cache.trim([one.clip_key for one in done.results], limit)
    return result

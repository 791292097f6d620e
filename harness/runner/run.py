"""The main job, from plan to result set."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from harness.analysis.result_set import ResultSet
from harness.conditions.variants import in_order
from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.core.frames import Source
from harness.core.progress import Progress, silent
from harness.core.workers import all_cores, stop_workers
from harness.core.writer import Writer
from harness.networks.network import Network
from harness.runner.accuracy import AccuracyPass, accuracy_pass
from harness.runner.agreement import agreement
from harness.runner.assemble import assemble
from harness.runner.dask.cluster import ClusterError, cluster_at
from harness.runner.dask.connecting import check_address
from harness.runner.filming import filmed, has_recordings
from harness.runner.host import Host
from harness.runner.latency import latency_pass, sample_images
from harness.runner.pictures import worst_pictures
from harness.runner.plan import Job, Plan, make_plan
from harness.runner.provenance import new_manifest, portable
from harness.runner.robot import Robot, check_robot
from harness.runner.work import Unit
from harness.sources.catalog import DEFAULT_SUITE, stored_name
from harness.sources.scenarios.simulated import episodes_of
from harness.store.cache import Cache, cache_folder, cache_limit
from harness.store.folder import claimed, is_finished, scratch_folder
from harness.store.manifest import Manifest
from sim_bridge.errors import SimulatorError
from sim_bridge.opening import BUILTIN


@dataclass(frozen=True)
class Execution:
    """How a job is carried out. None of it changes a detection."""

    out: Path | None = None
    overwrite: bool = False
    workers: int | None = None
    cache: bool = True
    latency: bool = True
    threads: tuple[int, ...] = (1,)  # with several, each network is timed once for each
    hang_seconds: float = 120
    progress: Progress = silent
    device: str | None = None  # tcp://HOST:PORT of a robot, to time there and not here
    keys: Path | None = None  # for the links to the device and the simulator
    scheduler: str | None = None  # of a Dask cluster, which then does the accuracy pass

    def __post_init__(self) -> None:
        if self.scheduler is not None:
            check_address(self.scheduler)
        if min(self.threads, default=0) < 1 or (self.workers is not None and self.workers < 1):
            raise InputError("--workers and --threads must be 1 or more.")
        if self.device and not self.latency:
            raise InputError("--device is where latency is measured. Leave out --no-latency.")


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


@contextmanager
def _leaving_no_work_running() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        stop_workers()
        if isinstance(error, BrokenExecutor):
            raise InputError(
                "a worker died. The machine may be out of memory: "
                "repeat the command, with fewer --workers."
            ) from error
        raise


def _accuracy(
    plan: Plan, manifest: Manifest, cache: Cache, workers: int, how: Execution
) -> AccuracyPass:
    """Notes a cluster's hardware in `manifest`."""

    def units(slots: int) -> list[Unit]:
        return [
            replace(unit, cache=cache, hang_seconds=how.hang_seconds) for unit in plan.units(slots)
        ]

    if how.scheduler is None:
        return accuracy_pass(units(workers), workers, how.progress)
    renders = any(map(episodes_of, plan.sources))
    with cluster_at(how.scheduler, workers, renders, how.hang_seconds) as cluster:
        manifest.machine["cluster"] = dict(cluster.hardware)
        if cluster.other_hardware:
            manifest.notes += (
                f"The cluster's {cluster.other_hardware}, so a run on this machine alone may "
                "differ slightly.",
            )
        return accuracy_pass(units(cluster.slots), workers, how.progress, cluster)


def _measure_latency(
    result: ResultSet,
    networks: Sequence[Network],
    images: Sequence[Array],
    host: Host,
    how: Execution,
) -> ResultSet:
    notes = list(result.manifest.notes)
    if how.device is None:
        latency, broken = latency_pass(networks, images, host, how.progress)
        timing = host.describe()
    else:
        with closing(Robot(how.device, how.keys, how.hang_seconds)) as robot:
            checked = {
                one.name: agreement(
                    host.answers(one, images),
                    robot.answers(one, images),
                    result.manifest.operating_confidence(one.name),
                )
                for one in networks
            }
            latency, broken = latency_pass(networks, images, robot, how.progress)
            timing = robot.describe()
        timing["agreement"] = {name: found._asdict() for name, found in checked.items()}
        notes += filter(None, (found.note(name) for name, found in checked.items()))
    timing["threads"] = how.threads[0] if len(how.threads) == 1 else list(how.threads)
    manifest = result.manifest.model_copy(update={"timing": timing, "notes": tuple(notes)})
    result = result.with_same_matches(manifest=manifest, latency=latency)
    return result.without(broken) if broken else result


def _for_each_thread_count(networks: Sequence[Network], counts: Sequence[int]) -> list[Network]:
    return [
        replace(one, threads=count, name=f"{one.name}@{count}" if len(counts) > 1 else one.name)
        for one in networks
        for count in counts
    ]


def run_job(job: Job, how: Execution) -> ResultSet:
    return run_plan(make_plan(job), how)


def run_plan(plan: Plan, how: Execution) -> ResultSet:
    plan = replace(plan, networks=_for_each_thread_count(plan.networks, how.threads))
    job, workers, limit = plan.job, how.workers or all_cores(), cache_limit()
    names = [one.name if isinstance(one, Source) else one for one in job.sources]
    sources = tuple(map(stored_name, names or [DEFAULT_SUITE]))
    images = portable(job.images) if job.images else None
    manifest = new_manifest(job.scoring).model_copy(
        update={"sources": sources, "images": images, "seed": job.seed, "notes": tuple(plan.notes)}
    )
    if how.device:
        check_robot(how.device, how.keys, plan.networks)
    with (
        claimed(
            how.out,
            Path(sources[0].removeprefix("builtin:")).stem,
            Writer("run", plan.files, how.overwrite),
        ) as folder,
        _leaving_no_work_running(),
    ):
        if not is_finished(folder):
            manifest.write(folder)
        if job.simulator != BUILTIN:
            with _resumable(folder, lambda: has_recordings(scratch_folder(folder))):
                recorded, identity = filmed(
                    plan.sources, job.simulator, how.keys, scratch_folder(folder), how.progress
                )
            plan = replace(plan, sources=recorded)
            manifest.versions["simulator"] = identity
        # Without the shared cache, work is still kept until the run ends, so that it can resume.
        cache = Cache(cache_folder() if how.cache else scratch_folder(folder).absolute())
        with _resumable(folder, lambda: how.scheduler is not None and cache.size() > 0):
            done = _accuracy(plan, manifest, cache, workers, how)
        _refuse_fitted_episodes(plan.networks, done)
        result = assemble(manifest, plan.networks, done, workers)

        clips = [clip for source in plan.sources for clip in source.clips]
        variants = in_order(variant for own in plan.variants.values() for variant in own)
        pictures = worst_pictures(result, clips, variants, workers)
        working = [network for network in plan.networks if network.name in result.networks]
        if how.latency and working:
            host = Host(workers, how.hang_seconds)
            sample = sample_images(clips, variants, job.seed, workers)
            with _resumable(folder):
                result = _measure_latency(result, working, sample, host, how)
        result = result.write(folder, pictures)
        if how.cache:
            cache.trim([one.clip_key for one in done.results], limit)
    return result

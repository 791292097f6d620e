"""The latency pass: one network at a time, in interleaved rounds, with nothing else running."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info

from harness.analysis.latency import busy_ms
from harness.core import machine
from harness.core.boxes import Array
from harness.core.errors import NetworkError
from harness.core.progress import Progress
from harness.core.workers import Crashed, Done, cause, isolated
from harness.inference.monitor import Reading
from harness.inference.runtimes import runtime_name
from harness.inference.timing import COLUMNS
from harness.networks.network import Network
from harness.runner import tasks
from harness.runner.pipeline import Pipeline
from harness.runner.plan import Plan, failure_meaning
from harness.runner.robot import Agreement, Robot, agreement
from harness.runner.samples import parts_holding
from harness.runner.soak import soak
from harness.runner.tables import LATENCY_TYPES
from harness.runner.units import Hook, Unit
from harness.store.manifest import NetworkRecord, SoakRecord

_CLIPS = 4
_FRAMES = 16
_LEAST_ROUNDS, _MOST_ROUNDS = 5, 15
_MOST_BYTES = 110_000_000  # of all the frames, so that large photos are timed on fewer


class Device(Protocol):
    """Where networks are timed."""

    def time_round(self, network: Network, images: Sequence[Array]) -> list[tuple[float, ...]]:
        """Rows as `harness.inference.timing.time_round` gives them."""

    def describe(self) -> dict[str, Any]:
        """For the manifest's `timing`."""

    def health(self) -> dict[str, Any]:
        """As `harness.core.machine.health` gives it."""


@dataclass(frozen=True)
class Host:
    """This machine. It works in one worker, while every other process of the run waits."""

    hang_seconds: float

    def time_round(self, network: Network, images: Sequence[Array]) -> list[tuple[float, ...]]:
        return self._in_worker(partial(tasks.time_round, network, images))

    def answers(self, network: Network, images: Sequence[Array]) -> list[Reading]:
        return self._in_worker(partial(tasks.answers, network, images))

    def _in_worker(self, work: Callable[[], Done]) -> Done:
        try:
            return isolated(work, 2 * self.hang_seconds)
        except Crashed as error:
            raise NetworkError("crashed or hung while it was timed") from error
        except (Exception, SystemExit) as error:  # whatever it was, the other networks go on
            raise NetworkError(f"{cause(error)}, while it was timed") from error

    def describe(self) -> dict[str, Any]:
        # The reference job is only as fast as the BLAS kernel that NumPy chose.
        kernels = (
            pool.get("architecture") for pool in threadpool_info() if "numpy" in pool["filepath"]
        )
        own = {"device": "host", "blas": next(kernels, None), "runtime": runtime_name()}
        return own | machine.describe() | machine.health()

    def health(self) -> dict[str, Any]:
        return machine.health()


def sample_images(plan: Plan, pipeline: Pipeline) -> list[Array]:
    """The run's own, spread over its clips and conditions, since decoding depends on them."""
    clips, variants = plan.clips, plan.all_variants
    ends = np.cumsum([len(clip) for clip in clips])
    frame_ids = [
        ends[index] - len(clips[index]) + int(place)
        for index in np.linspace(0, len(clips) - 1, _CLIPS).round().astype(int)
        for place in np.linspace(0, len(clips[index]) - 1, _FRAMES // _CLIPS)
    ]
    units = [
        Unit(
            part,
            (variants[turn * len(variants) // _FRAMES],),
            (),
            plan.job.seed,
            Hook(tasks.image_of),
        )
        for turn, frame_id in enumerate(frame_ids)
        for part in parts_holding(clips, np.array([frame_id]))
    ]

    def images(chosen: Sequence[Unit]) -> list[Array]:
        return [result.features[0]["image"] for result in pipeline.local.run(chosen)]

    (first,) = images(units[:1])
    return [first, *images(units[1 : _MOST_BYTES // first.nbytes])]


def _samples(
    device: Device, network: Network, old: Network | None, images: Sequence[Array], old_first: bool
) -> pd.DataFrame:
    """One round. The baseline's network is timed just before or just after."""

    def timed(one: Network) -> pd.DataFrame:
        return pd.DataFrame(
            device.time_round(one, images), columns=[f"{name}_ms" for name in COLUMNS]
        )

    def baseline_ms() -> "pd.Series[float] | float":
        with suppress(NetworkError):  # it is not the old network that is on trial
            return busy_ms(timed(old)) if old else np.nan
        return np.nan

    if old_first:
        before = baseline_ms()
        return timed(network).assign(baseline_ms=before)
    return timed(network).assign(baseline_ms=baseline_ms())


def latency_pass(
    networks: Sequence[Network],
    images: Sequence[Array],
    device: Device,
    progress: Progress,
    baseline: Mapping[str, Network],
    seconds_each: float,
) -> tuple[pd.DataFrame, dict[str, str], str | None]:
    """The samples, the cause for each network that failed, and a Pi's throttling flags.

    `baseline` is by the networks' names.
    """
    flags = [device.health()["throttled"]]
    rounds, broken = [pd.DataFrame(columns=list(LATENCY_TYPES))], dict[str, str]()
    # Counted without waiting, so that a busy machine gets as many rounds as an idle one.
    left_ms = 1000 * seconds_each * len(networks)
    for number in range(_MOST_ROUNDS):
        if number >= _LEAST_ROUNDS and left_ms <= 0:
            break
        progress("Latency", number, _MOST_ROUNDS)
        # Each round starts with another network, so that none always follows the same one.
        start = number % len(networks)
        for network in (*networks[start:], *networks[:start]):
            try:
                if network.name not in broken:
                    samples = _samples(
                        device, network, baseline.get(network.name), images, number % 2 == 1
                    )
                    left_ms -= busy_ms(samples).sum()
                    rounds.append(
                        samples.assign(network=network.name, round=number, sample=samples.index)
                    )
            except NetworkError as error:
                broken[network.name] = str(error)
            flags.append(device.health()["throttled"])
    progress("Latency", _MOST_ROUNDS, _MOST_ROUNDS)
    table = pd.concat(rounds, ignore_index=True).astype(LATENCY_TYPES)
    return table, broken, machine.flags_over(flags)


class MeasuredLatency(NamedTuple):
    samples: pd.DataFrame
    broken: dict[str, str]
    timing: dict[str, Any]  # for the manifest
    notes: list[str]
    soak: list[SoakRecord]


def _agreements(
    plan: Plan, images: Sequence[Array], host: Host, robot: Robot
) -> dict[str, Agreement]:
    agreements = {}
    for network in plan.networks:
        with suppress(NetworkError):  # the latency pass meets it again, and records it
            theirs = robot.answers(network, images)
            confidence = failure_meaning(network, plan.scoring).confidence
            agreements[network.name] = agreement(host.answers(network, images), theirs, confidence)
    return agreements


def measure_latency(
    plan: Plan,
    pipeline: Pipeline,
    baseline: Mapping[str, tuple[NetworkRecord, Network]] = {},
    soak_minutes: float = 0,
) -> MeasuredLatency:
    """On the job's device, or else here. `baseline` has the counterpart of each network."""
    job, networks, progress = plan.job, plan.networks, pipeline.progress
    images, host = sample_images(plan, pipeline), Host(job.hang_seconds)
    old = {name: network for name, (_, network) in baseline.items()}
    with ExitStack() as stack:
        device: Device = host
        agreements = {}
        if job.device:
            device = robot = Robot(job.device, job.keys, job.hang_seconds)
            stack.callback(robot.close)
            agreements = _agreements(plan, images, host, robot)
        samples, broken, flags = latency_pass(
            networks, images, device, progress, old, plan.latency_seconds
        )
        timing = device.describe()
        working = [network for network in networks if network.name not in broken]
        soaked, broken_later = soak(working, images, device, soak_minutes, progress)
    timing["throttled"] = machine.flags_over([flags, *(one.throttled for one in soaked)])
    if job.device:
        timing["agreement"] = {name: found._asdict() for name, found in agreements.items()}
    notes = [note for name, found in agreements.items() if (note := found.note(name))]
    counts = list(dict.fromkeys(job.threads))
    timing["threads"] = counts[0] if len(counts) == 1 else counts
    incomplete = set(samples.loc[samples["baseline_ms"].isna(), "network"])
    timing["baseline"] = {
        name: record.identity for name, (record, _) in baseline.items() if name not in incomplete
    }
    return MeasuredLatency(samples, broken | broken_later, timing, notes, soaked)

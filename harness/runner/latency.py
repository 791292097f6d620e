"""The latency pass: one network at a time, in interleaved rounds, with nothing else running."""

import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from harness.analysis.latency import busy_ms
from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.core.frames import Clip
from harness.core.progress import Progress
from harness.core.workers import worker_pool
from harness.inference.timing import COLUMNS
from harness.networks.network import Network
from harness.runner.agreement import agreement
from harness.runner.assemble import LATENCY_TYPES
from harness.runner.host import Host, NetworkError
from harness.runner.plan import Plan, failure_meaning
from harness.runner.robot import Robot
from harness.runner.stills import ClipStills, Still, by_clip
from harness.store.manifest import NetworkRecord

_CLIPS = 4
_FRAMES = 16
_LEAST_ROUNDS, _MOST_ROUNDS = 5, 15
_SECONDS_PER_NETWORK = 2.0


class Device(Protocol):
    """Where networks are timed."""

    def time_round(self, network: Network, images: Sequence[Array]) -> list[tuple[float, ...]]:
        """Rows as `harness.inference.timing.time_round` gives them."""

    def describe(self) -> dict[str, Any]:
        """For the manifest's `timing`."""


def sample_images(
    clips: Sequence[Clip], variants: Sequence[Variant], seed: int, workers: int
) -> list[Array]:
    """The run's own frames, spread over its clips and conditions, since decoding depends on
    them.
    """
    ends = np.cumsum([len(clip) for clip in clips])
    chosen = np.linspace(0, len(clips) - 1, _CLIPS).round().astype(int)
    frame_ids = [
        ends[n] - 1 - int(place)
        for n in chosen
        for place in np.linspace(0, len(clips[n]) - 1, _FRAMES // _CLIPS)
    ]
    stills = [
        Still(int(frame_id), variants[n * len(variants) // _FRAMES])
        for n, frame_id in enumerate(frame_ids)
    ]
    return [
        image
        for part in worker_pool(workers).map(ClipStills.images, by_clip(clips, stills, seed))
        for image in part
    ]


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
    baseline: Mapping[str, Network] = {},
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The samples, and the cause for each network that failed. `baseline` is by their names."""
    rounds, broken = [pd.DataFrame(columns=list(LATENCY_TYPES))], dict[str, str]()
    enough = time.monotonic() + _SECONDS_PER_NETWORK * (len(networks) + len(baseline))
    for number in range(_MOST_ROUNDS):
        if number >= _LEAST_ROUNDS and time.monotonic() > enough:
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
                    rounds.append(
                        samples.assign(network=network.name, round=number, sample=samples.index)
                    )
            except NetworkError as error:
                broken[network.name] = str(error)
    progress("Latency", _MOST_ROUNDS, _MOST_ROUNDS)
    return pd.concat(rounds, ignore_index=True).astype(LATENCY_TYPES), broken


class MeasuredLatency(NamedTuple):
    samples: pd.DataFrame
    broken: dict[str, str]
    timing: dict[str, Any]  # for the manifest
    notes: list[str]


def measure_latency(
    plan: Plan, progress: Progress, baseline: Mapping[str, tuple[NetworkRecord, Network]] = {}
) -> MeasuredLatency:
    """On the job's device, or else here. `baseline` has the counterpart of each network."""
    job, networks, notes = plan.job, plan.networks, list[str]()
    images = sample_images(plan.clips, plan.all_variants, job.seed, plan.workers)
    host = Host(plan.workers, job.hang_seconds)
    old = {name: network for name, (_, network) in baseline.items()}
    if job.device is None:
        samples, broken = latency_pass(networks, images, host, progress, old)
        timing = host.describe()
    else:
        with closing(Robot(job.device, job.keys, job.hang_seconds)) as robot:
            checked = {
                one.name: agreement(
                    host.answers(one, images),
                    robot.answers(one, images),
                    failure_meaning(one, plan.scoring).confidence,
                )
                for one in networks
            }
            samples, broken = latency_pass(networks, images, robot, progress, old)
            timing = robot.describe()
        timing["agreement"] = {name: found._asdict() for name, found in checked.items()}
        notes += filter(None, (found.note(name) for name, found in checked.items()))
    counts = list(dict.fromkeys(job.threads))
    timing["threads"] = counts[0] if len(counts) == 1 else counts
    incomplete = set(samples.loc[samples["baseline_ms"].isna(), "network"])
    timing["baseline"] = {
        name: record.identity for name, (record, _) in baseline.items() if name not in incomplete
    }
    return MeasuredLatency(samples, broken, timing, notes)

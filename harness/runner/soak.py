"""A sustained run, in which a robot has time to heat up and slow down."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.core.boxes import Array
from harness.core.errors import NetworkError
from harness.core.machine import flags_over
from harness.core.progress import Progress
from harness.inference.timing import COLUMNS
from harness.networks.network import Network
from harness.store.manifest import SoakRecord

if TYPE_CHECKING:
    from harness.runner.latency import Device

_INTERVALS = 40
_TOTAL = COLUMNS.index("total")


def soak(
    networks: Sequence[Network],
    images: Sequence[Array],
    device: "Device",
    minutes: float,
    progress: Progress,
) -> tuple[list[SoakRecord], dict[str, str]]:
    """The networks take turns without a pause. Also gives the cause for each one that failed."""
    records: list[SoakRecord] = []
    broken: dict[str, str] = {}
    start, elapsed = time.monotonic(), 0.0
    milliseconds: dict[str, list[float]] = defaultdict(list)
    flags, interval = [device.health()["throttled"]], 1
    while elapsed < minutes and len(broken) < len(networks):
        for network in (one for one in networks if one.name not in broken):
            try:
                samples = device.time_round(network, images)
                milliseconds[network.name] += [sample[_TOTAL] for sample in samples]
            except NetworkError as error:
                broken[network.name] = f"{error}, {elapsed:.1f} minutes into the soak"
        health, elapsed = device.health(), (time.monotonic() - start) / 60
        flags.append(health["throttled"])
        finished = min(int(elapsed / minutes * _INTERVALS), _INTERVALS)
        if finished < interval:
            continue
        shared: dict[str, Any] = health | {
            "minutes": round(elapsed, 4),
            "throttled": flags_over(flags),
        }
        for name, times in milliseconds.items():
            p50, p90 = np.quantile(times, (0.5, 0.9)).tolist()
            records.append(SoakRecord(network=name, p50_ms=p50, p90_ms=p90, **shared))
        progress("Soak", finished, _INTERVALS)
        milliseconds, flags, interval = defaultdict(list), flags[-1:], finished + 1
    return records, broken

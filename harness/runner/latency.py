"""The latency pass: one network at a time, in interleaved rounds, with nothing else running."""

import time
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.core.frames import Clip
from harness.core.progress import Progress
from harness.core.workers import worker_pool
from harness.networks.network import Network
from harness.runner.assemble import LATENCY_TYPES
from harness.runner.stills import ClipStills, Still, by_clip

_CLIPS = 4
_FRAMES = 16
_LEAST_ROUNDS, _MOST_ROUNDS = 5, 15
_SECONDS_PER_NETWORK = 2.0


class NetworkError(InputError):
    """One network failed. The device can still time the others."""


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


def latency_pass(
    networks: Sequence[Network], images: Sequence[Array], device: Device, progress: Progress
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The samples, and the cause for each network that failed."""
    rows = []
    broken: dict[str, str] = {}
    enough = time.monotonic() + _SECONDS_PER_NETWORK * len(networks)
    for number in range(_MOST_ROUNDS):
        if number >= _LEAST_ROUNDS and time.monotonic() > enough:
            break
        progress("Latency", number, _MOST_ROUNDS)
        # Each round starts with another network, so that none always follows the same one.
        for turn in range(len(networks)):
            network = networks[(number + turn) % len(networks)]
            try:
                samples = [] if network.name in broken else device.time_round(network, images)
            except NetworkError as error:
                samples, broken[network.name] = [], str(error)
            rows += [(network.name, number, sample, *times) for sample, times in enumerate(samples)]
    progress("Latency", _MOST_ROUNDS, _MOST_ROUNDS)
    return pd.DataFrame(rows, columns=list(LATENCY_TYPES)).astype(LATENCY_TYPES), broken

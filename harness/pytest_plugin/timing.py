"""Times a network through pytest-benchmark, and keeps the samples for requirements."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from harness.core.boxes import Array
from harness.networks.network import Network

_ROUNDS = 5


def time_network(network: Network, images: Sequence[Array], benchmark: Any | None) -> pd.DataFrame:
    """A row for each frame timed. pytest-benchmark sees the same calls."""
    monitor, wanted = network.open(), _ROUNDS * len(images)
    milliseconds: list[float] = []

    def read_next() -> None:
        image = images[len(milliseconds) % len(images)]
        start = perf_counter()
        monitor.read(image)
        milliseconds.append(1000 * (perf_counter() - start))

    with threadpool_limits(1):
        for image in images[:3]:
            monitor.read(image)
        if benchmark is not None:
            benchmark.pedantic(read_next, rounds=wanted)
        # With --benchmark-disable it makes one call, which is too few for a requirement.
        while len(milliseconds) < wanted:
            read_next()
    return pd.DataFrame(
        {"round": [n // len(images) for n in range(wanted)], "total_ms": milliseconds[:wanted]}
    )

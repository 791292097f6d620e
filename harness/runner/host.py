"""Times networks on this machine, in a worker, while every other process of the run waits."""

from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import Any

from harness import machine
from harness.alert.timing import time_round
from harness.boxes import Array
from harness.errors import InputError
from harness.networks.network import Network
from harness.runner.guard import monitor_for, watchdog
from harness.workers import worker_pool


@dataclass(frozen=True)
class Host:
    workers: int
    threads: int = 1
    hang_seconds: float = 120

    def _time_here(self, network: Network, images: Sequence[Array]) -> list[tuple[float, ...]]:
        with watchdog(2 * self.hang_seconds):
            return time_round(monitor_for(network, self.threads), images)

    def time_round(self, network: Network, images: Sequence[Array]) -> list[tuple[float, ...]]:
        try:
            return worker_pool(self.workers).submit(self._time_here, network, images).result()
        except BrokenExecutor as error:
            raise InputError(
                f"{network.name} crashed or hung while it was timed. "
                "Repeat the command, or add --no-latency."
            ) from error

    def describe(self) -> dict[str, Any]:
        return {"device": "host", "threads": self.threads} | machine.describe() | machine.health()

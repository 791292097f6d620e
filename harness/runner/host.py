"""Times networks on this machine, in a worker, while every other process of the run waits."""

from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, replace
from typing import Any

from threadpoolctl import threadpool_info

from harness.core import machine
from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.core.workers import Done, worker_pool
from harness.inference.runtimes import runtime_name
from harness.inference.timing import time_round
from harness.networks.network import Network
from harness.runner.agreement import Answer
from harness.runner.guard import cause, monitor_for, watchdog


class NetworkError(InputError):
    """One network failed. The device can still time the others."""


@dataclass(frozen=True)
class Host:
    workers: int
    hang_seconds: float = 120

    def _time_here(self, network: Network, images: Sequence[Array]) -> list[tuple[float, ...]]:
        with watchdog(2 * self.hang_seconds):
            return time_round(monitor_for(network, network.threads), images)

    def _answer_here(self, network: Network, images: Sequence[Array]) -> list[Answer]:
        with watchdog(2 * self.hang_seconds):
            readings = map(monitor_for(network).read, images)
            return [Answer(replace(one.detections, features=()), one.alert) for one in readings]

    def time_round(self, network: Network, images: Sequence[Array]) -> list[tuple[float, ...]]:
        return self._in_worker(self._time_here, network, images)

    def answers(self, network: Network, images: Sequence[Array]) -> list[Answer]:
        return self._in_worker(self._answer_here, network, images)

    def _in_worker(
        self,
        work: Callable[[Network, Sequence[Array]], Done],
        network: Network,
        images: Sequence[Array],
    ) -> Done:
        try:
            return worker_pool(self.workers).submit(work, network, images).result()
        except BrokenExecutor as error:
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

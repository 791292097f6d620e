"""Has a cluster's workers do units. The cache stays on this machine."""

import operator
import pickle
import pkgutil
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from harness.core.errors import InputError
from harness.core.workers import cause, worker_pool
from harness.runner.dask import environment
from harness.runner.dask.payloads import Payload, pack, pack_networks
from harness.runner.dask.worker import Reply, relay
from harness.runner.units import Unit, UnitResult, without_models

_LOOK_SECONDS = 0.5
_MOST_IN_FLIGHT = 1024


class ClusterError(InputError):
    """The cluster failed, and not the job."""


class Cluster:
    def __init__(self, client: Any, local_workers: int, renders: bool, patience: float) -> None:
        """`patience` is how many seconds the cluster may be without a worker."""
        self._client, self._address = client, client.scheduler.address
        self._local_workers, self._renders, self._patience = local_workers, renders, patience
        self._run = uuid.uuid4().hex
        self._stopped = threading.Event()
        self._senders = ThreadPoolExecutor(_MOST_IN_FLIGHT)
        self._threads: dict[str, int] = {}
        self._counted = self._last_had_workers = time.monotonic()
        self.hardware: environment.Facts = {}

        own = worker_pool(local_workers).submit(environment.hardware, renders)
        with self._talking():
            self._threads = client.nthreads()
            while not self._threads:
                time.sleep(_LOOK_SECONDS)
                self._count_workers()
        for greeting in [self._send(worker=worker) for worker in self._threads]:
            try:
                self.hardware = self._reply(greeting).hardware
            except BrokenExecutor as error:
                raise self._error("a worker crashed as it started. See its log.") from error
        self.other_hardware = environment.difference(self.hardware, own.result())

    @property
    def slots(self) -> int:
        return max(1, sum(self._threads.values()))

    def _error(self, problem: str) -> ClusterError:
        return ClusterError(f"--scheduler {self._address}: {problem}")

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (ImportError, AttributeError) as error:
            raise self._error(
                f"a worker lacks this eyechart ({cause(error)}). Install it there."
            ) from error
        except Exception as error:  # Dask has a type for each way of losing a connection or worker
            raise self._error(
                f"the work was lost ({cause(error):.300}). See the cluster's logs."
            ) from error

    def _count_workers(self) -> None:
        if (now := time.monotonic()) < self._counted + _LOOK_SECONDS:
            return
        self._counted = now
        self._threads = self._client.nthreads()
        if self._threads:
            self._last_had_workers = now
        elif now > self._last_had_workers + self._patience:
            raise self._error(
                f"no worker for {self._patience:g} s. Start some: dask worker {self._address}"
            )

    def _send(self, *payload: bytes, worker: str | None = None) -> Any:
        # By name and in plain types, so that the scheduler itself needs no eyechart.
        function = (pkgutil.resolve_name, f"{relay.__module__}:{relay.__name__}")
        task = (operator.call, function, self._run, environment.software(), self._renders, *payload)
        key = f"eyechart-{uuid.uuid4().hex}"
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        with self._talking():
            return self._client.get({key: task}, key, sync=False, **place)

    def _awaited(self, sent: Any) -> bytes:
        while not self._stopped.is_set():
            try:
                sent.exception(timeout=_LOOK_SECONDS)
            except TimeoutError:
                self._count_workers()
            else:
                self._last_had_workers = time.monotonic()
                return bytes(sent.result())
        raise self._error("stopped.")

    def _reply(self, sent: Any) -> Reply:
        """Every reply is checked, since a worker may join at any time."""
        with self._talking():
            reply: Reply | Exception = pickle.loads(self._awaited(sent))
        if isinstance(reply, Exception):
            raise reply
        if differing := environment.difference(
            reply.libraries, environment.library_versions(reply.modules)
        ):
            raise self._error(f"on a worker, {differing}. Install this machine's versions there.")
        if differing := environment.difference(reply.hardware, self.hardware):
            raise self._error(
                f"its workers would give different answers: one's {differing}. "
                "Use workers of one kind."
            )
        return reply

    def _do(self, unit: Unit, local: Executor) -> UnitResult:
        packed = local.submit(pack, without_models(unit), self.other_hardware).result()
        if not isinstance(packed, Payload):
            return packed
        clip_key, content = packed
        answer = self._reply(self._send(content, b"")).answer
        if answer is None:
            networks = local.submit(pack_networks, unit.networks).result()
            answer = self._reply(self._send(content, networks)).answer
        assert answer is not None
        result, fresh = answer
        if unit.cache and fresh:
            unit.cache.put(clip_key, fresh)
        return replace(result, clip_key=clip_key)

    def submit(self, unit: Unit) -> Future[UnitResult]:
        return self._senders.submit(self._do, unit, worker_pool(self._local_workers))

    def close(self) -> None:
        self._stopped.set()
        self._senders.shutdown(wait=False, cancel_futures=True)

"""Worker processes. They start clean, so a user's script needs no `__main__` guard."""

import faulthandler
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, TypeVar, cast

import loky

from harness.core.errors import InputError

Item = TypeVar("Item")
Done = TypeVar("Done")

# Each worker has one core: libraries that start threads of their own only get in each other's way.
_ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "LP_NUM_THREADS": "0",
}
# glibc would hand each frame's memory back to the system, and fault it in again for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
# Where psutil is installed, loky takes the networks that a worker opens for a leak, and ends it.
_NO_RECYCLING = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
_IDLE_SECONDS = 60
_pools: dict[int, Any] = {}  # the one that is running, by its size
_started_in: list[str] = []


def all_cores() -> int:
    return int(loky.cpu_count())


@cache
def _lifeline() -> tuple[Connection, Connection]:
    """Nothing is sent on it. The system closes it when this process ends, however it ends."""
    return Pipe(duplex=False)


def _end_with(lifeline: Connection) -> None:
    try:
        lifeline.poll(None)
    finally:
        os._exit(1)


def _start_worker(lifeline: Connection) -> None:
    # Ctrl-C reaches every process of the group; the main one alone answers it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()


def _settings() -> dict[str, Any]:
    chosen_gl = {name: os.environ[name] for name in ("MUJOCO_GL",) if name in os.environ}
    return {
        "timeout": _IDLE_SECONDS,
        "env": _ONE_THREAD | _KEEP_MEMORY | _NO_RECYCLING | chosen_gl,
        "initializer": _start_worker,
        "initargs": _lifeline()[:1],
    }


def stop_workers() -> None:
    """Ends work in progress at once. The next `worker_pool` starts afresh."""
    while _pools:
        _pools.popitem()[1].shutdown(wait=True, kill_workers=True)


def worker_pool(workers: int | None = None) -> Executor:
    """The process's shared pool, which outlives a run so that the next one starts warm."""
    size = workers or all_cores()
    # A worker keeps the folder that it started in, where relative paths mean other files.
    if _started_in != [os.getcwd()]:
        stop_workers()
        _started_in[:] = [os.getcwd()]
    pool = loky.get_reusable_executor(size, **_settings())
    _pools.clear()
    _pools[size] = pool
    return cast(Executor, pool)


def _load(module: str) -> None:
    import_module(module)


def start_workers(workers: int | None, module: str) -> None:
    """They load `module` and its libraries while this process loads its own."""
    for _ in range(workers or all_cores()):
        worker_pool(workers).submit(_load, module)


@contextmanager
def supervised(runs_user_code: bool) -> Iterator[None]:
    """Leaves no work running after an error.

    A user's code can keep anything in its process, so it gets workers that end with its job.
    """
    if runs_user_code:
        stop_workers()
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
    if runs_user_code:
        stop_workers()


class Crashed(Exception):
    """Native code ended its worker, or hung."""


@cache
def _nowhere() -> int:
    return os.open(os.devnull, os.O_WRONLY)


@contextmanager
def watchdog(seconds: float) -> Iterator[None]:
    """Ends this worker if the block takes longer, even while native code holds the interpreter."""
    faulthandler.dump_traceback_later(seconds, exit=True, file=_nowhere())
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def _watched(seconds: float, work: Callable[[], Done]) -> Done:
    with watchdog(seconds):
        return work()


def isolated(work: Callable[[], Done], seconds: float) -> Done:
    """Does one small job in a worker, which the job may crash."""
    # Twice, so that a worker which died of something else is not held against the job.
    for _ in range(2):
        try:
            return worker_pool(next(iter(_pools), 1)).submit(_watched, seconds, work).result()
        except BrokenExecutor:
            continue
        except KeyboardInterrupt:
            stop_workers()
            raise
    raise Crashed(f"crashed its runtime, or gave no answer in {seconds:g} s")


def cause(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip()


def lone_worker() -> Any:
    """An executor of one process, which takes no other's work with it when it dies."""
    return loky.ProcessPoolExecutor(1, **_settings())


def streamed(
    work: Callable[[Item], Done], items: Iterable[Item], workers: int | None = None
) -> Iterator[Done]:
    """Like `map` in the workers, but only a few results ever wait in memory."""
    pending: deque[Future[Done]] = deque()
    for item in items:
        pending.append(worker_pool(workers).submit(work, item))
        if len(pending) > 2 * (workers or all_cores()):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()

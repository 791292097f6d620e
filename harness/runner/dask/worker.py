"""The end that runs in a Dask worker.

Each of its threads hands the work to a process of its own, so a network that crashes or hangs
costs Dask nothing.
"""

import multiprocessing
import pickle
import platform
import threading
from concurrent.futures import BrokenExecutor
from functools import lru_cache
from typing import NamedTuple

from harness.core.errors import InputError
from harness.core.workers import cause, lone_worker
from harness.runner.dask import environment
from harness.runner.dask.payloads import run_payload
from harness.runner.units import UnitResult
from sim_bridge.errors import SimulatorError

_RUNS_AT_ONCE = 2
_thread = threading.local()
# A library that is loaded later is loaded for the work: a runtime, or one that a user's code needs.
_LOADED_AT_START = environment.loaded_modules()


class Reply(NamedTuple):
    hardware: environment.Facts
    libraries: environment.Facts
    modules: set[str]
    answer: tuple[UnitResult, dict[str, bytes]] | None


def _attend(software: environment.Facts, renders: bool, *payload: bytes) -> Reply:
    if differing := environment.difference(environment.software(), software):
        raise InputError(
            f"{differing}. Install this machine's eyechart and library versions there."
        )
    hardware = environment.hardware(renders)
    try:
        answer = run_payload(*payload) if payload else None
    except ImportError as error:
        raise InputError(f"{error}. Install it there.") from error
    modules = environment.loaded_modules() - _LOADED_AT_START
    return Reply(hardware, environment.library_versions(modules), modules, answer)


def relay(run: str, software: environment.Facts, renders: bool, *payload: bytes) -> bytes:
    """A pickled `Reply` or error. Without a parcel, it only says what this worker is."""
    if not hasattr(_thread, "child_for"):
        # Dask marks its workers as daemons, which may start no process. Ours ends with its parent.
        multiprocessing.current_process().daemon = False
        _thread.child_for = lru_cache(_RUNS_AT_ONCE)(lambda run: lone_worker())
    try:
        reply = _thread.child_for(run).submit(_attend, software, renders, *payload).result()
    except BrokenExecutor:
        _thread.child_for.cache_clear()
        reply = BrokenExecutor()
    except Exception as error:  # whatever it was, the user is told where it happened
        said = error if isinstance(error, InputError | SimulatorError) else cause(error)
        reply = InputError(f"on the worker at {platform.node()}: {said}")
    return pickle.dumps(reply)

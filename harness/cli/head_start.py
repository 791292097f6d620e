"""Saves a command the time that Python would spend before and after its work."""

import atexit
import gc
from importlib import import_module

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def collect_seldom() -> None:
    """Modules and labels are many objects and no garbage, and at exit nothing needs collecting."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _get_ready() -> None:
    import_module("harness.runner.units")


def start_workers(workers: int | None) -> None:
    """They load their libraries while this process loads its own."""
    from harness.core.workers import all_cores, worker_pool

    for _ in range(workers or all_cores()):
        worker_pool(workers).submit(_get_ready)

"""Runs networks inside a worker, which ends itself rather than hang."""

import faulthandler
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from harness.inference.monitor import Monitor
from harness.networks.network import Network
from harness.runner.keys import network_key

_MOST_OPEN = 16
_open: dict[tuple[str, int], Monitor] = {}


@cache
def _nowhere() -> int:
    return os.open(os.devnull, os.O_WRONLY)


@contextmanager
def watchdog(seconds: float) -> Iterator[None]:
    """Works even while native code holds the interpreter."""
    faulthandler.dump_traceback_later(seconds, exit=True, file=_nowhere())
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def monitor_for(network: Network, threads: int = 1) -> Monitor:
    key = (network_key(network), threads)
    if key not in _open:
        if len(_open) >= _MOST_OPEN:
            del _open[next(iter(_open))]
        _open[key] = network.open(threads)
    return _open[key]


def cause(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip()

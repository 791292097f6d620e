"""Times monitors, on the host or on a robot."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.inference.monitor import STAGES, Monitor

# `reference` is a fixed job just after the frame, and `waiting` is the part of `total` that went to
# other programs.
COLUMNS = (*STAGES, "total", "reference", "waiting")
_WARM_UP_FRAMES = 2
_SCHEDULER_STATISTICS = Path("/proc/thread-self/schedstat")


@cache
def _reference() -> Callable[[], object]:
    """A fixed job of filters and matrix products, which slows when the machine does."""
    rng = np.random.default_rng(0)
    image, weights = rng.random((120, 160, 4), np.float32), rng.random((128, 128), np.float32)
    kernel = weights[:3, :3].copy()
    filtered = np.empty_like(image)
    product = np.empty((600, 128), np.float32)
    return lambda: np.matmul(
        cv2.filter2D(image, -1, kernel, filtered).reshape(600, 128), weights, out=product
    )


@contextmanager
def _waiting_clock() -> Iterator[Callable[[], float]]:
    """Seconds that this thread has spent waiting while other programs had the processor."""
    if not _SCHEDULER_STATISTICS.exists():  # only Linux says
        yield lambda: 0.0
        return
    with _SCHEDULER_STATISTICS.open("rb", buffering=0) as file:
        yield lambda: int(os.pread(file.fileno(), 64, 0).split()[1]) / 1e9


def time_round(monitor: Monitor, images: Sequence[Array]) -> list[tuple[float, ...]]:
    """For each image, the milliseconds of each of `COLUMNS`."""
    reference, samples = _reference(), []
    with _waiting_clock() as waiting:
        for image in [*images[:_WARM_UP_FRAMES], *images]:
            # The wait is read inside the timed span, so that it can never exceed it.
            start, waited = perf_counter(), waiting()
            reading = monitor.read(image)
            waited, answered = waiting() - waited, perf_counter()
            reference()
            seconds = (*reading.seconds, answered - start, perf_counter() - answered, waited)
            samples.append(tuple(1000 * one for one in seconds))
    return samples[-len(images) :]

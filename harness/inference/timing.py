"""Times monitors, on the host or on a robot."""

from collections.abc import Callable, Sequence
from functools import cache
from time import perf_counter

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.inference.monitor import Monitor

_WARM_UP_FRAMES = 2


@cache
def _reference() -> Callable[[], object]:
    """A fixed job of filters and matrix products, which slows when the machine does."""
    rng = np.random.default_rng(0)
    image, weights = rng.random((120, 160, 4), np.float32), rng.random((128, 128), np.float32)
    kernel, filtered, product = (
        weights[:3, :3].copy(),
        np.empty_like(image),
        np.empty((600, 128), np.float32),
    )
    return lambda: np.matmul(
        cv2.filter2D(image, -1, kernel, filtered).reshape(600, 128), weights, out=product
    )


def time_round(monitor: Monitor, images: Sequence[Array]) -> list[tuple[float, ...]]:
    """For each image, milliseconds in each stage, in all, and for the reference job just after."""
    reference = _reference()
    samples = []
    for image in [*images[:_WARM_UP_FRAMES], *images]:
        start = perf_counter()
        reading = monitor.read(image)
        answered = perf_counter()
        reference()
        samples.append(
            tuple(
                1000 * seconds
                for seconds in (*reading.seconds, answered - start, perf_counter() - answered)
            )
        )
    return samples[-len(images) :]

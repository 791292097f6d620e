"""Runs somebody else's model for the first time in a worker, since it may crash its runtime."""

from concurrent.futures import BrokenExecutor

import numpy as np

from harness.core.workers import any_pool, stop_workers
from harness.inference.detections import Tensor
from harness.inference.runtimes import runtime_for

_SECONDS = 120


class Crashed(Exception):
    pass


def _invoke(file: str, model: bytes, names: tuple[str, ...], size: tuple[int, int]) -> list[Tensor]:
    session = runtime_for(file).open(model, 1, names)
    return session.invoke(np.zeros((size[1], size[0], 3), session.input.values.dtype))


def trial_outputs(
    file: str, model: bytes, names: tuple[str, ...], size: tuple[int, int]
) -> list[Tensor]:
    # Twice, so that a worker which died of something else is not held against the model.
    for _ in range(2):
        try:
            return any_pool().submit(_invoke, file, model, names, size).result(_SECONDS)
        except BrokenExecutor:
            continue
        except TimeoutError as error:
            stop_workers()
            raise Crashed(f"gave no answer in {_SECONDS} s") from error
        except KeyboardInterrupt:
            stop_workers()
            raise
    raise Crashed("crashed its runtime")

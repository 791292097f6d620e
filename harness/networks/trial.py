"""Runs somebody else's model for the first time in a worker, since it may crash its runtime."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from typing import Any

import numpy as np

from harness.core.workers import Done, any_pool, stop_workers
from harness.inference.card import Card
from harness.inference.detections import Tensor
from harness.inference.model import ModelDetector
from harness.inference.runtime import open_runtime

_SECONDS = 120


class Crashed(Exception):
    pass


def _in_worker(work: Callable[..., Done], *arguments: Any) -> Done:
    # Twice, so that a worker which died of something else is not held against the model.
    for _ in range(2):
        try:
            return any_pool().submit(work, *arguments).result(_SECONDS)
        except BrokenExecutor:
            continue
        except TimeoutError as error:
            stop_workers()
            raise Crashed(f"gave no answer in {_SECONDS} s") from error
        except KeyboardInterrupt:
            stop_workers()
            raise
    raise Crashed("crashed its runtime")


def _invoke(name: str, model: bytes, size: tuple[int, int]) -> list[Tensor]:
    runtime = open_runtime(name, model)
    return runtime.invoke(np.zeros((size[1], size[0], 3), runtime.input.values.dtype))


def _detect(card: Card, model: bytes) -> None:
    spec = card.preprocessing
    ModelDetector(card, model).detect(np.zeros((spec.height, spec.width, 3), np.uint8))


def trial_outputs(name: str, model: bytes, size: tuple[int, int]) -> list[Tensor]:
    return _in_worker(_invoke, name, model, size)


def try_card(card: Card, model: bytes) -> None:
    _in_worker(_detect, card, model)

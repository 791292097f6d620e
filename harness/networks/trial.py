"""Runs somebody else's model for the first time in a worker, since it may crash its runtime."""

from functools import partial

import numpy as np

from harness.core.workers import Crashed as Crashed
from harness.core.workers import isolated
from harness.inference.detections import Tensor
from harness.inference.runtimes import runtime_for

_SECONDS = 120


def _invoke(file: str, model: bytes, names: tuple[str, ...], size: tuple[int, int]) -> list[Tensor]:
    session = runtime_for(file).open(model, 1, names)
    return session.invoke(np.zeros((size[1], size[0], 3), session.input.values.dtype))


def trial_outputs(
    file: str, model: bytes, names: tuple[str, ...], size: tuple[int, int]
) -> list[Tensor]:
    return isolated(partial(_invoke, file, model, names, size), _SECONDS)

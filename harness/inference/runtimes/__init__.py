"""The libraries that execute a model. To add one, add a file here that defines `RUNTIME`."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, Protocol

from harness.core.boxes import Array
from harness.inference import records_in
from harness.inference.detections import Tensor


class Session(Protocol):
    """A model that is open in its runtime."""

    input: Tensor  # an empty tensor with the input's type and quantization

    def invoke(self, image: Array) -> list[Tensor]:
        """Takes (rows, columns, 3). Outputs come without their batch axis."""


class Runtime(NamedTuple):
    suffix: str  # of the model files that it runs
    version: Callable[[], str]  # the library's name and version
    open: Callable[[bytes, int, Sequence[str]], Session]  # model, threads, the outputs' names


@cache
def runtimes() -> dict[str, Runtime]:
    return records_in(__name__, "RUNTIME")


def runtime_for(file: str) -> Runtime:
    """TFLite files go by many names, such as Edge Impulse's `.lite`."""
    fitting = (one for one in runtimes().values() if file.lower().endswith(one.suffix))
    return next(fitting, runtimes()["litert"])


@cache
def runtime_name(file: str = "") -> str:
    return runtime_for(file).version()

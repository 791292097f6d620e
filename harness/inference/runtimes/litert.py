"""LiteRT, for TFLite files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from harness.core.boxes import Array, Tensor
from harness.inference.runtimes import Runtime


def _package() -> str:
    # LiteRT has no build for 32-bit Pis, which use its predecessor.
    return "ai_edge_litert" if find_spec("ai_edge_litert") else "tflite_runtime"


def _version() -> str:
    return f"{_package().replace('_', '-')} {import_module(_package()).__version__}"


@contextmanager
def _without_banner() -> Iterator[None]:
    """The runtime announces its delegate on stderr, and has no setting against it."""
    stderr = os.dup(2)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


class TfliteRuntime:
    def __init__(self, model: bytes, threads: int = 1, names: Sequence[str] = ()) -> None:
        module = import_module(f"{_package()}.interpreter")
        with _without_banner():
            self._interpreter = module.Interpreter(model_content=model, num_threads=threads)
            self._interpreter.allocate_tensors()
        details = self._interpreter.get_input_details()[0]
        self.channels_first = details["shape_signature"][-1] not in (1, 3)
        self._input_index, self._shape = details["index"], tuple(details["shape"][1:])
        scale, zero_point = details["quantization"]
        self.input = Tensor(np.empty(0, details["dtype"]), scale or 1.0, zero_point)
        self._outputs = [
            (output["index"], output["quantization"][0] or 1.0, output["quantization"][1])
            for output in self._interpreter.get_output_details()
        ]

    def invoke(self, image: Array) -> list[Tensor]:
        layout = image.transpose(2, 0, 1) if self.channels_first else image
        if layout.shape != self._shape:  # a model whose sides are free
            self._interpreter.resize_tensor_input(
                self._input_index, (1, *layout.shape), strict=True
            )
            with _without_banner():
                self._interpreter.allocate_tensors()
            self._shape = layout.shape
        self._interpreter.set_tensor(self._input_index, layout[None])
        self._interpreter.invoke()
        read = self._interpreter.get_tensor
        return [Tensor(read(index)[0], scale, zero) for index, scale, zero in self._outputs]


RUNTIME = Runtime(
    suffix=".tflite",
    version=_version,
    open=TfliteRuntime,
    package="ai-edge-litert (on a 32-bit Pi, tflite-runtime)",
)

"""ONNX Runtime, the default for ONNX files."""

from collections.abc import Sequence
from importlib.metadata import version

import numpy as np

from harness.core.boxes import Array, Tensor
from harness.inference.runtimes import Runtime

_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}
_ONLY_FATAL_MESSAGES = 4  # its errors come as exceptions too


def _dtype(name: str) -> str:
    return _TYPES.get(name, name.removeprefix("tensor(").removesuffix(")"))


class OnnxRuntime:
    def __init__(self, model: bytes, threads: int = 1, names: Sequence[str] = ()) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, _ONLY_FATAL_MESSAGES
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no base class of their own
            raise RuntimeError(str(error)) from error
        image, *others = sorted(self._session.get_inputs(), key=lambda one: -len(one.shape))
        self._image_name, self.channels_first = image.name, image.shape[1] in (1, 3)
        # The DETR family scales its boxes to a width and height that it takes as a second input.
        self._size_types = {one.name: _dtype(one.type) for one in others}
        self.input = Tensor(np.empty(0, _dtype(image.type)))

    def invoke(self, image: Array) -> list[Tensor]:
        size = image.shape[1::-1]
        inputs = {name: np.array([size], dtype) for name, dtype in self._size_types.items()}
        layout = image.transpose(2, 0, 1) if self.channels_first else image
        inputs[self._image_name] = np.ascontiguousarray(layout)[None]
        try:
            outputs = self._session.run(None, inputs)
        except Exception as error:
            raise RuntimeError(str(error)) from error
        return [Tensor(output[0] if output.shape[:1] == (1,) else output) for output in outputs]


RUNTIME = Runtime(
    suffix=".onnx",
    version=lambda: f"onnxruntime {version('onnxruntime')}",
    open=OnnxRuntime,
    package="onnxruntime",
)

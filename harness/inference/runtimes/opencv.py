"""OpenCV DNN, the thesis's runtime, for ONNX files."""

from collections.abc import Sequence

import cv2
import numpy as np

from harness.core.boxes import Array, Tensor
from harness.inference.runtimes import Runtime


class OpenCvRuntime:
    channels_first = True

    def __init__(self, model: bytes, threads: int, names: Sequence[str]) -> None:
        # OpenCV's own list of outputs is in another order from one version to the next.
        if not names:
            raise ValueError("OpenCV DNN needs the card's `output_names`")
        self._outputs = list(names)
        self._net = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
        self._threads = threads
        self.input = Tensor(np.empty(0, np.float32))

    def invoke(self, image: Array) -> list[Tensor]:
        # The count belongs to the process. It is not put back, since that ends the threads and
        # would add their start to every frame's latency.
        if cv2.getNumThreads() != self._threads:
            cv2.setNumThreads(self._threads)
        self._net.setInput(np.ascontiguousarray(image.transpose(2, 0, 1))[None])
        return [Tensor(output[0]) for output in self._net.forward(self._outputs)]


RUNTIME = Runtime(
    suffix=".onnx",
    version=lambda: f"opencv-dnn {cv2.__version__}",
    open=OpenCvRuntime,
    package="opencv-python-headless",
    is_default=False,
)

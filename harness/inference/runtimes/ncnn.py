"""NCNN, for a graph in a .param file with its weights in a .bin file."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness.core.boxes import Array, Tensor
from harness.inference.runtimes import Runtime, model_as_files


class NcnnRuntime:
    channels_first = True

    def __init__(self, model: bytes, threads: int = 1, names: Sequence[str] = ()) -> None:
        import ncnn

        self._net, self._mat = ncnn.Net(), ncnn.Mat
        self._net.opt.use_vulkan_compute, self._net.opt.num_threads = False, threads
        # From memory, NCNN would read on past the end of weights that are cut short.
        with TemporaryDirectory() as folder:
            for name, content in model_as_files("model.param", model).items():
                Path(folder, name).write_bytes(content)
            if self._net.load_param(f"{folder}/model.param"):
                raise ValueError("NCNN cannot read its .param file")
            if self._net.load_model(f"{folder}/model.bin"):
                raise ValueError("its .bin file is cut short, or belongs to another model")
        self._input_name = self._net.input_names()[0]
        self._outputs = list(names or self._net.output_names())
        self.input = Tensor(np.empty(0, np.float32))

    def invoke(self, image: Array) -> list[Tensor]:
        planes, outputs = np.ascontiguousarray(image.transpose(2, 0, 1)), []
        with self._net.create_extractor() as extractor:
            # A copy, since layers may work in place.
            extractor.input(self._input_name, self._mat(planes).clone())
            for name in self._outputs:
                failed, output = extractor.extract(name)
                if failed or output.empty():
                    raise RuntimeError(f"NCNN could not compute its output {name}")
                outputs.append(Tensor(np.array(output)))
        return outputs


RUNTIME = Runtime(
    suffix=".param",
    version=lambda: f"ncnn {version('ncnn')}",
    open=NcnnRuntime,
    package="ncnn",
    weights_suffix=".bin",
)

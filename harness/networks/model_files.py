"""What each kind of model file can tell about itself, and about the size of its input."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from flatbuffers import flexbuffers

from harness.core.errors import InputError
from harness.core.yaml_file import YamlFile
from harness.inference.decoders import Embedded, Normalisation, decoders
from harness.inference.runtimes import model_paths, runtime_for
from harness.networks import metadata
from harness.networks.graph import Graph, with_options
from harness.networks.network import Network, Size

_POSTPROCESS = "TFLite_Detection_PostProcess"
_FLOAT = np.dtype(np.float32)
_NCNN_MAGIC = "7767517"


class Tapped(NamedTuple):
    """A model that has some of its layers among its outputs."""

    model: bytes
    indices: tuple[int, ...]  # of those layers
    output_names: tuple[str, ...] = ()


@dataclass
class ModelFile:
    path: Path
    content: bytes
    input_shapes: list[tuple[int, ...]]  # 0 where a side is free
    embedded: Embedded
    labels: str | None = None  # the text of its label file
    backbone: Sequence[str] = ()
    input_type: np.dtype[Any] = _FLOAT
    input_range: tuple[float, float] | None = None  # what a quantized input can hold
    normalisation: Normalisation | None = None  # as its metadata states it
    exported_size: tuple[int, int] | None = None  # for an input whose sides are free
    other_files: list[Path] = field(default_factory=list)  # that were read with it

    def __post_init__(self) -> None:
        if "imgsz" in self.embedded.exporter:
            height, width = self.embedded.exporter["imgsz"]
            self.exported_size = width, height

    def tapped(self, layers: Sequence[str], most_boxes: int | None) -> Tapped:
        return Tapped(self.content, (), tuple(self.embedded.output_names))


class TfliteFile(ModelFile):
    def __init__(self, path: Path, content: bytes) -> None:
        graph = self._graph = Graph(path, content)
        if graph.custom_operator("edgetpu-custom-op"):
            raise InputError(
                f"{path}: compiled for an Edge TPU, so it cannot run on a CPU. "
                "Give the file that it was compiled from."
            )
        shape = graph.shape(graph.inputs[0])
        channels_last = shape[3:] in ((1,), (3,))
        has_sides = channels_last and shape[1] > 1
        backbone = {
            graph.name(one) or str(one): one for one in graph.backbone_layers() if has_sides
        }
        self._layers, labels = graph.layers() | backbone, metadata.embedded_labels(graph)
        embedded = Embedded(
            output_names=list(map(graph.name, graph.outputs)),
            layers=list(self._layers),
            exporter=metadata.exporter_in(labels),
            exported_units="shares" if channels_last else "pixels",
            ssd_options=metadata.ssd_options(graph),
        )
        if operator := graph.custom_operator(_POSTPROCESS):
            # The operator's own outputs have a fixed order, whatever order the model lists them in.
            indices = map(graph.output_index, operator.outputs)
            named = zip(decoders()["postprocess"].outputs, indices, strict=True)
            embedded = replace(
                embedded,
                postprocess=flexbuffers.Loads(operator.table.CustomOptionsAsNumpy().tobytes()),
                postprocess_outputs={name: index for name, index in named if index is not None},
            )
        super().__init__(
            path,
            content,
            list(map(graph.declared_shape, graph.inputs)),
            embedded,
            labels,
            list(backbone),
            graph.dtype(graph.inputs[0]),
            graph.input_range(),
            metadata.normalisation(graph),
            (shape[2], shape[1]) if has_sides else None,
        )

    def tapped(self, layers: Sequence[str], most_boxes: int | None) -> Tapped:
        model, indices = self._graph.tapped([self._layers[name] for name in layers])
        if most_boxes and (operator := self._graph.custom_operator(_POSTPROCESS)):
            options = self.embedded.postprocess | {"max_detections": most_boxes}
            model = with_options(model, operator, flexbuffers.Dumps(options))
        return Tapped(model, indices)


def _detr_classes(graph: Any) -> int | None:
    """The DETR family ranks all its scores in one list, and divides their indices by this count."""
    from onnx.numpy_helper import to_array

    constants = {weight.name: weight for weight in graph.initializer}
    constants |= {
        one.output[0]: one.attribute[0].t for one in graph.node if one.op_type == "Constant"
    }
    outputs = {output.name for output in graph.output}
    ranked = [
        one.output[1] for one in graph.node if one.op_type == "TopK" and one.output[0] in outputs
    ]
    for node in graph.node:
        if (
            node.op_type in ("Div", "Mod")
            and node.input[0] in ranked
            and node.input[1] in constants
        ):
            return int(to_array(constants[node.input[1]]).item())
    return None


class OnnxFile(ModelFile):
    def __init__(self, path: Path, content: bytes) -> None:
        import onnx
        from google.protobuf.message import DecodeError

        try:
            model = onnx.load_from_string(content)
            notes = (entry for weight in model.graph.initializer for entry in weight.external_data)
            apart = {path.parent / entry.value for entry in notes if entry.key == "location"}
            if apart:  # weights in files of their own, as newer PyTorch writes them
                onnx.load_external_data_for_model(model, str(path.parent))
                content = model.SerializeToString()
            if not model.graph.input:
                raise DecodeError
        except DecodeError as error:
            raise ValueError("not an ONNX model, or one that is cut short") from error
        except onnx.checker.ValidationError as error:
            raise InputError(
                f"{path}: its weights are in {min(apart)}, which cannot be read. "
                "Copy that file beside it."
            ) from error
        weights = {weight.name for weight in model.graph.initializer}
        inputs = [one.type.tensor_type for one in model.graph.input if one.name not in weights]
        inputs.sort(key=lambda one: -len(one.shape.dim))
        shapes = [tuple(max(0, side.dim_value) for side in one.shape.dim) for one in inputs]
        exporter = metadata.exporter_of({one.key: one.value for one in model.metadata_props})
        embedded = Embedded(
            output_names=[output.name for output in model.graph.output],
            layers=[name for node in model.graph.node for name in node.output],
            exporter=exporter,
            classes=_detr_classes(model.graph),
            takes_size=[shape[1:] for shape in shapes[1:]] == [(2,)],
        )
        super().__init__(
            path,
            content,
            shapes[:1] if embedded.takes_size else shapes,
            embedded,
            str({"names": exporter["names"]}) if "names" in exporter else None,
            input_type=onnx.helper.tensor_dtype_to_np_dtype(inputs[0].elem_type),
            other_files=sorted(apart),
        )

    def tapped(self, layers: Sequence[str], most_boxes: int | None) -> Tapped:
        """Protobuf merges a second graph into the first, so the new nodes are only appended."""
        import onnx

        model, names = self.content, list(self.embedded.output_names)
        for layer in layers:
            names.append(f"{layer}/channels_last")
            node = onnx.helper.make_node("Transpose", [layer], names[-1:], perm=(0, 2, 3, 1))
            graph = onnx.GraphProto(node=[node], output=[onnx.ValueInfoProto(name=names[-1])])
            model += onnx.ModelProto(graph=graph).SerializeToString()
        return Tapped(model, tuple(range(len(names) - len(layers), len(names))), tuple(names))


class NcnnFile(ModelFile):
    """After two lines of heading, each line is a layer's type, name, counts, blobs and options."""

    def __init__(self, path: Path, content: bytes) -> None:
        lines = [line.split() for line in content.partition(b"\0")[0].decode().splitlines()]
        if lines[:1] != [[_NCNN_MAGIC]]:
            raise InputError(
                f"{path}: not the text of an NCNN .param file. Give the one that pnnx wrote."
            )
        shapes, unused = list[tuple[int, ...]](), dict[str, None]()
        for kind, _, ins, outs, *rest in filter(None, lines[2:]):
            inputs, outputs = rest[: int(ins)], rest[int(ins) : int(ins) + int(outs)]
            unused = {blob: None for blob in (*unused, *outputs) if blob not in inputs}
            if kind == "Input":
                options = dict(word.split("=") for word in rest[len(outputs) :])
                width, height, channels = (max(0, int(options.get(key, 0))) for key in "012")
                shapes.append((1, channels or 3, height, width))
        super().__init__(
            path, content, shapes, Embedded(list(unused)), other_files=model_paths(path)[1:]
        )
        if (beside := path.with_name("metadata.yaml")).is_file():
            self._add_metadata(YamlFile(beside))

    def _add_metadata(self, file: YamlFile) -> None:
        exporter = metadata.exporter_of(file.content if isinstance(file.content, dict) else {})
        self.embedded = replace(self.embedded, exporter=exporter)
        self.other_files.append(file.path)
        if "names" in exporter:
            self.labels = str({"names": file.as_written()["names"]})
        if "imgsz" in exporter:  # Ultralytics builds the grid for that size into the graph
            self.input_shapes = [(1, exporter.get("channels", 3), *exporter["imgsz"])]


def read_model_file(path: Path, content: bytes) -> ModelFile:
    readers = {".tflite": TfliteFile, ".onnx": OnnxFile, ".param": NcnnFile}
    return readers[runtime_for(path.name).suffix](path, content)


def with_every_layer(network: Network) -> Network | None:
    """Exposes all of a TFLite backbone. None where the network has no graph that can be tapped."""
    card = network.card
    if card is None or not card.features or runtime_for(card.model).suffix != ".tflite":
        return None
    graph = Graph(Path(card.model), network.model)
    model, indices = graph.tapped(graph.convolutions_up_to(graph.outputs[card.features[-1]]))
    return replace(Network.of_model(replace(card, features=indices), model), name=network.name)


class InputShape(NamedTuple):
    size: Size | None  # None where nothing shows it
    channels: int
    source: str | None = None  # of a size that had to be assumed


def input_shape(file: ModelFile, stated: Sequence[int | None]) -> InputShape:
    """`stated` is the width and height that the user gave, if any."""
    shapes = file.input_shapes
    shape = shapes[0] if len(shapes) == 1 and len(shapes[0]) == 4 else (0, 0, 0, 0)
    channels, height, width = shape[1:] if shape[3] not in (1, 3) else (shape[3], *shape[1:3])
    if shape[0] > 1 or channels not in (1, 3):
        raise InputError(
            f"{file.path}: its input is {', '.join(str(list(one)) for one in shapes)}. Export it "
            "for one image, as [1, 3, height, width] or [1, height, width, 3]."
        )
    size = stated[0] or width, stated[1] or height
    if (width or size[0], height or size[1]) != size:
        raise InputError(
            f"{file.path}: the model's input is {width}×{height}. Give that size, or none."
        )
    if any(stated) or all(size):
        return InputShape((size[0] or size[1], size[1] or size[0]), channels)
    if file.exported_size:
        return InputShape(file.exported_size, channels, "embedded metadata")
    named = re.search(r"[-_](\d{3})(?:x\1)?[-_.]", file.path.name)  # as in nanodet-plus-m_416
    if named and (side := int(named[1])) and side % 32 == 0:
        return InputShape((side, side), channels, "the file's name")
    return InputShape(None, channels)

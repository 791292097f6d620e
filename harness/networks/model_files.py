"""What each kind of model file can tell about itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from flatbuffers import flexbuffers

from harness.core.errors import InputError
from harness.inference.decoders import Embedded, decoders
from harness.inference.runtimes import runtime_for
from harness.networks import metadata
from harness.networks.graph import Graph, with_options
from harness.networks.network import Network

Normalisation = tuple[tuple[float, ...], tuple[float, ...]]  # mean and standard deviation
_POSTPROCESS = "TFLite_Detection_PostProcess"
_USUAL_RANGES = ((-1, 1), (0, 1), (0, 255))
# The Object Detection API scales pixels to ±1 for these backbones, but not for its others.
_PLUS_MINUS_ONE = ("mobilenet", "mobile_net", "mobiledet", "inception")


@dataclass
class ModelFile:
    path: Path
    content: bytes
    input_shapes: list[tuple[int, ...]]  # 0 where a side is free
    output_names: Sequence[str]
    embedded: Embedded = field(default_factory=Embedded)
    layers: Sequence[str] = ()
    backbone: Sequence[str] = ()
    is_float: bool = True

    def normalisation(self) -> tuple[Normalisation, str] | None:
        """And how it is known."""
        return None

    def tapped(self, layers: Sequence[str], most_boxes: int | None) -> "Tapped":
        return Tapped(self.content, ())


class Tapped(NamedTuple):
    """A model that has some of its layers among its outputs."""

    model: bytes
    indices: tuple[int, ...]  # of those layers
    output_names: tuple[str, ...] = ()


class TfliteFile(ModelFile):
    def __init__(self, path: Path, content: bytes) -> None:
        graph = self._graph = Graph(path, content)
        if graph.custom_operator("edgetpu-custom-op"):
            raise InputError(
                f"{path}: compiled for an Edge TPU, so it cannot run on a CPU. "
                "Give the file that it was compiled from."
            )
        shapes = [graph.shape(tensor) for tensor in graph.inputs]
        tensors = graph.backbone_layers() if shapes[0][3:] == (3,) else []
        backbone = {graph.name(one) or str(one): one for one in tensors}
        self._layers = graph.layers() | backbone
        embedded = Embedded(metadata.embedded_labels(graph), metadata.ssd_options(graph))
        if operator := graph.custom_operator(_POSTPROCESS):
            # The operator's own outputs have a fixed order, whatever order the model lists them in.
            indices = map(graph.output_index, operator.outputs)
            named = zip(decoders()["postprocess"].outputs, indices, strict=True)
            embedded = replace(
                embedded,
                postprocess=flexbuffers.Loads(operator.table.CustomOptionsAsNumpy().tobytes()),
                postprocess_outputs={name: index for name, index in named if index is not None},
            )
        names, is_float = list(map(graph.name, graph.outputs)), graph.is_float(graph.inputs[0])
        super().__init__(
            path, content, shapes, names, embedded, list(self._layers), list(backbone), is_float
        )

    def normalisation(self) -> tuple[Normalisation, str] | None:
        if embedded := metadata.normalisation(self._graph):
            return embedded, "embedded metadata"
        if calibrated := self._graph.input_range():
            for low, high in _USUAL_RANGES:
                if abs(calibrated[0] - low) + abs(calibrated[1] - high) < 0.05 * (high - low):
                    std = 255 / (high - low)
                    return ((-low * std,), (std,)), "the range that the input was calibrated for"
        names = " ".join(self.layers).lower()
        if self.embedded.postprocess and any(backbone in names for backbone in _PLUS_MINUS_ONE):
            return ((127.5,), (127.5,)), "the Object Detection API's rule for this backbone"
        return None

    def tapped(self, layers: Sequence[str], most_boxes: int | None) -> Tapped:
        model, indices = self._graph.tapped([self._layers[name] for name in layers])
        if most_boxes and (operator := self._graph.custom_operator(_POSTPROCESS)):
            options = self.embedded.postprocess | {"max_detections": most_boxes}
            model = with_options(model, operator, flexbuffers.Dumps(options))
        return Tapped(model, indices)


class OnnxFile(ModelFile):
    def __init__(self, path: Path, content: bytes) -> None:
        import onnx
        from google.protobuf.message import DecodeError

        try:
            model = onnx.load_from_string(content)
        except DecodeError as error:
            raise ValueError("not an ONNX model, or one that is cut short") from error
        weights = {weight.name for weight in model.graph.initializer}
        inputs = (
            entry.type.tensor_type for entry in model.graph.input if entry.name not in weights
        )
        shapes = [tuple(side.dim_value for side in one.shape.dim) for one in inputs]
        notes = {entry.key: entry.value for entry in model.metadata_props}
        labels = f"{{'names': {notes['names']}}}" if notes.get("names") else None
        layers = [name for node in model.graph.node for name in node.output]
        names = [output.name for output in model.graph.output]
        super().__init__(path, content, shapes, names, Embedded(labels), layers)

    def tapped(self, layers: Sequence[str], most_boxes: int | None) -> Tapped:
        """Protobuf merges a second graph into the first, so the new nodes are only appended."""
        import onnx

        model, names = self.content, list(self.output_names)
        for layer in layers:
            names.append(f"{layer}/channels_last")
            node = onnx.helper.make_node("Transpose", [layer], names[-1:], perm=(0, 2, 3, 1))
            graph = onnx.GraphProto(node=[node], output=[onnx.ValueInfoProto(name=names[-1])])
            model += onnx.ModelProto(graph=graph).SerializeToString()
        return Tapped(model, tuple(range(len(self.output_names), len(names))), tuple(names))


def read_model_file(path: Path, content: bytes) -> ModelFile:
    readers = {".tflite": TfliteFile, ".onnx": OnnxFile}
    return readers[runtime_for(path.name).suffix](path, content)


def with_every_layer(network: Network) -> Network | None:
    """Exposes all of a TFLite backbone. None where the network has no graph that can be tapped."""
    card = network.card
    if card is None or not card.features or runtime_for(card.model).suffix != ".tflite":
        return None
    graph = Graph(Path(card.model), network.model)
    model, indices = graph.tapped(graph.convolutions_up_to(graph.outputs[card.features[-1]]))
    return replace(Network.of_model(replace(card, features=indices), model), name=network.name)

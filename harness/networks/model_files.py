"""What each kind of model file can tell about itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flatbuffers import flexbuffers

from harness.core.errors import InputError
from harness.inference import onnx_file as onnx
from harness.networks import metadata
from harness.networks.card_file import OUTPUTS
from harness.networks.graph import Graph

Normalisation = tuple[tuple[float, ...], tuple[float, ...]]
_POSTPROCESS = "TFLite_Detection_PostProcess"
_USUAL_RANGES = ((-1, 1), (0, 1), (0, 255))
# The Object Detection API scales pixels to ±1 for these backbones, but not for its others.
_PLUS_MINUS_ONE = ("mobilenet", "mobile_net", "mobiledet", "inception")


@dataclass
class ModelFile:
    path: Path
    content: bytes
    input_shapes: list[tuple[int, ...]] = field(default_factory=list)  # 0 where a side is free
    is_float: bool = True
    labels: str | None = None
    layers: Sequence[str] = ()
    backbone: Sequence[str] = ()
    ssd_options: dict[str, Any] = field(default_factory=dict)
    postprocess: dict[str, Any] | None = None  # that operator's options

    def normalisation(self) -> tuple[Normalisation, str] | None:
        """And how it is known."""
        return None

    def postprocess_outputs(self) -> dict[str, int]:
        return {}

    def prepared(
        self, layers: Sequence[str], most_boxes: int | None
    ) -> tuple[bytes, tuple[int, ...]]:
        """The model with `layers` among its outputs, and their places there."""
        raise NotImplementedError


class TfliteFile(ModelFile):
    def __init__(self, path: Path, content: bytes) -> None:
        graph = self._graph = Graph(path, content)
        if graph.custom_operator("edgetpu-custom-op"):
            raise InputError(
                f"{path}: compiled for an Edge TPU, so it cannot run on a CPU. "
                "Give the file that it was compiled from."
            )
        self._operator, self._layers = graph.custom_operator(_POSTPROCESS), graph.layers()
        shapes = [graph.shape(tensor) for tensor in graph.inputs]
        channels_last = len(shapes[0]) == 4 and shapes[0][3] == 3
        backbone = (
            {graph.name(one) or str(one): one for one in graph.backbone_layers()}
            if channels_last
            else {}
        )
        self._layers |= backbone
        super().__init__(
            path,
            content,
            shapes,
            graph.is_float(graph.inputs[0]),
            metadata.embedded_labels(graph),
            list(self._layers),
            list(backbone),
            metadata.ssd_options(graph),
            self._operator and flexbuffers.Loads(bytes(self._operator.customOptions)),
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
        if self.postprocess and any(backbone in names for backbone in _PLUS_MINUS_ONE):
            return ((127.5,), (127.5,)), "the Object Detection API's rule for this backbone"
        return None

    def postprocess_outputs(self) -> dict[str, int]:
        # The operator's own outputs have a fixed order, whatever order the model lists them in.
        places = (self._graph.output_place(int(tensor)) for tensor in self._operator.outputs)
        named = zip(OUTPUTS["postprocess"], places, strict=True)
        return {name: place for name, place in named if place is not None}

    def prepared(
        self, layers: Sequence[str], most_boxes: int | None
    ) -> tuple[bytes, tuple[int, ...]]:
        model, places = self._graph.tapped([self._layers[name] for name in layers])
        if most_boxes and self.postprocess:
            options = self.postprocess | {"max_detections": most_boxes}
            model = self._graph.with_options(model, self._operator, options)
        return model, places


def _encoded(number: int, *parts: bytes | str) -> bytes:
    """A protobuf field that holds text or a message."""
    body = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    size, head = len(body), bytearray([number << 3 | 2])
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + body


# An attribute `perm`, of type INTS, that holds 0, 2, 3, 1.
_CHANNELS_LAST = _encoded(1, "perm") + bytes([64, 0, 64, 2, 64, 3, 64, 1, 160, 1, 7])


class OnnxFile(ModelFile):
    def __init__(self, path: Path, content: bytes) -> None:
        weights = onnx.texts(content, onnx.GRAPH, onnx.INITIALIZER, 8)
        shapes = [
            tuple(next(iter(onnx.fields(side, 1)), 0) for side in onnx.fields(entry, 2, 1, 2, 1))
            for entry in onnx.fields(content, onnx.GRAPH, onnx.INPUT)
            if onnx.texts(entry, 1)[0] not in weights
        ]
        notes = {
            onnx.texts(entry, 1)[0]: onnx.texts(entry, 2)
            for entry in onnx.fields(content, onnx.METADATA)
        }
        labels = f"{{'names': {notes['names'][0]}}}" if notes.get("names") else None
        layers = onnx.texts(content, onnx.GRAPH, onnx.NODE, 2)
        super().__init__(path, content, shapes, True, labels, layers)

    def prepared(
        self, layers: Sequence[str], most_boxes: int | None
    ) -> tuple[bytes, tuple[int, ...]]:
        """Protobuf merges a second graph into the first, so the new nodes are only appended."""
        model, count = self.content, len(onnx.output_names(self.content))
        for name in layers:
            tap = f"{name}/channels_last"
            node = (
                _encoded(1, name),
                _encoded(2, tap),
                _encoded(4, "Transpose"),
                _encoded(5, _CHANNELS_LAST),
            )
            model += _encoded(
                onnx.GRAPH, _encoded(onnx.NODE, *node), _encoded(onnx.OUTPUT, _encoded(1, tap))
            )
        return model, tuple(range(count, count + len(layers)))

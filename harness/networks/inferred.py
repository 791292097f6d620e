"""Works out the card of somebody else's TFLite detector from its graph."""

from pathlib import Path

from flatbuffers import flexbuffers

from harness.detectors.card import Card, Decoding, Preprocessing
from harness.errors import InputError
from harness.files import read_text
from harness.networks import metadata
from harness.networks.graph import Graph
from harness.networks.labels import parse_labels

_POSTPROCESS = "TFLite_Detection_PostProcess"
_POSTPROCESS_OUTPUTS = ("boxes", "classes", "scores", "count")
# The TensorFlow Object Detection API, which makes these models, scales pixels to ±1.
_OBJECT_DETECTION_API = ((127.5,), (127.5,))


def _decoding(graph: Graph) -> tuple[Decoding, int]:
    """And the number of classes."""
    operator = graph.custom_operator(_POSTPROCESS)
    if operator is None:
        shapes = ", ".join(str(list(graph.shape(tensor))) for tensor in graph.outputs)
        raise InputError(
            f"{graph.path}: does not end in {_POSTPROCESS}; its outputs are {shapes}. "
            "Describe them in a card."
        )
    # The operator's own outputs have a fixed order, whatever order the model lists them in.
    places = [graph.output_place(int(tensor)) for tensor in operator.outputs]
    if None in places:
        raise InputError(
            f"{graph.path}: not all four results of {_POSTPROCESS} are outputs of the model."
        )
    outputs = {
        name: place
        for name, place in zip(_POSTPROCESS_OUTPUTS, places, strict=True)
        if place is not None
    }
    return Decoding("postprocess", outputs), int(
        flexbuffers.Loads(bytes(operator.customOptions))["num_classes"]
    )


def _preprocessing(graph: Graph) -> Preprocessing:
    shape = graph.shape(graph.inputs[0])
    if len(graph.inputs) != 1 or len(shape) != 4 or shape[3] != 3:
        raise InputError(
            f"{graph.path}: its input is {list(shape)}, not one image of [1, height, width, 3]."
        )
    if not graph.is_float(graph.inputs[0]):
        return Preprocessing(shape[2], shape[1])
    return Preprocessing(
        shape[2], shape[1], *(metadata.normalisation(graph) or _OBJECT_DETECTION_API)
    )


def _classes(graph: Graph, labels: Path | None, count: int) -> tuple[str | None, ...]:
    if labels is not None:
        return parse_labels(str(labels), read_text(labels), count)
    text = metadata.embedded_labels(graph)
    if text is None:
        raise InputError(
            f"{graph.path}: does not name its {count} classes. Give them with --labels FILE."
        )
    return parse_labels(f"{graph.path}: its embedded label file", text, count)


def infer_card(path: Path, content: bytes, labels: Path | None) -> tuple[Card, bytes]:
    """The card, and the model with its backbone layers added to its outputs."""
    graph = Graph(path, content)
    if graph.custom_operator("edgetpu-custom-op"):
        raise InputError(
            f"{path}: compiled for an Edge TPU, so it cannot run on a CPU. "
            "Give the file that it was compiled from."
        )
    decoding, count = _decoding(graph)
    preprocessing = _preprocessing(graph)
    model, features = graph.tapped(graph.backbone_layers())
    return Card(
        path.stem, path.name, _classes(graph, labels, count), preprocessing, decoding, features
    ), model

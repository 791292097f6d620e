"""Turn a model's outputs into boxes. To add a decoder, add a file here that defines `DECODER`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple

from harness.core.boxes import Detections, Tensor
from harness.core.errors import unknown_name
from harness.inference import records_in
from harness.inference.card import USUAL_CONFIDENCE, Card
from harness.inference.card_values import Check

Normalisation = tuple[tuple[float, ...], tuple[float, ...]]  # mean and standard deviation
# Its boxes are in normalised coordinates of the input, and the highest confidence comes first.
Decode = Callable[[Sequence[Tensor]], Detections]


class MissingKey(Exception):
    """Something that only the user can say. Its text says why, and which key of a card to give."""


@dataclass(frozen=True)
class Embedded:
    """What a model file says about how to decode it."""

    output_names: Sequence[str] = ()
    layers: Sequence[str] = ()
    exporter: dict[str, Any] = field(default_factory=dict)  # Ultralytics' or YOLOv5's metadata
    exported_units: str = "pixels"  # of a YOLO's boxes, as Ultralytics exports this kind of file
    classes: int | None = None  # how many, where the graph shows it
    takes_size: bool = False  # as a second input
    ssd_options: dict[str, Any] = field(default_factory=dict)
    postprocess: dict[str, Any] = field(default_factory=dict)  # that operator's options
    postprocess_outputs: dict[str, int] = field(default_factory=dict)

    @property
    def is_ultralytics(self) -> bool:
        return "task" in self.exporter

    @property
    def is_end_to_end(self) -> bool:
        return bool(self.exporter.get("end2end") or self.exporter.get("args", {}).get("nms"))

    @property
    def is_rt_detr(self) -> bool:
        # Older exports name it only in "Ultralytics rtdetr-l model trained on ...".
        model = self.exporter.get("head") or self.exporter.get("description", "").split(" model")[0]
        return "rtdetr" in model.lower().replace("-", "")


class Trial(NamedTuple):
    """A model's answer to a trial image, from which the host infers the rest of its card."""

    embedded: Embedded
    size: tuple[int, int]
    outputs: Sequence[Tensor]
    named_classes: int | None = None  # how many its labels name

    @property
    def tables(self) -> dict[int, tuple[int, ...]]:
        """The shape of each output that has two axes, by its index."""
        shapes = (output.values.shape for output in self.outputs)
        return {index: shape for index, shape in enumerate(shapes) if len(shape) == 2}

    @property
    def only_table(self) -> tuple[int, ...]:
        """The shape of the output, if there is only one and it has two axes."""
        return self.tables.get(0, ()) if len(self.outputs) == 1 else ()


class Family(NamedTuple):
    """What the makers' own tools do with their models."""

    name: str = ""
    normalisation: Normalisation | None = None
    preprocessing: Mapping[str, str] = {}  # its `resize` and `channels`
    nms_iou: float = Card.nms_iou
    side: int | None = None  # of the input, for a model that takes any size


class Inferred(NamedTuple):
    options: dict[str, Any]
    classes: int | None = None  # how many, where the model shows it
    family: Family = Family()


@dataclass(frozen=True)
class Decoder:
    outputs: tuple[str, ...]  # the keys of a card's `decoding.outputs`
    options: Mapping[str, Check]  # those of its `decoding.options`
    recognises: Callable[[Trial], bool]
    locate: Callable[[Trial], dict[str, int]]  # finds each of `outputs`
    # Takes a trial, those outputs by name, and the options that the card gives.
    infer: Callable[[Trial, dict[str, Tensor], dict[str, Any]], Inferred]
    build: Callable[[Card], Decode]
    # The threshold of its makers' own tools, from a card's `decoding.options`.
    confidence: Callable[[Mapping[str, Any]], float] = lambda _: USUAL_CONFIDENCE
    needs_nms: bool = True
    matching: Literal["box", "point"] = "box"  # by points where only a box's centre has meaning
    precedence: int = 0  # of several decoders that recognise a model, the highest is taken

    def check(self, kind: str, decoding: Mapping[str, Any]) -> None:
        """That a card's `decoding` holds nothing of another decoder's."""
        for name in decoding.get("options", {}).keys() - self.options:
            raise ValueError(unknown_name(f"{kind} option", name, self.options))
        if set(decoding.get("outputs") or self.outputs) != set(self.outputs):
            raise ValueError(f"outputs gives the indices of {', '.join(self.outputs)} for {kind}")


@cache
def decoders() -> dict[str, Decoder]:
    """By a card's `decoding.kind`."""
    return records_in(__name__, "DECODER")

"""A card as its author wrote it: every part is optional, and no key may be misspelt."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictInt, ValidationError, model_validator

from harness.core.errors import InputError, unknown_name
from harness.core.files import check_version, read_json
from harness.core.yaml_file import describe
from harness.inference.card import CARD_FILE, CARD_VERSION, Card, Decoding, Kind, Preprocessing
from harness.sources.datasets.listing import names_in
from harness.sources.scenarios.values import Strict, as_list

MODEL_SUFFIXES = (".tflite", ".onnx")
OUTPUTS = {
    "ssd": ("boxes", "scores"),
    "postprocess": ("boxes", "classes", "scores", "count"),
    "yolo": ("predictions",),
    "rows": ("predictions",),
}
ANCHOR_OPTIONS = ("levels", "anchors", "ssd_anchors", "multiscale_anchors")
_OPTIONS = {
    "ssd": (*ANCHOR_OPTIONS, "variances", "logits", "order", "per_class", "across_classes"),
    "postprocess": ("max_detections",),
    "yolo": ("units", "objectness", "transposed", "per_class"),
    "rows": ("units",),
}

_Finite = Annotated[float, Field(allow_inf_nan=False)]
_Positive = Annotated[_Finite, Field(gt=0)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Side = Annotated[int, Field(ge=1, le=4096)]
_Place = Annotated[StrictInt, Field(ge=0)]
_Few = Annotated[tuple[_Positive, ...], Field(min_length=1, max_length=16)]
_Strides = Annotated[tuple[Annotated[int, Field(ge=4)], ...], Field(min_length=1, max_length=16)]
_listed = BeforeValidator(as_list)


class PreprocessingSection(Strict):
    width: _Side | None = None
    height: _Side | None = None
    mean: Annotated[tuple[_Finite, ...], _listed] | None = None
    std: Annotated[tuple[_Positive, ...], _listed] | None = None
    channels: Literal["rgb", "bgr"] = "rgb"
    resize: Literal["stretch", "letterbox"] = "stretch"

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if (self.mean is None) != (self.std is None):
            raise ValueError("give both mean and std")
        if any(
            values is not None and len(values) not in (1, 3) for values in (self.mean, self.std)
        ):
            raise ValueError("mean and std are each one number, or one for each of three channels")
        return self


class SsdAnchors(Strict):
    """As the Object Detection API's ssd_anchor_generator, with its defaults."""

    strides: _Strides = (16, 32, 64, 128, 256, 512)
    min_scale: _Positive = 0.2
    max_scale: _Positive = 0.95
    aspect_ratios: _Few = (1, 2, 0.5, 3, 1 / 3)
    reduce_boxes_in_lowest_layer: bool = True


class MultiscaleAnchors(Strict):
    """As its multiscale_anchor_generator, which FPN models use."""

    min_level: Annotated[int, Field(ge=2, le=10)] = 3
    max_level: Annotated[int, Field(ge=2, le=10)] = 7
    anchor_scale: _Positive = 4
    aspect_ratios: _Few = (1, 2, 0.5)
    scales_per_octave: Annotated[int, Field(ge=1, le=8)] = 2


class _Options(Strict):
    levels: list[tuple[Annotated[int, Field(ge=1)], list[_Positive]]] = Field(default_factory=list)
    anchors: list[tuple[_Finite, _Finite, _Positive, _Positive]] = Field(default_factory=list)
    ssd_anchors: SsdAnchors = SsdAnchors()
    multiscale_anchors: MultiscaleAnchors = MultiscaleAnchors()
    variances: tuple[_Positive, _Positive, _Positive, _Positive] = (1, 1, 1, 1)
    logits: bool = False
    order: Literal["xy", "yx"] = "xy"
    per_class: bool = False
    across_classes: _Share = 1
    units: Literal["shares", "pixels"] = "shares"
    objectness: bool = False
    transposed: bool = False
    max_detections: Annotated[int, Field(ge=1, le=100)] = 10


class DecodingSection(Strict):
    kind: Kind | None = None
    outputs: dict[str, _Place] = Field(default_factory=dict)
    options: _Options = _Options()

    @property
    def stated(self) -> dict[str, Any]:
        """The options that the card gives. The defaults above only carry the types."""
        return self.options.model_dump(mode="json", exclude_unset=True)

    def check_against(self, kind: str) -> None:
        for name in self.stated.keys() - _OPTIONS[kind]:
            raise ValueError(unknown_name(f"{kind} option", name, _OPTIONS[kind]))
        if self.outputs and self.outputs.keys() != set(OUTPUTS[kind]):
            raise ValueError(f"outputs gives the places of {', '.join(OUTPUTS[kind])} for {kind}")
        if len(self.stated.keys() & ANCHOR_OPTIONS) > 1:
            raise ValueError(f"give only one of {', '.join(ANCHOR_OPTIONS)}")

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind:
            self.check_against(self.kind)
        return self


class CardFile(Strict):
    name: str | None = None
    model: str | None = None
    classes: tuple[str | None, ...] | None = None
    labels: str | None = None  # a label file, in place of `classes`
    preprocessing: PreprocessingSection = PreprocessingSection()
    decoding: DecodingSection = DecodingSection()
    features: Annotated[tuple[_Place | str, ...], _listed] | None = None  # places, or layer names
    confidence: _Share = Card.confidence
    nms_iou: _Share = Card.nms_iou
    width_multiplier: float | None = None
    parameters: int | None = None
    multiply_adds: int | None = None
    rebuild: str | None = None
    format_version: int = CARD_VERSION
    resolved: dict[str, Any] | None = Field(default=None, exclude=True)

    @model_validator(mode="after")
    def _one_list_of_classes(self) -> Self:
        if self.classes is not None and self.labels is not None:
            raise ValueError("give `classes` or `labels`, not both")
        return self

    def filled(self, **parts: Any) -> Card:
        return Card(**self.model_dump(exclude={"labels", "preprocessing", "decoding"}) | parts)

    def complete(self) -> Card | None:
        """The card itself, where it is as full as `eyechart train` writes them."""
        spec, decoding = self.preprocessing, self.decoding
        if not (
            self.name
            and self.model
            and self.classes
            and self.features is not None
            and all(isinstance(place, int) for place in self.features)
            and spec.width
            and spec.height
            and "mean" in spec.model_fields_set
            and decoding.kind == "ssd"
            and decoding.outputs
            and decoding.stated.keys() >= {"levels", "variances", "logits"}
        ):
            return None
        return self.filled(
            preprocessing=Preprocessing(**spec.model_dump()),
            decoding=Decoding(decoding.kind, decoding.outputs, decoding.stated),
        )


def is_card(path: Path) -> bool:
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    if path.name == CARD_FILE:
        return True
    content = read_json(path)
    telling = {"model", "preprocessing", "decoding", "features"}
    return isinstance(content, dict) and bool(content.keys() & telling) and "images" not in content


def read_card_file(path: Path) -> CardFile:
    content = read_json(path)
    if not isinstance(content, dict):
        raise InputError(f'{path}: a card is a JSON object, such as {{"model": "detect.tflite"}}.')
    check_version(path, content.get("format_version", CARD_VERSION), CARD_VERSION)
    try:
        return CardFile.model_validate(content)
    except ValidationError as failure:
        raise InputError(f"{path}: {describe(failure.errors()[0])}") from failure


def model_file(card: Path, card_file: CardFile) -> Path:
    """The one that the card names, or that has the card's name, or the only one there."""
    if card_file.model:
        return card.parent / card_file.model
    names = names_in(card.parent, MODEL_SUFFIXES)
    names = [name for name in names if Path(name).stem == card.stem] or names
    if len(names) != 1:
        raise InputError(
            f"{card.parent}: holds {len(names)} model files (.tflite or .onnx). "
            "Give the path of one, or name it in a card's `model`."
        )
    return card.with_name(names[0])

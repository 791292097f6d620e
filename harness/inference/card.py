"""A card: everything about a network that its model file does not say."""

from dataclasses import asdict, dataclass, field
from typing import Any

from harness.core.class_names import class_key
from harness.core.digests import digest

CARD_VERSION = 1
CARD_FILE = "card.json"
ALERT_FILE = "alert.npz"
# The Object Detection API's threshold, and that of any detector whose family is not known.
USUAL_CONFIDENCE = 0.5
CHANNELS = ("rgb", "bgr", "grey")
RESIZES = ("stretch", "letterbox", "letterbox_top_left", "letterbox_black", "crop")


@dataclass(frozen=True)
class Preprocessing:
    """The network wants (pixel - mean) / std. Without them, a quantized one takes raw pixels."""

    width: int
    height: int
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    channels: str = "rgb"  # one of CHANNELS
    resize: str = "stretch"  # one of RESIZES


@dataclass(frozen=True)
class Decoding:
    """`outputs` gives the index, among the model's outputs, of each one that `kind` reads."""

    kind: str
    outputs: dict[str, int]
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Card:
    name: str
    model: str
    classes: tuple[str | None, ...]  # None is a placeholder row
    preprocessing: Preprocessing
    decoding: Decoding
    features: tuple[int, ...] = ()  # outputs that are backbone layers, the last layer last
    confidence: float = 0.7  # the thesis's. A card that gives none gets its decoder's
    nms_iou: float = 0.2
    width_multiplier: float | None = None
    parameters: int | None = None
    multiply_adds: int | None = None
    rebuild: str | None = None
    format_version: int = CARD_VERSION
    runtime: str | None = None  # without it, the default for the model's suffix
    output_names: tuple[str, ...] = ()  # in order, for a runtime that asks for them by name

    def fingerprint(self, model: bytes) -> str:
        """Of all that decides the network's detections and features."""
        names = [name and class_key(name) for name in self.classes]
        return digest(
            model,
            names,
            asdict(self.preprocessing),
            asdict(self.decoding),
            self.features,
            self.nms_iou,
        )

"""A card: everything about a network that its model file does not say."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from harness.core.class_names import class_key
from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.files import check_version

CARD_VERSION = 1
CARD_FILE = "card.json"
ALERT_FILE = "alert.npz"
RESOLVED_KEY = "resolved"  # in a card that eyechart wrote out in full
Kind = Literal["ssd", "postprocess", "yolo", "rows"]
SELF_SUPPRESSING = ("postprocess", "rows")


@dataclass(frozen=True)
class Preprocessing:
    """The network wants (pixel - mean) / std. Without them, a quantized one takes raw pixels."""

    width: int
    height: int
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    channels: Literal["rgb", "bgr"] = "rgb"
    resize: Literal["stretch", "letterbox"] = "stretch"


@dataclass(frozen=True)
class Decoding:
    """`outputs` gives the place, among the model's outputs, of each one that `kind` reads."""

    kind: Kind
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
    confidence: float = 0.7
    nms_iou: float = 0.2
    width_multiplier: float | None = None
    parameters: int | None = None
    multiply_adds: int | None = None
    rebuild: str | None = None
    format_version: int = CARD_VERSION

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


def card_from(content: Any, place: Path) -> Card:
    def tuples(fields: dict[str, Any]) -> dict[str, Any]:
        return {
            k: tuple(value) if isinstance(value, list) else value for k, value in fields.items()
        }

    try:
        check_version(place, content.get("format_version", CARD_VERSION), CARD_VERSION)
        spec = dict(content["preprocessing"])
        # As floats, like the host's reader, or the fingerprint would differ.
        spec |= {name: [*map(float, spec[name])] for name in ("mean", "std") if spec.get(name)}
        parts: dict[str, Any] = {
            "preprocessing": Preprocessing(**tuples(spec)),
            "decoding": Decoding(**content["decoding"]),
        }
        fields = {key: value for key, value in content.items() if key != RESOLVED_KEY}
        return Card(**tuples(fields) | parts)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{place}: not a network's card ({error!r}). Check it with `eyechart inspect`."
        ) from error

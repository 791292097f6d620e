"""A network as the harness holds it: loaded, but not yet running, and fit to send to a worker."""

import json
import uuid
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from harness.alert.model import Alert
from harness.core.boxes import Detector
from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.files import read_bytes
from harness.inference.card import ALERT_FILE, CARD_FILE, USUAL_CONFIDENCE, Card
from harness.inference.decoders import decoders
from harness.inference.model import CheckedDetector, ModelDetector
from harness.inference.monitor import Monitor
from harness.inference.runtimes import model_as_files, runtime_name
from harness.networks.saved_rcnn import RCNN_FILE, SavedRcnn

Size = tuple[int, int]  # width and height


@dataclass(frozen=True)
class Network:
    name: str
    classes: tuple[str | None, ...]
    fingerprint: str
    confidence: float
    card: Card | None = None
    model: bytes = b""
    detector: Detector | None = None  # a user's own object, in place of a card and a model
    alert: Alert | None = None
    origin: str = ""  # what to type to get it again
    alert_file: Path | None = None
    labels: Path | None = None  # the file that the user gave for it
    files: tuple[Path, ...] = ()  # all that were read for it
    most_boxes: int | None = None  # the cap that the model itself puts on a frame's detections
    inferred: dict[str, str] = field(default_factory=dict)  # what was worked out, and from what
    threads: int = 1  # in the latency pass; the accuracy pass gives each worker one
    run_key: str = ""  # for a Python detector; also its fingerprint, unless it states one

    @classmethod
    def of_model(
        cls, card: Card, model: bytes, alert: Alert | None = None, **more: Any
    ) -> "Network":
        identity = card.name, card.classes, card.fingerprint(model)
        return cls(*identity, card.confidence, card, model, alert=alert, **more)

    @classmethod
    def of_detector(cls, detector: Detector) -> "Network":
        if not (hasattr(detector, "classes") and callable(getattr(detector, "detect", None))):
            raise InputError(
                f"{detector!r} is not a detector: it needs `classes` and `detect(image)`."
            )
        if isinstance(detector, type):
            raise InputError(f"{detector.__name__} is a class. Give an instance: add ().")
        if isinstance(detector.classes, str):
            raise InputError(f"{detector!r}: `classes` is a list of names, not one string.")
        name = getattr(detector, "name", type(detector).__name__)
        confidence = getattr(detector, "confidence", USUAL_CONFIDENCE)
        # Nothing shows when a Python object has changed, so no earlier run's answers are reused.
        run_key, stated = uuid.uuid4().hex, getattr(detector, "fingerprint", None)
        classes = tuple(detector.classes)
        fingerprint = digest(str(stated), classes) if stated else run_key
        return cls(name, classes, fingerprint, confidence, detector=detector, run_key=run_key)

    @classmethod
    def of_rcnn(cls, saved: SavedRcnn) -> "Network":
        name = saved.path.parent.name if saved.path.name == RCNN_FILE else saved.path.stem
        return cls(name, saved.classes, saved.fingerprint, Card.confidence, detector=saved)

    @property
    def nms_iou(self) -> float | None:
        """None for a network that does its own suppression."""
        if self.card is None or not decoders()[self.card.decoding.kind].needs_nms:
            return None
        return self.card.nms_iou

    @property
    def matching(self) -> Literal["box", "point"]:
        """Is "point" where a box's centre is all that the network claims, and otherwise "box"."""
        return decoders()[self.card.decoding.kind].matching if self.card else "box"

    @property
    def runtime(self) -> str:
        if isinstance(self.detector, SavedRcnn):
            return self.detector.runtime
        return runtime_name(self.card.model, self.card.runtime) if self.card else "Python"

    @property
    def making(self) -> dict[str, Any]:
        """Its size and its training, as far as its card gives them."""
        return {
            name: getattr(self.card, name, None)
            for name in ("width_multiplier", "parameters", "multiply_adds", "rebuild")
        }

    def open(self, threads: int = 1) -> Monitor:
        if self.card is not None:
            return Monitor(ModelDetector(self.card, self.model, threads), self.alert)
        assert self.detector is not None
        return Monitor(CheckedDetector(self.detector), self.alert)


class UnnamedClasses(InputError):
    """The network cannot be scored, but all else about it is known."""

    def __init__(self, message: str, network: Network) -> None:
        super().__init__(message)
        self.network = network


def network_as_files(network: Network) -> dict[str, bytes] | None:
    """A folder's files by name, which load again with nothing left to work out.

    None for a Python object, and for a model that crashes its runtime.
    """
    files = {ALERT_FILE: network.alert.to_bytes()} if network.alert else {}
    if isinstance(network.detector, SavedRcnn):
        return files | {RCNN_FILE: read_bytes(network.detector.path)}
    if network.card is None:
        return None
    model_name = Path(network.card.model).name
    card = replace(network.card, name=network.name, model=model_name, confidence=network.confidence)
    resolved = {
        "fingerprint": network.fingerprint,
        "most_boxes": network.most_boxes,
        "inferred": network.inferred,
    }
    text = json.dumps(asdict(card) | {"resolved": resolved}, indent=2) + "\n"
    return files | {CARD_FILE: text.encode(), **model_as_files(model_name, network.model)}

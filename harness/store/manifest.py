"""The record at the head of a result set."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from harness.core.digests import digest
from harness.core.errors import InputError, first_few
from harness.core.files import check_version, read_json, write_json
from harness.core.machine import throttling_in_words, was_throttled
from harness.metrics.scoring import Scoring

RESULT_VERSION = 2  # version 1 has no model-made labels, and is written where there are none
MANIFEST_FILE = "manifest.json"


class NetworkRecord(BaseModel):
    name: str
    fingerprint: str
    classes: tuple[str | None, ...]
    confidence: float  # the card's; the run's settings may replace it
    status: Literal["ok", "broken"] = "ok"
    error: str | None = None
    origin: str = ""
    labels: str | None = None  # the label file that was given for it
    nms_iou: float | None = None
    matching: Literal["box", "point"] = "box"  # a point is the centre of a stored box
    runtime: str = ""
    lowest_confidence: float = 0  # detections below it were not stored
    alert: str | None = None  # its fingerprint
    alert_threshold: float | None = None
    width_multiplier: float | None = None
    parameters: int | None = None
    multiply_adds: int | None = None
    rebuild: str | None = None  # the command that trained it, where eyechart did

    @property
    def identity(self) -> str:
        """Of the network together with its alert."""
        return digest(self.fingerprint, self.alert)


class ScenarioRecord(BaseModel):
    name: str
    episodes: int
    frames: int
    pixels: str  # fingerprints
    truth: str
    has_depth: bool = False
    labelled: bool = True


class ReferenceRecord(BaseModel):
    """The model whose detections stand in for labels."""

    name: str
    fingerprint: str | None  # None where each network labelled the frames for itself
    scenarios: tuple[str, ...]  # those that it labelled
    confidence: float | None = None  # its usual threshold

    @property
    def note(self) -> str:
        boxes = f"{self.name}'s" if self.fingerprint else "each network's own"
        own = " On clean frames a network is judged against itself, so read the degraded figures."
        return (
            f"Model-labelled: the labels of {first_few(self.scenarios)} are {boxes} confident "
            "detections on the clean frames. What the reference cannot see is not counted."
        ) + own * (self.fingerprint is None)


class ConditionRecord(BaseModel):
    name: str
    version: str
    severity: float


class SoakRecord(BaseModel):
    """One network, over one interval of a sustained run."""

    minutes: float  # from the start of the soak to the end of the interval
    network: str
    p50_ms: float
    p90_ms: float
    temperature_c: float | None = None
    throttled: str | None = None  # a Pi's flags


class Manifest(BaseModel):
    format_version: int = 1
    status: Literal["running", "complete"] = "running"
    created: str
    sources: tuple[str, ...] = ()
    images: str | None = None
    settings: Scoring
    seed: int = 0
    conditions: tuple[ConditionRecord, ...] = ()
    scenarios: tuple[ScenarioRecord, ...] = ()
    networks: tuple[NetworkRecord, ...] = ()
    reference: ReferenceRecord | None = None
    slice: str | None = None  # of the objects, where the result set was narrowed to one
    machine: dict[str, Any] = {}
    timing: dict[str, Any] | None = None  # where and how latency was measured
    soak: tuple[SoakRecord, ...] = ()
    versions: dict[str, str] = {}
    commit: str | None = None
    notes: tuple[str, ...] = ()
    job: dict[str, Any] | None = None  # the options that repeat it

    @property
    def throttled(self) -> bool:
        """Whether a Pi was slowed while it was timed, which leaves its latency no verdict."""
        return was_throttled((self.timing or {}).get("throttled"))

    @property
    def throttling_notes(self) -> list[str]:
        words = throttling_in_words((self.timing or {}).get("throttled"))
        return [words] if words else []

    @property
    def self_labelled(self) -> bool:
        return self.reference is not None and self.reference.fingerprint is None

    @property
    def reference_notes(self) -> list[str]:
        """Every output shows this, where the labels are a model's."""
        return [self.reference.note] if self.reference else []

    def network(self, name: str) -> NetworkRecord:
        return next(record for record in self.networks if record.name == name)

    def operating_confidence(self, network: str) -> float:
        chosen = self.settings.confidence
        return self.network(network).confidence if chosen is None else chosen

    def write(self, folder: Path) -> None:
        write_json(folder / MANIFEST_FILE, self.model_dump(mode="json"))

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST_FILE
        if not path.is_file():
            raise InputError(
                f"{folder}: not a result set, since it has no {MANIFEST_FILE}. "
                "Give a folder that `eyechart run` wrote."
            )
        content = read_json(path)
        try:
            if isinstance(content, dict) and "format_version" in content:
                check_version(path, content["format_version"], RESULT_VERSION)
            return cls.model_validate(content)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"{path}: not a result set's manifest ({first['loc']}: {first['msg']})."
            ) from error

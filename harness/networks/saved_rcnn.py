"""A Faster R-CNN that `eyechart train` saved. torch loads only where it runs."""

import json
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from harness.core.boxes import Array, Detections, Detector
from harness.core.digests import file_digest
from harness.core.errors import InputError
from harness.core.files import check_version
from harness.sources.scenarios.values import Strict

RCNN_VERSION = 1
RCNN_FILE = "faster-rcnn.safetensors"
RECORD_KEY = "eyechart"
_MOST_HEADER_BYTES = 2**22


class RcnnRecord(Strict):
    """Kept in the file's metadata."""

    depth: Literal[18, 50]
    classes: tuple[str, ...] = Field(min_length=1)
    size: tuple[int, int]
    trained_on: str  # a fingerprint of the frames and settings
    format_version: int = RCNN_VERSION


def has_torch() -> bool:
    return all(map(find_spec, ("torch", "torchvision", "timm", "safetensors")))


def require_torch(purpose: str) -> None:
    if not has_torch():
        raise InputError(
            f"{purpose} needs the torch extra. In the project's folder, run: "
            'pip install ".[torch]"'
        )


def read_record(path: Path) -> RcnnRecord:
    try:
        with path.open("rb") as file:
            length = min(int.from_bytes(file.read(8), "little"), _MOST_HEADER_BYTES)
            content = json.loads(json.loads(file.read(length))["__metadata__"][RECORD_KEY])
        check_version(path, content["format_version"], RCNN_VERSION)
        return RcnnRecord.model_validate(content)
    except (ValueError, KeyError, TypeError, RecursionError, ValidationError) as error:
        raise InputError(
            f"{path}: not a Faster R-CNN that `eyechart train` wrote. For one of your own, see "
            "FasterRcnn in docs/study.md."
        ) from error


@dataclass(frozen=True)
class SavedRcnn:
    path: Path
    record: RcnnRecord
    fingerprint: str

    @classmethod
    def read(cls, path: Path) -> "SavedRcnn":
        record = read_record(path)
        require_torch(f"{path}: running it")
        return cls(path.resolve(), record, file_digest(path))

    @property
    def classes(self) -> tuple[str, ...]:
        return self.record.classes

    @property
    def runtime(self) -> str:
        return f"torch {version('torch')}, torchvision {version('torchvision')}"

    def detect(self, image: Array) -> Detections:
        return _opened(self).detect(image)


@lru_cache(4)
def _opened(saved: SavedRcnn) -> Detector:
    if file_digest(saved.path) != saved.fingerprint:
        raise ValueError(f"{saved.path} changed during the run")
    record, adapter = saved.record, import_module("harness.torch_models.faster_rcnn")
    detector: Detector = adapter.open_saved(saved.path, record.depth, record.classes, record.size)
    return detector

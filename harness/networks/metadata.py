"""What a model says about itself in its metadata.

LiteRT ships no reader for a TFLite file's flatbuffers. Field numbers are from their schemas.
"""

import ast
import io
import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import flatbuffers
from flatbuffers.number_types import BoolFlags, Float32Flags, Int32Flags, Uint8Flags

from harness.networks.graph import Graph
from harness.networks.labels import MOST_LABEL_BYTES

_NORMALIZATION = 1
_LABEL_FILE_TYPES = (2, 3)
_ULTRALYTICS_FILES = (
    "metadata.json",
    "TFLITE_ULTRALYTICS_METADATA.json",
    "temp_meta.txt",
    "meta.txt",
)
_EXPORTER_TYPES: dict[str, Any] = {
    "task": str,
    "head": str,
    "description": str,
    "end2end": bool,
    "channels": int,
    "args": dict,
    "imgsz": list,
    "names": dict | list,
}


class Table:
    """A flatbuffer table, whose fields go by number."""

    def __init__(self, content: bytes, position: int = 0) -> None:
        """`position` is that of the offset which points to the table."""
        self._content = content
        self._table = flatbuffers.Table(content, flatbuffers.Table(content, 0).Indirect(position))

    def _offset(self, field: int) -> int:
        return int(self._table.Offset(4 + 2 * field))

    def child(self, field: int) -> "Table | None":
        offset = self._offset(field)
        return Table(self._content, self._table.Pos + offset) if offset else None

    def children(self, field: int) -> "list[Table]":
        if not (offset := self._offset(field)):
            return []
        start, count = self._table.Vector(offset), self._table.VectorLen(offset)
        return [Table(self._content, start + 4 * n) for n in range(count)]

    def number(self, field: int, kind: Any) -> Any:
        return self._table.GetSlot(4 + 2 * field, kind.py_type(0), kind)

    def numbers(self, field: int, kind: Any) -> Any:
        return self._table.GetVectorAsNumpy(kind, self._offset(field))

    def text(self, field: int) -> str:
        offset = self._offset(field)
        return str(self._table.String(self._table.Pos + offset).decode()) if offset else ""


def _subgraph_tables(graph: Graph, field: int) -> list[Table]:
    """Those in one field of the main subgraph's metadata."""
    for entry in map(graph.model.Metadata, range(graph.model.MetadataLength())):
        if entry.Name() == b"TFLITE_METADATA":
            root = Table(graph.model.Buffers(entry.Buffer()).DataAsNumpy().tobytes())
            return [table for main in root.children(3)[:1] for table in main.children(field)]
    return []


def normalisation(graph: Graph) -> tuple[tuple[float, ...], tuple[float, ...]] | None:
    """The input's mean and standard deviation."""
    for tensor in _subgraph_tables(graph, 2)[:1]:
        for unit in tensor.children(4):
            if unit.number(0, Uint8Flags) == _NORMALIZATION and (options := unit.child(1)):
                mean, std = (tuple(options.numbers(n, Float32Flags).tolist()) for n in (0, 1))
                return mean, std
    return None


def embedded_labels(graph: Graph) -> str | None:
    """The text of the label file, from the zip archive that ends the model."""
    if not zipfile.is_zipfile(io.BytesIO(graph.content)):
        return None
    files = [file for tensor in _subgraph_tables(graph, 3) for file in tensor.children(6)]
    names = [file.text(0) for file in files if file.number(2, Uint8Flags) in _LABEL_FILE_TYPES]
    with zipfile.ZipFile(io.BytesIO(graph.content)) as archive:
        for name in (*names, *_ULTRALYTICS_FILES):
            if name in archive.namelist():
                if archive.getinfo(name).file_size > MOST_LABEL_BYTES:
                    raise ValueError(
                        f"its label file is over {MOST_LABEL_BYTES:,} bytes, the limit"
                    )
                return archive.read(name).decode("utf-8-sig")
    return None


def ssd_options(graph: Graph) -> dict[str, Any]:
    """Anchors and box coding as MediaPipe embeds them, in a card's terms."""
    for entry in _subgraph_tables(graph, 9):
        if entry.text(0) == "DETECTOR_METADATA":
            detector = Table(entry.numbers(1, Uint8Flags).tobytes())
            anchors, coding = detector.child(1), detector.child(2)
            fixed = anchors and anchors.child(0)
            # Sizes that are not exponents, or boxes with keypoints, are some other coding.
            if (
                fixed
                and coding
                and coding.number(10, BoolFlags)
                and coding.number(2, Int32Flags) == 4
            ):
                return {
                    "anchors": [
                        [one.number(n, Float32Flags) for n in range(4)] for one in fixed.children(0)
                    ],
                    "variances": [1 / coding.number(n, Float32Flags) for n in range(6, 10)],
                    "logits": bool(coding.number(11, BoolFlags)),
                    "order": "yx",
                }
    return {}


def _literal(text: str) -> Any:
    """Ultralytics writes JSON in some places, and Python's own notation in others."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return parse(text[:MOST_LABEL_BYTES])
    return text


def exporter_of(notes: Mapping[Any, Any]) -> dict[str, Any]:
    """The parts of Ultralytics' metadata that are of use. In an ONNX file, each is text."""
    found = {}
    for key in notes.keys() & _EXPORTER_TYPES:
        kind, value = _EXPORTER_TYPES[key], notes[key]
        value = _literal(value) if isinstance(value, str) and kind is not str else value
        if isinstance(value, kind):
            found[key] = value
    return found


def exporter_in(label_file: str | None) -> dict[str, Any]:
    """In a TFLite file, the file that holds the labels holds the rest too."""
    notes = _literal(label_file) if label_file and label_file.lstrip().startswith("{") else None
    return exporter_of(notes) if isinstance(notes, dict) else {}

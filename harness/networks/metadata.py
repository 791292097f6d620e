"""What a TFLite file says about itself in its embedded metadata.

LiteRT ships no reader for these flatbuffers; the field numbers are those of their schemas.
"""

import io
import zipfile
from typing import Any

import flatbuffers

from harness.networks.graph import Graph
from harness.networks.labels import MOST_LABEL_BYTES

_NORMALIZATION = 1
_LABEL_FILE_TYPES = (2, 3)
_ULTRALYTICS_FILES = ("metadata.json", "TFLITE_ULTRALYTICS_METADATA.json", "temp_meta.txt")


class Table:
    def __init__(self, content: bytes, position: int | None = None) -> None:
        root = int.from_bytes(content[:4], "little")
        self._content, self._table = (
            content,
            flatbuffers.Table(content, root if position is None else position),
        )

    def _offset(self, field: int) -> int:
        return int(self._table.Offset(4 + 2 * field))

    def child(self, field: int) -> "Table | None":
        offset = self._offset(field)
        return (
            Table(self._content, self._table.Indirect(self._table.Pos + offset)) if offset else None
        )

    def children(self, field: int) -> "list[Table]":
        offset = self._offset(field)
        if not offset:
            return []
        start = self._table.Vector(offset)
        return [
            Table(self._content, self._table.Indirect(start + 4 * n))
            for n in range(self._table.VectorLen(offset))
        ]

    def number(self, field: int, kind: str) -> Any:
        return self._table.GetSlot(
            4 + 2 * field, 0, getattr(flatbuffers.number_types, f"{kind}Flags")
        )

    def numbers(self, field: int, kind: str) -> Any:
        return self._table.GetVectorAsNumpy(
            getattr(flatbuffers.number_types, f"{kind}Flags"), self._offset(field)
        )

    def text(self, field: int) -> str:
        offset = self._offset(field)
        return str(self._table.String(self._table.Pos + offset).decode()) if offset else ""


def subgraph_metadata(graph: Graph) -> Table | None:
    for entry in graph.model.metadata or ():
        if entry.name == b"TFLITE_METADATA":
            return next(
                iter(Table(bytes(graph.model.buffers[entry.buffer].data)).children(3)), None
            )
    return None


def normalisation(graph: Graph) -> tuple[tuple[float, ...], tuple[float, ...]] | None:
    """The input's mean and standard deviation."""
    subgraph = subgraph_metadata(graph)
    for tensor in subgraph.children(2)[:1] if subgraph else ():
        for unit in tensor.children(4):
            if unit.number(0, "Uint8") == _NORMALIZATION and (options := unit.child(1)):
                return tuple(options.numbers(0, "Float32").tolist()), tuple(
                    options.numbers(1, "Float32").tolist()
                )
    return None


def embedded_labels(graph: Graph) -> str | None:
    """The text of the label file, from the zip archive that ends the model."""
    if not zipfile.is_zipfile(io.BytesIO(graph.content)):
        return None
    subgraph = subgraph_metadata(graph)
    files = (
        [file for tensor in subgraph.children(3) for file in tensor.children(6)] if subgraph else []
    )
    names = [file.text(0) for file in files if file.number(2, "Int8") in _LABEL_FILE_TYPES]
    with zipfile.ZipFile(io.BytesIO(graph.content)) as archive:
        name = next(
            (name for name in (*names, *_ULTRALYTICS_FILES) if name in archive.namelist()), None
        )
        if name and archive.getinfo(name).file_size > MOST_LABEL_BYTES:
            raise ValueError(f"its label file is over the limit of {MOST_LABEL_BYTES:,} bytes")
        return archive.read(name).decode("utf-8-sig") if name else None


def ssd_options(graph: Graph) -> dict[str, Any]:
    """Anchors and box coding as MediaPipe embeds them, in a card's terms."""
    subgraph = subgraph_metadata(graph)
    for entry in subgraph.children(9) if subgraph else ():
        if entry.text(0) == "DETECTOR_METADATA":
            detector = Table(entry.numbers(1, "Uint8").tobytes())
            anchors, coding = detector.child(1), detector.child(2)
            fixed = anchors and anchors.child(0)
            # Sizes that are not exponents, or boxes with keypoints, are some other coding.
            if fixed and coding and coding.number(10, "Bool") and coding.number(2, "Int32") == 4:
                return {
                    "anchors": [
                        [one.number(n, "Float32") for n in range(4)] for one in fixed.children(0)
                    ],
                    "variances": [1 / coding.number(n, "Float32") for n in range(6, 10)],
                    "logits": bool(coding.number(11, "Bool")),
                    "order": "yx",
                }
    return {}

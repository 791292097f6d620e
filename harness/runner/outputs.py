"""What the accuracy pass learns about frames and networks, and its form in the cache."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.core.boxes import Array
from harness.core.digests import digest
from harness.core.frames import Frame, FrameInfo, Truth
from harness.inference.monitor import Reading

_DETECTION_COLUMNS = 6


class FrameFacts(NamedTuple):
    info: FrameInfo
    width: int = 0
    height: int = 0
    pixels: str = ""  # a fingerprint
    has_depth: bool = False

    @classmethod
    def of(cls, frame: Frame) -> "FrameFacts":
        layers = [frame.image] if frame.depth is None else [frame.image, frame.depth]
        pixels = digest(*map(np.ascontiguousarray, layers))
        return cls(
            frame.info, frame.image.shape[1], frame.image.shape[0], pixels, frame.depth is not None
        )


def pack_facts(facts: Sequence[FrameFacts]) -> bytes:
    return json.dumps(facts).encode()


def unpack_facts(packed: bytes) -> list[FrameFacts]:
    facts = [FrameFacts(FrameInfo(*info), *rest) for info, *rest in json.loads(packed)]
    return [
        one._replace(info=one.info._replace(truth=tuple(Truth(*box) for box in one.info.truth)))
        for one in facts
    ]


class Outputs(NamedTuple):
    """One network's answers to a run of frames."""

    counts: Array  # detections in each frame
    alerts: Array
    detections: Array  # rows of x1, y1, x2, y2, confidence, label

    @classmethod
    def joined(cls, parts: Sequence["Outputs"]) -> "Outputs":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def pack_readings(readings: Sequence[Reading]) -> bytes:
    found = [reading.detections for reading in readings]
    heads = np.array(
        [[len(one) for one in found], [reading.alert for reading in readings]], np.float32
    )
    columns = [
        np.concatenate([getattr(one, name) for one in found])
        for name in ("boxes", "confidences", "labels")
    ]
    return heads.tobytes() + np.column_stack(columns).astype(np.float32).tobytes()


def unpack_outputs(packed: bytes, frames: int) -> Outputs:
    values = np.frombuffer(packed, np.float32)
    return Outputs(
        values[:frames],
        values[frames : 2 * frames],
        values[2 * frames :].reshape(-1, _DETECTION_COLUMNS),
    )

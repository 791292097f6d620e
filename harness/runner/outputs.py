"""What the accuracy pass learns about frames and networks, and its form in the cache."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.core.digests import digest
from harness.core.frames import Frame, FrameInfo, Truth
from harness.inference.monitor import Reading

_DETECTION_COLUMNS = 6
THUMBNAIL_SIDE = 16


class FrameFacts(NamedTuple):
    info: FrameInfo
    width: int = 0
    height: int = 0
    pixels: str = ""  # a fingerprint
    has_depth: bool = False
    thumbnail: str = ""  # of a still photo, in hexadecimal: it shows near-duplicates

    @classmethod
    def of(cls, frame: Frame) -> "FrameFacts":
        layers = [frame.image] if frame.depth is None else [frame.image, frame.depth]
        pixels = digest(*map(np.ascontiguousarray, layers))
        height, width, _ = frame.image.shape
        is_still = frame.info.episode_key == frame.info.pixel_key
        thumbnail = _thumbnail(frame.image).tobytes().hex() if is_still else ""
        return cls(frame.info, width, height, pixels, frame.depth is not None, thumbnail)


def _thumbnail(image: Array) -> Array:
    # In two steps, since averaging all of a large photo's pixels is slow.
    coarse = cv2.resize(image, (8 * THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_NEAREST)
    grey = cv2.cvtColor(coarse, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA)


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

"""A message is one part of JSON, then a part of raw bytes for each array in it."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from sim_bridge.errors import SimulatorError
from sim_bridge.scene import stated_fields

VERSION = 1
MOST_BYTES, MOST_PARTS = 64 * 2**20, 100_000
_TYPES = {
    name: np.dtype(name).newbyteorder("<")
    for name in ("uint8", "uint16", "int64", "float32", "float64")
}

Message = dict[str, Any]


class LinkError(SimulatorError):
    """The other end cannot be reached, or refused. The message is for the user."""


class Refused(LinkError):
    """One request cannot be served, but the link is sound and the next may be."""


def _check_size(parts: Sequence[Any]) -> None:
    if len(parts) > MOST_PARTS:
        raise Refused(f"a message has more than the limit of {MOST_PARTS:,} parts.")
    size = sum(memoryview(part).nbytes for part in parts)
    if size > MOST_BYTES:
        raise Refused(f"a message of {size >> 20} MB is over the limit of {MOST_BYTES >> 20} MB.")


def encode(message: Mapping[str, Any]) -> list[Any]:
    arrays: list[Any] = []
    part_of: dict[int, int] = {}

    def as_json(value: Any) -> Any:
        if is_dataclass(value):
            return stated_fields(value)
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a {type(value).__name__} cannot be sent")
        # Episodes share their textures, which are then sent once.
        if id(value) not in part_of:
            arrays.append(np.ascontiguousarray(value, _TYPES[value.dtype.name]))
            part_of[id(value)] = len(arrays)
        return {"$part": part_of[id(value)], "type": value.dtype.name, "shape": value.shape}

    head = json.dumps({"version": VERSION, **message}, default=as_json, allow_nan=False)
    parts = [head.encode(), *arrays]
    _check_size(parts)
    return parts


def finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{text:.20} is not a finite number")
    return value


def decode(parts: Sequence[Any]) -> Message:
    def resolve(entry: Message) -> Any:
        if "$part" not in entry:
            return entry
        return np.frombuffer(parts[entry["$part"]], _TYPES[entry["type"]]).reshape(entry["shape"])

    _check_size(parts)
    try:
        message: Message = json.loads(
            bytes(parts[0]), object_hook=resolve, parse_float=finite, parse_constant=finite
        )
        version = message["version"]
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise LinkError(f"not a message of this protocol ({error!r:.100}).") from error
    if not isinstance(version, int) or version != VERSION:
        raise LinkError(
            f"one end speaks version {version!r:.20} of the protocol and the other {VERSION}. "
            "Install the same eyechart on both."
        )
    return message

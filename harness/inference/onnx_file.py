"""The few fields of an ONNX file that OpenCV does not tell. Numbers are those of onnx.proto."""

from collections.abc import Iterator
from typing import Any

GRAPH, METADATA = 7, 14  # of the model
NODE, INITIALIZER, INPUT, OUTPUT = 1, 5, 11, 12  # of the graph
_VARINT, _DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def _varint(message: memoryview, place: int) -> tuple[int, int]:
    value = 0
    for length, byte in enumerate(message[place : place + 10]):
        value |= (byte & 127) << 7 * length
        if byte < 128:
            return value, place + length + 1
    raise ValueError("not an ONNX model, or one that is cut short")


def _values(message: memoryview, wanted: int) -> Iterator[Any]:
    place = 0
    while place < len(message):
        tag, place = _varint(message, place)
        value: Any
        if tag & 7 == _VARINT:
            value, place = _varint(message, place)
        else:
            size, place = (
                _varint(message, place)
                if tag & 7 == _DELIMITED
                else (_FIXED_BYTES.get(tag & 7, len(message)), place)
            )
            value, place = message[place : place + size], place + size
        if place > len(message):
            raise ValueError("not an ONNX model, or one that is cut short")
        if tag >> 3 == wanted:
            yield value


def fields(message: bytes, *numbers: int) -> list[Any]:
    """Every value reached by following these field numbers inward."""
    found: list[Any] = [memoryview(message)]
    for number in numbers:
        found = [value for outer in found for value in _values(outer, number)]
    return found


def texts(message: bytes, *numbers: int) -> list[str]:
    return [str(value, "utf-8") for value in fields(message, *numbers)]


def output_names(model: bytes) -> list[str]:
    return texts(model, GRAPH, OUTPUT, 1)

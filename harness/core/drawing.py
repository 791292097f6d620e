"""Draws boxes and captions on frames, and lays frames out as sheets and videos."""

import math
import os
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.core.writer import Form, Writer

# Told apart with any kind of colour vision.
COLORS = {
    "truth": (0, 200, 150),
    "hit": (0, 200, 150),
    "missed": (255, 200, 0),
    "false": (255, 70, 200),
    "ignored": (150, 150, 150),
}
VIDEO_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
_FONT, _FONT_SCALE, _LINE = cv2.FONT_HERSHEY_SIMPLEX, 0.4, 14


class Mark(NamedTuple):
    kind: str  # one of COLORS
    box: Sequence[float]
    text: str = ""


def _label(image: Array, text: str, left: int, bottom: int, color: Sequence[int]) -> None:
    (width, _), _ = cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)
    left, bottom = max(0, min(left, image.shape[1] - width - 4)), max(_LINE, bottom)
    image[bottom - _LINE : bottom, left : left + width + 4] //= 3
    cv2.putText(image, text, (left + 2, bottom - 4), _FONT, _FONT_SCALE, color, 1, cv2.LINE_AA)


def annotated(
    image: Array, marks: Iterable[Mark], caption: str, widest: int | None = None
) -> Array:
    scale = min(1, max((widest or math.inf) / image.shape[1], 1 / image.shape[0]))
    if scale < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    drawn = image.copy()
    for mark in marks:
        x1, y1, x2, y2 = (round(min(max(edge * scale, -1e6), 1e6)) for edge in mark.box)
        cv2.rectangle(drawn, (x1 - 1, y1 - 1), (x2, y2), COLORS[mark.kind], 1)
        if mark.text:
            # A miss and a wrong name share a box, so one label goes below it.
            bottom = y2 + _LINE + 2 if mark.kind == "false" else y1 - 2
            _label(drawn, mark.text, x1, bottom, COLORS[mark.kind])
    if caption:
        _label(drawn, caption, 0, drawn.shape[0], (255, 255, 255))
    return drawn


def fitting_scale(image: Array, width: int, height: int) -> float:
    return float(min(width / image.shape[1], height / image.shape[0]))


def fitted(image: Array, width: int, height: int) -> Array:
    """Scaled to fit, on black."""
    scale = fitting_scale(image, width, height)
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    canvas = np.zeros((height, width, 3), np.uint8)
    canvas[: size[1], : size[0]] = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return canvas


def contact_sheet(tiles: Sequence[Array], columns: int) -> Array:
    width, height = (max(tile.shape[axis] for tile in tiles) for axis in (1, 0))
    columns = min(columns, len(tiles))
    cells = [fitted(tile, width, height) for tile in tiles]
    cells += [np.zeros_like(cells[0])] * (-len(cells) % columns)
    return np.vstack(
        [np.hstack(cells[start : start + columns]) for start in range(0, len(cells), columns)]
    )


def write_video(images: Iterable[Array], path: Path, fps: float, writer: Writer) -> None:
    with writer.writing(path, Form.MEDIA) as scratch:
        remaining = iter(images)
        first = next(remaining)
        size = first.shape[1] // 2 * 2, first.shape[0] // 2 * 2
        codec = cv2.VideoWriter.fourcc(*VIDEO_CODECS[path.suffix.lower()])
        video, written = cv2.VideoWriter(os.fsencode(scratch), codec, fps, size), 0  # type: ignore[call-overload]
        for image in chain([first], remaining):
            video.write(cv2.cvtColor(fitted(image, *size), cv2.COLOR_RGB2BGR))
            written += 1
        video.release()
        # OpenCV reports no failed write, so the file is played back.
        playback = cv2.VideoCapture(os.fsencode(scratch), cv2.CAP_FFMPEG)  # type: ignore[call-overload]
        if (readable := sum(iter(playback.grab, False))) < written:
            raise InputError(
                f"{path}: only {readable} of its {written} frames could be written. "
                "Check that the disk has space and that the folder is writable."
            )

"""Draws boxes and captions on frames, and lays frames out as sheets and videos."""

import math
import os
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from harness.core.boxes import Array, intersection
from harness.core.errors import InputError
from harness.core.writer import Form, Writer

# Told apart with any kind of colour vision.
COLORS = {
    "truth": (0, 200, 150),
    "hit": (0, 200, 150),
    "detected": (90, 180, 255),
    "missed": (255, 200, 0),
    "false": (255, 70, 200),
    "ignored": (150, 150, 150),
}
VIDEO_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
_FONT, _FONT_SCALE, _LINE = cv2.FONT_HERSHEY_SIMPLEX, 0.4, 14
_LABEL_TRIES = 4


class Mark(NamedTuple):
    kind: str  # one of COLORS
    box: Sequence[float]
    text: str = ""
    confidence: float = math.nan
    truth: int = -1  # for a miss, which of the matcher's objects it is

    @property
    def label(self) -> str:
        prefix = f"{self.kind} " * (self.kind in ("missed", "false"))
        suffix = "" if math.isnan(self.confidence) else f" {self.confidence:.2f}"
        return self.text and f"{prefix}{self.text}{suffix}"


def _label_width(text: str) -> int:
    return cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)[0][0] + 4


def _label(image: Array, text: str, left: int, top: int, color: Sequence[int]) -> None:
    image[top : top + _LINE, left : left + _label_width(text)] //= 3
    origin = left + 2, top + _LINE - 4
    cv2.putText(image, text, origin, _FONT, _FONT_SCALE, color, 1, cv2.LINE_AA)


def _free_place(image: Array, box: Array, width: int, taken: Array) -> Array:
    """A label's rectangle: near its box, and where it hides least of those that are `taken`."""
    x1, y1, x2, y2 = box
    steps = [_LINE * step for step in range(_LABEL_TRIES)]
    tops = [top for step in steps for top in (y1 - _LINE - 2 - step, y2 + 2 + step)]
    corners = np.array([(left, top) for top in tops for left in (x1, x2 - width)])
    corners = np.minimum(corners, (image.shape[1] - width, image.shape[0] - _LINE)).clip(0)
    places = np.hstack([corners, corners + np.array([width, _LINE])])
    return np.asarray(places[intersection(places[:, None], taken[None]).sum(axis=1).argmin()])


def shrunk(image: Array, scale: float) -> Array:
    """Never enlarged, and never to nothing."""
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA) if scale < 1 else image


def annotated(
    image: Array, marks: Iterable[Mark], caption: str, widest: int | None = None
) -> Array:
    scale = min(1, (widest or math.inf) / image.shape[1])
    drawn, marks = shrunk(image, scale).copy(), list(marks)
    boxes = np.array([mark.box for mark in marks], float).reshape(-1, 4)
    boxes = (boxes * scale).clip(-1e6, 1e6).round().astype(int)
    caption_top = max(0, drawn.shape[0] - _LINE)
    taken = np.vstack([boxes, [0, caption_top, _label_width(caption), drawn.shape[0]]])
    for mark, box in zip(marks, boxes, strict=True):
        x1, y1, x2, y2 = box.tolist()
        cv2.rectangle(drawn, (x1 - 1, y1 - 1), (x2, y2), COLORS[mark.kind], 1)
        if mark.label:
            place = _free_place(drawn, box, _label_width(mark.label), taken)
            taken = np.vstack([taken, place])
            _label(drawn, mark.label, int(place[0]), int(place[1]), COLORS[mark.kind])
    if caption:
        _label(drawn, caption, 0, caption_top, (255, 255, 255))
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

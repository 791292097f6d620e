"""Reads a video a frame at a time."""

import os
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.sources.datasets.listing import absolute
from harness.sources.h264 import stated_frame_rate

# A raw stream has no container, and so no timestamps.
_RAW_SUFFIXES = (".h264", ".264", ".h265", ".hevc", ".mjpeg", ".mjpg")
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"),
    *_RAW_SUFFIXES,
)
_ASSUMED_FPS = 30  # a Raspberry Pi camera's default
_HEADER_BYTES = 2**16
# Containers round their frame counts.
_COUNT_TOLERANCE = 0.98
_MOST_BAD_FRAMES = 300
_GAP_FRAMES = 3.5  # a longer pause than this means that frames are missing
_MATROSKA, _MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"


def has_video_suffix(path: str) -> bool:
    return path.lower().endswith(VIDEO_SUFFIXES)


def is_video(path: Path) -> bool:
    return has_video_suffix(path.name) and path.is_file()


def _capture(path: str) -> cv2.VideoCapture:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # quiet: we name the fault ourselves
    # As bytes, since OpenCV crashes on text that stands for a name which is not UTF-8.
    return cv2.VideoCapture(cast(str, os.fsencode(path)), cv2.CAP_FFMPEG)


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)


def _mp4_bytes(path: Path) -> int:
    """The sum of the sizes that its parts state."""
    end = 0
    with path.open("rb") as file:
        while end < path.stat().st_size:
            file.seek(end)
            head = file.read(16)
            size = int.from_bytes(head[:4])
            size = int.from_bytes(head[8:]) if size == 1 else size
            if size < 8 or not head[4:8].isalnum():
                break
            end += size
    return end


def _matroska_bytes(header: bytes) -> int:
    """0 where it was streamed, and so states no size."""
    before, _, rest = header.partition(_MATROSKA_SEGMENT)
    length = 9 - int.from_bytes(rest[:1]).bit_length()
    unknown = 2 ** (7 * length) - 1
    size = int.from_bytes(rest[:length]) & unknown
    return 0 if size == unknown else len(before) + 4 + length + size


def _has_lost_frames(path: Path, times: Sequence[float], stated_s: float) -> bool:
    """A count alone does not show it: headers count trimmed frames, or go by the sound's length."""
    header, steps = _header(path), np.diff(times) if times[1:] else np.zeros(1)
    gap_s = _GAP_FRAMES * float(np.median(steps))
    if header[4:8] == b"ftyp":
        return _mp4_bytes(path) > path.stat().st_size
    if header.startswith(_MATROSKA):
        return bool(steps.max() > gap_s) or _matroska_bytes(header) > path.stat().st_size
    # An AVI file states the length of its picture alone, and closes up over lost frames.
    return header.startswith(b"RIFF") and max(times) + gap_s < stated_s


def _filled_in(times: Sequence[float], fps: float) -> list[float]:
    """OpenCV gives 0 for a frame without a timestamp."""
    return list(accumulate(times, lambda last, time: time if time > last else last + 1 / fps))


def frame_times(path: Path) -> tuple[list[float], tuple[str, ...]]:
    """Each frame's time in seconds, and any notes. Headers miscount, so it is played through."""
    capture, times = _capture(str(absolute(path))), []
    while capture.grab():
        times.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
    if not times:
        raise InputError(f"{path}: not a readable video. Copy it again, or convert it to MP4.")
    notes, stated = [], int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    fps = capture.get(cv2.CAP_PROP_FPS) or _ASSUMED_FPS
    if any(capture.grab() for _ in range(_MOST_BAD_FRAMES)):
        notes.append(
            f"{path}: is damaged after its first {len(times)} frames. Only those are used."
        )
    elif len(times) < _COUNT_TOLERANCE * stated - 1 and _has_lost_frames(path, times, stated / fps):
        notes.append(
            f"{path}: only {len(times)} of its {stated} frames can be read. It is cut short or "
            "damaged, or the camera dropped frames."
        )
    if path.suffix.lower() in _RAW_SUFFIXES and stated <= 0:
        times, fps = [0.0] * len(times), stated_frame_rate(_header(path)) or 0
        if not fps:
            notes.append(
                f"{path}: found no frame rate, so {_ASSUMED_FPS} frames a second are assumed. For "
                f"another, convert it: ffmpeg -r RATE -i {path.name} -c copy {path.stem}.mp4"
            )
    return _filled_in(times, fps or _ASSUMED_FPS), tuple(notes)


@lru_cache(maxsize=2)
def _frame_size(path: str, changed_ns: int) -> tuple[int, int]:
    height, width = _Player(path).frame(0).shape[:2]
    return width, height


def frame_size(path: str) -> tuple[int, int]:
    return _frame_size(path, os.stat(path).st_ctime_ns)


class _Player:
    """Only ever plays forward, since seeking lands on the wrong frame in many files."""

    def __init__(self, path: str) -> None:
        self._path, self._capture, self._next = path, _capture(path), 0

    def frame(self, number: int) -> Array:
        if number < self._next:
            self._capture, self._next = _capture(self._path), 0
        for _ in range(number - self._next):
            self._capture.grab()
        read, image = self._capture.read()
        self._next = number + 1
        if not read:
            raise InputError(f"{self._path}: frame {number} cannot be read. Copy the video again.")
        return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


@lru_cache(maxsize=2)
def _player(path: str, content_key: str) -> _Player:
    return _Player(path)


def read_frame(path: str, content_key: str, number: int) -> Array:
    """Clips reach a worker in order, so its player goes on from where the last one stopped."""
    return _player(path, content_key).frame(number)

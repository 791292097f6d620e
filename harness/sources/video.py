"""Reads a video a frame at a time."""

import os
from functools import lru_cache
from pathlib import Path
from typing import cast

import cv2

from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.sources.datasets.listing import absolute

VIDEO_SUFFIXES = frozenset(
    (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".h264", ".mjpeg")
)
# Containers round their frame counts; a larger gap means that frames are lost.
_COUNT_TOLERANCE = 0.98


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()


def _capture(path: str) -> cv2.VideoCapture:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # quiet: we name the fault ourselves
    # As bytes, since OpenCV crashes on text that stands for a name which is not UTF-8.
    return cv2.VideoCapture(cast(str, os.fsencode(path)), cv2.CAP_FFMPEG)


def frame_times(path: Path) -> tuple[list[float], tuple[str, ...]]:
    """Each frame's time in seconds, and any notes. Headers miscount, so it is played through."""
    capture, times = _capture(str(absolute(path))), []
    while capture.grab():
        times.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
    if not times:
        raise InputError(f"{path}: not a readable video. Copy it again, or convert it to MP4.")
    stated = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    if len(times) >= _COUNT_TOLERANCE * stated - 1:
        return times, ()
    return times, (
        f"{path}: only {len(times)} of its {stated} frames can be read. Is it cut short?",
    )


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

"""Lines up numbered labels with the frames of a video, or with a folder of numbered images."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.core.errors import InputError
from harness.core.frames import Truth
from harness.core.images import IMAGE_SUFFIXES
from harness.sources.datasets.data_set import DataSet, Photo
from harness.sources.datasets.listing import names_in
from harness.sources.video import frame_times

ByFrame = Mapping[int, Sequence[Truth]]
_LAST_NUMBER = re.compile(r"([0-9]+)[^0-9]*\.\w+$")
_MOST_FRAMES = 1_000_000


def numbered_images(folder: Path) -> dict[int, str]:
    names: dict[int, str] = {}
    for name in names_in(folder, IMAGE_SUFFIXES):
        if (number := _LAST_NUMBER.search(name)) and names.setdefault(int(number[1]), name) != name:
            raise InputError(
                f"{folder}: {names[int(number[1])]} and {name} are the same frame. Keep only one."
            )
    return names


def image_sequence(
    path: Path, sequence: str, truth: ByFrame, names: Mapping[int, str], first: int, fps: float
) -> list[Photo]:
    """A frame that the labels skip has no objects. One that the folder skips is missing."""
    numbers = {*truth, *names}
    low, high = min(numbers, default=first), max(numbers, default=first - 1)
    if low < first or high - low >= _MOST_FRAMES:
        raise InputError(
            f"{path}: its frames run from {low} to {high}. Number them from {first}, "
            f"and keep to the limit of {_MOST_FRAMES:,} in a sequence."
        )
    return [
        Photo(
            names.get(number, f"{number:06}"),
            tuple(truth.get(number, ())),
            sequence,
            number - first,
            (number - first) / fps,
        )
        for number in range(low, high + 1)
    ]


def video_sequence(
    path: Path, video: Path, truth: ByFrame, first: int
) -> tuple[list[Photo], tuple[str, ...]]:
    """The photos, and any notes. `first` is the number that the labels give the first frame."""
    times, notes = frame_times(video)
    if outside := [number for number in truth if not 0 <= number - first < len(times)]:
        raise InputError(
            f"{path}: labels frame {max(outside)}, but {video} has {len(times)} frames. "
            "Give the video that was labelled."
        )
    photos = [
        Photo(video.name, tuple(truth.get(number + first, ())), video.stem, number, time)
        for number, time in enumerate(times)
    ]
    return photos, notes


def read_video(path: Path) -> DataSet:
    photos, notes = video_sequence(path, path, {}, 0)
    return DataSet(path, path.stem, photos, (path.parent,), (), "unlabelled video", False, notes)

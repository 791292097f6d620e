"""Footage as a run of photos: a video, a bag or numbered images, with any numbered labels."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.core.errors import InputError
from harness.core.frames import Truth
from harness.core.images import IMAGE_SUFFIXES
from harness.sources.bags import bag_files, read_cameras
from harness.sources.datasets.data_set import DataSet, Photo
from harness.sources.datasets.listing import absolute, names_in
from harness.sources.video import frame_times

ByFrame = Mapping[int, Sequence[Truth]]
_LAST_NUMBER = re.compile(r"([0-9]+)[^0-9]*\.\w+$")
MOST_FRAMES = 1_000_000


def numbered_images(folder: Path, prefix: str = "") -> dict[int, str]:
    names: dict[int, str] = {}
    for name in (one for one in names_in(folder, IMAGE_SUFFIXES) if one.startswith(prefix)):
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
    if low < first or high - low >= MOST_FRAMES:
        raise InputError(
            f"{path}: its frames run from {low} to {high}. Number them from {first}, "
            f"and keep to the limit of {MOST_FRAMES:,} in a sequence."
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


def read_bag(path: Path, topic: str | None = None) -> DataSet:
    cameras, notes = read_cameras(path, topic)
    bag = absolute(path)
    photos = [
        Photo(bag.name, (), message.topic, number, time, container=str(bag), message=message)
        for camera in cameras
        for number, (message, time) in enumerate(zip(*camera, strict=True))
    ]
    name = bag.name if bag.is_dir() else bag.stem
    name += "" if topic is None else f":{photos[0].sequence}"
    return DataSet(
        path, name, photos, (), (), "ROS bag", False, (*notes,), files=(*bag_files(path),)
    )

"""Images and videos that have no labels."""

from collections.abc import Sequence
from pathlib import Path

from harness.sources.datasets.listing import absolute
from harness.sources.datasets.photos import DataSet, Photo
from harness.sources.datasets.sequences import video_sequence


def read_images(folder: Path, files: Sequence[str]) -> DataSet:
    photos = [Photo(name, ()) for name in files]
    return DataSet(folder, "unlabelled images", absolute(folder).name, (), photos, (folder,), False)


def read_video(path: Path) -> DataSet:
    photos, notes = video_sequence(path, path, {}, 0)
    return DataSet(path, "unlabelled video", path.stem, (), photos, (path.parent,), False, notes)

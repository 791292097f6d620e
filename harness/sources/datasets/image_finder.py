"""Finds the images that a label file names, wherever they have moved to since."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from harness.core.errors import InputError
from harness.core.images import IMAGE_SUFFIXES
from harness.sources.datasets.data_set import DataSet, Photo, first_few
from harness.sources.datasets.listing import (
    absolute,
    counting_order,
    endings,
    folded,
    names_in,
    stem_of,
)


class _Finder:
    def __init__(self) -> None:
        self._listings: dict[str, dict[str, list[str]]] = {}

    def _by_stem(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            for name in names_in(Path(folder), IMAGE_SUFFIXES):
                self._listings[folder][stem_of(name)].append(name)
        return self._listings[folder]

    def _loosely(self, path: str) -> str | None:
        """Whatever its case, the form of its accents and its extension."""
        folder, name = os.path.split(path)
        stem, suffix = os.path.splitext(folded(name))
        similar = self._by_stem(folder).get(stem if suffix in IMAGE_SUFFIXES else stem + suffix, [])
        names = [found for found in similar if folded(found) == stem + suffix] or similar
        if len(names) > 1:
            raise InputError(
                f"{folder}: '{name}' could be any of {first_few(names)}. Keep only one."
            )
        return os.path.join(folder, names[0]) if names else None

    def find(self, file: str, folders: Sequence[str]) -> str | None:
        paths = [os.path.join(folder, ending) for ending in endings(file) for folder in folders]
        exact = next(filter(os.path.isfile, paths + [file] * os.path.isabs(file)), None)
        return exact or next(filter(None, map(self._loosely, paths)), None)


def locate_images(data: DataSet, images: Path | None) -> list[str | None]:
    """A path for each photo, or None where its image is missing."""
    finder, paths = _Finder(), []
    for part in data.parts or [data]:
        wanted = [images] if images and images.is_dir() else part.image_folders
        folders = [str(absolute(path)) for path in dict.fromkeys(wanted) if path.is_dir()]
        paths += [
            finder.find(photo.file, folders) or finder.find(photo.other_name, folders)
            for photo in part.photos
        ]
    return paths


def require_images(data: DataSet, images: Path | None, option: str) -> list[str]:
    paths = locate_images(data, images)
    missing = [photo.file for photo, path in zip(data.photos, paths, strict=True) if path is None]
    if missing:
        raise InputError(
            f"{data.path}: {len(missing)} of its {len(paths)} images are missing: "
            f"{first_few(missing)}. Give their folder with {option} DIR."
        )
    return [path for path in paths if path]


def _claimed(photos: Sequence[Photo], stems: Collection[str]) -> set[str]:
    """The stem of each photo's image. A photo's own name may or may not have an extension."""
    claimed = set()
    for photo in photos:
        names = (photo.file, *endings(photo.other_name)[-1:])
        keys = (key for name in names for key in (folded(name), stem_of(name)))
        claimed.add(next((key for key in keys if key in stems), ""))
    return claimed


def with_unlabelled_images(
    data: DataSet, images: Path | None, are_empty: bool, listed: Sequence[str] = ()
) -> DataSet:
    """Accounts for the images that have no label file: as empty frames, or as left out."""
    listings = (
        names_in(path, IMAGE_SUFFIXES) for path in ([images] if images else data.image_folders)
    )
    names = listed or next(filter(None, listings), [])
    claimed = _claimed(data.photos, set(map(stem_of, names)))
    extra = [name for name in names if stem_of(name) not in claimed]
    if not extra:
        return data
    fate = "count as having no objects" if are_empty else "are left out"
    note = f"{data.path}: {len(extra)} images have no label file, and {fate}: {first_few(extra)}."
    photos = [*data.photos, *(Photo(name, ()) for name in extra if are_empty)]
    photos.sort(key=lambda photo: counting_order(photo.file))
    return replace(data, photos=photos, notes=(*data.notes, note))

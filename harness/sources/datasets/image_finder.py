"""Finds the images that a label file names, wherever they have moved to since."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from harness.core.errors import InputError, first_few
from harness.core.images import IMAGE_SUFFIXES
from harness.sources.datasets.data_set import DataSet, Photo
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
        paths = [
            os.path.normpath(os.path.join(folder, ending))
            for ending in endings(file)
            for folder in folders
        ]
        exact = next(filter(os.path.isfile, paths + [file] * os.path.isabs(file)), None)
        return exact or next(filter(None, map(self._loosely, paths)), None)


def locate_images(data: DataSet, images: Path | None) -> Sequence[str | None]:
    """A path for each photo, or None where its image is missing."""
    if data.image_paths:
        return data.image_paths
    find, paths = cache(_Finder().find), []  # cached, since a video is asked for at every frame
    for part in data.parts or [data]:
        wanted = [images] if images and images.is_dir() else part.image_folders
        folders = tuple(str(absolute(path)) for path in dict.fromkeys(wanted) if path.is_dir())
        paths += [
            find(photo.file, folders) or find(photo.other_name, folders) or photo.container or None
            for photo in part.photos
        ]
    return paths


def image_names(labels: Path, stated: str) -> tuple[str, str]:
    """To try in turn. Tools pair files by name, and the stated one goes stale on renaming."""
    is_current = any(stem_of(name) == stem_of(labels.name) for name in endings(stated)[-1:])
    return (stated, "") if is_current else (labels.stem, stated)


def _claimed(photos: Sequence[Photo], stems: Collection[str]) -> set[str]:
    """The stem of each photo's image. A photo's own name may or may not have an extension."""
    claimed = set()
    for photo in photos:
        names = (*endings(photo.file)[-1:], *endings(photo.other_name)[-1:])
        keys = (key for name in names for key in (folded(name), stem_of(name)))
        claimed.add(next((key for key in keys if key in stems), ""))
    return claimed


def with_empty_frames(data: DataSet, images: Path | None, listed: Sequence[str] = ()) -> DataSet:
    """Adds the images that have no label file, for formats that then mean an empty one."""
    listings = (
        names_in(path, IMAGE_SUFFIXES) for path in ([images] if images else data.image_folders)
    )
    names = listed or next(filter(None, listings), [])
    claimed = _claimed(data.photos, set(map(stem_of, names)))
    extra = [name for name in names if stem_of(name) not in claimed]
    if not extra:
        return data
    note = (
        f"{data.path}: {len(extra)} images have no label file, and count as having no objects: "
        f"{first_few(extra)}."
    )
    photos = [*data.photos, *(Photo(name, ()) for name in extra)]
    photos.sort(key=lambda photo: counting_order(photo.file))
    return replace(data, photos=photos, notes=(*data.notes, note))

"""Finds the images that a label file names, wherever they have moved to since."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from harness.core.errors import InputError
from harness.core.images import IMAGE_SUFFIXES
from harness.sources.datasets.listing import absolute, endings, folded, names_in, stem_of
from harness.sources.datasets.photos import DataSet, some
from harness.sources.video import is_video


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
            raise InputError(f"{folder}: '{name}' could be any of {some(names)}. Keep only one.")
        return os.path.join(folder, names[0]) if names else None

    def find(self, file: str, folders: Sequence[str]) -> str | None:
        paths = [os.path.join(folder, ending) for ending in endings(file) for folder in folders]
        exact = next(filter(os.path.isfile, paths + [file] * os.path.isabs(file)), None)
        return exact or next(filter(None, map(self._loosely, paths)), None)


def locate_images(data: DataSet, images: Path | None) -> list[str | None]:
    """A path for each photo, or None where its image is missing."""
    if images is not None and not (images.is_dir() or is_video(images)):
        raise InputError(f"--images {images}: no such folder.")
    finder, paths = _Finder(), []
    for part in data.parts or [data]:
        wanted = [images] if images and images.is_dir() else part.image_folders
        folders = [str(absolute(path)) for path in dict.fromkeys(wanted) if path.is_dir()]
        paths += [
            finder.find(photo.file, folders) or finder.find(photo.other_name, folders)
            for photo in part.photos
        ]
    return paths


def require_images(data: DataSet, images: Path | None) -> list[str]:
    paths = locate_images(data, images)
    missing = [photo.file for photo, path in zip(data.photos, paths, strict=True) if path is None]
    if missing:
        raise InputError(
            f"{data.path}: {len(missing)} of its {len(paths)} images are missing: "
            f"{some(missing)}. Give their folder with --images DIR."
        )
    return [path for path in paths if path]

"""Finds the images that a label file names, wherever they have moved to since."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from harness.errors import InputError
from harness.scenes.images import IMAGE_SUFFIXES
from harness.scenes.photos import DataSet

_MISSING_SHOWN = 5


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _without_suffix(name: str) -> str:
    stem, suffix = os.path.splitext(name)
    return stem if suffix in IMAGE_SUFFIXES else name


class _Folder:
    def __init__(self, path: Path) -> None:
        self._path = str(path)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        images = defaultdict(list)
        for name in sorted(os.listdir(self._path)):
            stem, suffix = os.path.splitext(_folded(name))
            if suffix in IMAGE_SUFFIXES:
                images[stem].append(name)
        return images

    def exactly(self, parts: Sequence[str]) -> str | None:
        path = os.path.join(self._path, *parts)
        return path if os.path.isfile(path) else None

    def loosely(self, name: str) -> str | None:
        """Whatever its case, the form of its accents and its extension."""
        similar = self._by_stem.get(_without_suffix(_folded(name)), [])
        names = [found for found in similar if _folded(found) == _folded(name)] or similar
        if len(names) > 1:
            raise InputError(
                f"{self._path}: '{name}' could be any of {', '.join(names)}. Keep only one."
            )
        return os.path.join(self._path, names[0]) if names else None


def _find(file: str, folders: Sequence[_Folder]) -> str | None:
    parts = [part for part in file.replace("\\", "/").split("/") if part]
    # A stale path still ends in the right folders, so the longest ending that exists wins.
    for start in range(len(parts)):
        for folder in folders:
            if path := folder.exactly(parts[start:]):
                return path
    if os.path.isabs(file) and os.path.isfile(file):
        return file
    return next((path for folder in folders if parts and (path := folder.loosely(parts[-1]))), None)


def locate_images(data: DataSet, images: Path | None) -> list[str | None]:
    """A path for each photo, or None where its image is missing."""
    if images is not None and not images.is_dir():
        raise InputError(f"--images {images}: no such folder.")
    wanted = dict.fromkeys([images] if images else data.image_folders)
    folders = [_Folder(path.absolute()) for path in wanted if path.is_dir()]
    return [_find(photo.file, folders) for photo in data.photos]


def require_images(data: DataSet, images: Path | None) -> list[str]:
    paths = locate_images(data, images)
    missing = [photo.file for photo, path in zip(data.photos, paths, strict=True) if path is None]
    if missing:
        more = f" and {len(missing) - _MISSING_SHOWN} more" if len(missing) > _MISSING_SHOWN else ""
        raise InputError(
            f"{data.path}: {len(missing)} of its {len(paths)} images are missing: "
            f"{', '.join(missing[:_MISSING_SHOWN])}{more}. Give their folder with --images DIR."
        )
    return [path for path in paths if path]

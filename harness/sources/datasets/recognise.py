"""Finds the data set that a path stands for."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from harness.core.errors import InputError
from harness.core.frames import as_text
from harness.core.images import IMAGE_SUFFIXES
from harness.sources.datasets import mot, yolo
from harness.sources.datasets.data_set import DataSet, Photo, first_few, joined
from harness.sources.datasets.formats import (
    FORMATS,
    LABEL_SUFFIXES,
    read_label_file,
    read_labels_in,
)
from harness.sources.datasets.image_finder import locate_images
from harness.sources.datasets.listing import absolute, folders_under, names_in
from harness.sources.datasets.sequences import read_video
from harness.sources.video import VIDEO_SUFFIXES, is_video

_KINDS = f"images, a video, or labels as {', '.join(dict.fromkeys(one.name for one in FORMATS))}"
_MOST_FOLDERS = 20_000


def _read_images(folder: Path, files: Sequence[str]) -> DataSet:
    photos = [Photo(name, ()) for name in files]
    return DataSet(folder, absolute(folder).name, photos, (folder,), (), "unlabelled images", False)


def _read_file(path: Path, images: Path | None) -> DataSet:
    if is_video(path):
        labels = mot.labels_for(path)
        data = read_label_file(labels, path) if labels else None
        return replace(data, name=path.stem) if data else read_video(path)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return replace(_read_images(path.parent, [path.name]), name=path.stem)
    data = (
        yolo.read_yolo_config(path) if yolo.is_yolo_config(path) else read_label_file(path, images)
    )
    if data is None:
        raise InputError(
            f"{path}: not a format that eyechart reads. Give a scenario (.yaml), {_KINDS}."
        )
    return data


def _without_conversions(parts: Sequence[DataSet], images: Path | None) -> list[DataSet]:
    """Leaves out labels that only repeat, in another format, images that are labelled already."""
    if len({part.format for part in parts}) == 1:
        return list(parts)
    kept, format_of = [], dict[str | None, str]()
    # BDD100K's own labels go first, since conversions drop its weather and some of its classes.
    for part in sorted(parts, key=lambda part: not part.format.startswith("BDD")):
        paths = locate_images(part, images)
        if not all(path and format_of.get(path, part.format) != part.format for path in paths):
            kept.append(part)
            format_of |= dict.fromkeys(paths, part.format)
    return kept


def _labelled(path: Path, found: Sequence[DataSet], images: Path | None) -> DataSet:
    if len(found) == 1:
        data = found[0]
        # A file such as instances_val.json has a better name than its folder.
        return data if data.path.is_file() else replace(data, name=absolute(path).name)
    parts = _without_conversions(found, images)
    places = {id(part): os.path.relpath(part.path, path) for part in found}
    used = [places.pop(id(part)) for part in parts]
    notes = [f"{path}: {first_few(used)} are scored together. Name one to score it alone."]
    repeats = [
        f"{path}: {first_few([*places.values()])} only repeats these labels, and is not used."
    ]
    return joined(
        path, absolute(path).name, parts, notes * (len(used) > 1) + repeats * bool(places)
    )


def _noting_unused(data: DataSet, top: Path, folders: Sequence[Path]) -> DataSet:
    """Names the folders of images, and the videos, that no labels speak of."""
    media = [folder for folder in folders if names_in(folder, IMAGE_SUFFIXES)]
    media += [folder / name for folder in folders for name in names_in(folder, VIDEO_SUFFIXES)]
    if len(media) < 2:
        return data
    paths = set(filter(None, locate_images(data, None)))
    used = paths | set(map(os.path.dirname, paths))
    unused = [os.path.relpath(one, top) for one in media if str(absolute(one)) not in used]
    note = f"{top}: left out for lack of labels: {first_few(unused)}."
    return replace(data, notes=(*data.notes, note)) if unused else data


def _unlabelled(path: Path, folders: Sequence[Path]) -> DataSet:
    parts, unread = [], []
    for folder in folders:
        if files := names_in(folder, IMAGE_SUFFIXES):
            parts.append(_read_images(folder, files))
        parts += [read_video(folder / name) for name in names_in(folder, VIDEO_SUFFIXES)]
        unread += names_in(folder, LABEL_SUFFIXES)
    if not parts:
        raise InputError(f"{path}: nothing to run on in this folder. Looked for {_KINDS}.")
    notes = [
        f"{path}: runs without labels. These are in no known label format: {first_few(unread)}."
    ]
    return joined(path, absolute(path).name, parts, notes if unread else ())


def _read_folder(path: Path, images: Path | None) -> DataSet:
    if (config := yolo.config_in(path)) and yolo.split_of(config):
        return yolo.read_yolo_config(config)
    folders = list(islice(folders_under(path), _MOST_FOLDERS + 1))
    if len(folders) > _MOST_FOLDERS:
        raise InputError(f"{path}: holds over {_MOST_FOLDERS:,} folders. Give one data set.")
    found = [part for folder in folders for part in read_labels_in(folder, images)]
    if not found and (labels := yolo.labels_beside(path)) not in (path, absolute(path)):
        found = list(read_labels_in(labels, images))
    if not found:
        return _unlabelled(path, folders)
    data = _labelled(path, found, images)
    return data if images else _noting_unused(data, path, folders)


def read_data_set(path: Path, images: Path | None = None, option: str = "--images") -> DataSet:
    """`images` matters to formats whose labels leave out the frames that have no objects."""
    if images is not None and not (images.is_dir() or is_video(images)):
        raise InputError(f"{option} {images}: no such folder.")
    data = _read_folder(path, images) if path.is_dir() else _read_file(path, images)
    if not data.photos:
        raise InputError(f"{data.path}: lists no images.")
    return replace(data, name=as_text(data.name), notes=tuple(map(as_text, data.notes)))

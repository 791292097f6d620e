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
from harness.sources.datasets.image_finder import locate_images
from harness.sources.datasets.label_files import read_label_file, read_labels_in
from harness.sources.datasets.listing import absolute, folders_under, names_in
from harness.sources.datasets.photos import DataSet, joined, some
from harness.sources.datasets.unlabelled import read_images, read_video
from harness.sources.video import VIDEO_SUFFIXES, is_video

_FORMATS = "COCO, BDD100K, Pascal VOC, imglab, YOLO, KITTI or MOT labels, images or a video"
_LABEL_SUFFIXES = (".json", ".xml", ".txt", ".csv")
_MOST_FOLDERS = 20_000


def _read_file(path: Path, images: Path | None) -> DataSet:
    if is_video(path):
        labels = mot.labels_for(path)
        return replace(mot.read_mot(labels, path), name=path.stem) if labels else read_video(path)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return replace(read_images(path.parent, [path.name]), name=path.stem)
    data = read_label_file(path, images)
    if data is None:
        raise InputError(
            f"{path}: not a format that eyechart reads. Give a scenario (.yaml), {_FORMATS}."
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
    notes = [f"{path}: {some(used)} are scored together. Name one to score it alone."]
    repeats = [f"{path}: {some([*places.values()])} only repeats these labels, and is not used."]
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
    note = f"{top}: left out for lack of labels: {some(unused)}."
    return replace(data, notes=(*data.notes, note)) if unused else data


def _unlabelled(path: Path, folders: Sequence[Path]) -> DataSet:
    parts, unread = [], []
    for folder in folders:
        if files := names_in(folder, IMAGE_SUFFIXES):
            parts.append(read_images(folder, files))
        parts += [read_video(folder / name) for name in names_in(folder, VIDEO_SUFFIXES)]
        unread += names_in(folder, _LABEL_SUFFIXES)
    if not parts:
        raise InputError(f"{path}: nothing to run on in this folder. Looked for {_FORMATS}.")
    notes = [f"{path}: runs without labels. These are in no known label format: {some(unread)}."]
    return joined(path, absolute(path).name, parts, notes if unread else ())


def _read_folder(path: Path, images: Path | None) -> DataSet:
    if (config := yolo.config_in(path)) and yolo.split_of(config):
        return yolo.read_yolo_config(config)
    folders = list(islice(folders_under(path), _MOST_FOLDERS + 1))
    if len(folders) > _MOST_FOLDERS:
        raise InputError(f"{path}: holds over {_MOST_FOLDERS:,} folders. Give one data set.")
    found = [part for folder in folders for part in read_labels_in(folder, images)]
    if not found and (labels := yolo.labels_beside(path)) not in (path, absolute(path)):
        found = read_labels_in(labels, images)
    if not found:
        return _unlabelled(path, folders)
    data = _labelled(path, found, images)
    return data if images else _noting_unused(data, path, folders)


def read_data_set(path: Path, images: Path | None = None) -> DataSet:
    """`images` matters to formats whose labels leave out the frames that have no objects."""
    data = _read_folder(path, images) if path.is_dir() else _read_file(path, images)
    if not data.photos:
        raise InputError(f"{data.path}: lists no images.")
    return replace(data, name=as_text(data.name), notes=tuple(map(as_text, data.notes)))

"""Finds the data set that a path stands for, and accounts for every file in it."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from harness.core.class_names import class_key
from harness.core.errors import InputError, first_few
from harness.core.frames import as_text
from harness.core.images import IMAGE_SUFFIXES
from harness.sources.bags import BAG_SUFFIXES, bag_files, split_topic
from harness.sources.datasets import cvat, mot, yolo
from harness.sources.datasets.data_set import DataSet, Photo, joined
from harness.sources.datasets.formats import FORMATS, read_label_file, read_labels_in
from harness.sources.datasets.image_finder import locate_images
from harness.sources.datasets.listing import absolute, folders_under, names_in
from harness.sources.datasets.placing import placed
from harness.sources.datasets.sequences import read_bag, read_video
from harness.sources.datasets.yolo_splits import read_yolo_config, split_of
from harness.sources.video import VIDEO_SUFFIXES, is_video

_FORMAT_NAMES = ", ".join(dict.fromkeys(one.name for one in FORMATS))
_KINDS = f"images, a video, a ROS bag, or labels as {_FORMAT_NAMES}"
_MEDIA_SUFFIXES = (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, *BAG_SUFFIXES)
_MOST_FOLDERS = 20_000


def _read_images(folder: Path, files: Sequence[str]) -> DataSet:
    photos = [Photo(name, ()) for name in files]
    return DataSet(folder, absolute(folder).name, photos, (folder,), (), "unlabelled images", False)


def _read_file(path: Path, images: Path | None) -> DataSet:
    if is_video(path):
        labels = mot.labels_for(path) or cvat.labels_for(path)
        data = read_label_file(labels, path) if labels else None
        return replace(data, name=path.stem) if data else read_video(path)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return replace(_read_images(path.parent, [path.name]), name=path.stem)
    if yolo.is_yolo_config(path):
        return read_yolo_config(path)
    if data := read_label_file(path, images):
        return data
    raise InputError(
        f"{path}: not a format that eyechart reads. Give a scenario (.yaml), {_KINDS}."
    )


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
    used, notes = [places.pop(id(part)) for part in parts], []
    if len(used) > 1:
        notes.append(f"{path}: {first_few(used)} are scored together. Name one to score it alone.")
    if repeats := first_few([*places.values()]):
        notes.append(f"{path}: {repeats} only repeats these labels, and is not used.")
    data = joined(path, absolute(path).name, parts, notes)
    return replace(data, files=tuple(file for part in found for file in part.files))


def _unlabelled(folders: Sequence[Path]) -> Iterator[DataSet]:
    for folder in folders:
        if files := names_in(folder, IMAGE_SUFFIXES):
            yield _read_images(folder, files)
        yield from (read_video(folder / name) for name in names_in(folder, VIDEO_SUFFIXES))
        bags = (
            [folder] if bag_files(folder) else map(folder.joinpath, names_in(folder, BAG_SUFFIXES))
        )
        yield from map(read_bag, bags)


def _read_folder(path: Path, folders: Sequence[Path], images: Path | None) -> DataSet:
    if (config := yolo.config_in(path)) and split_of(config):
        return read_yolo_config(config)
    found = [part for folder in folders for part in read_labels_in(folder, images)]
    if not found and (labels := yolo.labels_beside(path)) not in (path, absolute(path)):
        found = list(read_labels_in(labels, images))
    if found:
        return _labelled(path, found, images)
    if parts := list(_unlabelled(folders)):
        return joined(path, absolute(path).name, parts)
    raise InputError(f"{path}: nothing to run on in this folder. Looked for {_KINDS}.")


def _unused_files(top: Path, folders: Sequence[Path], data: DataSet) -> Iterator[str]:
    """Notes on the files in `folders`, and the images beside those in use, that were not read."""
    paths = set(filter(None, data.image_paths))
    used = paths | set(map(os.path.abspath, data.files))
    # A file that speaks for one image or video does not make a source of all that lie beside it.
    beside = (
        set(map(os.path.dirname, paths)) if data.labelled and (folders or len(paths) > 1) else ()
    )
    suffixes = dict.fromkeys(sorted(beside), tuple(IMAGE_SUFFIXES))
    suffixes |= dict.fromkeys(map(os.path.abspath, folders), ("",))
    unused = [
        os.path.relpath(file, top)
        for folder, wanted in suffixes.items()
        for name in names_in(Path(folder), wanted)
        if (file := os.path.join(folder, name)) not in used
    ]
    if media := [name for name in unused if name.lower().endswith(_MEDIA_SUFFIXES)]:
        count = f"{len(media)} images or videos are" if media[1:] else "1 image or video is"
        yield f"{top}: {count} left out, for lack of labels in what was read: {first_few(media)}."
    if others := [name for name in unused if not name.lower().endswith(_MEDIA_SUFFIXES)]:
        unlabelled = "" if data.labelled else "runs without labels, and "
        count = f"{len(others)} other files are" if others[1:] else "1 other file is"
        yield f"{top}: {unlabelled}{count} not used: {first_few(others)}."


def _similar_classes(data: DataSet) -> Iterator[str]:
    spellings = defaultdict(list)
    for name in data.classes:
        spellings[class_key(name).strip(".,")].append(repr(name))
    if similar := [" and ".join(names) for names in spellings.values() if names[1:]]:
        yield f"{data.path}: {first_few(similar)} are separate classes. To join them, use --map."


def read_data_set(path: Path, images: Path | None = None, option: str = "--images") -> DataSet:
    """With its images found, where they are there, and its boxes checked against them."""
    if images is not None and not (images.is_dir() or is_video(images)):
        raise InputError(f"{option} {images}: no such folder.")
    path, topic = split_topic(path)
    folders = list(islice(folders_under(path), _MOST_FOLDERS + 1)) if path.is_dir() else []
    if len(folders) > _MOST_FOLDERS:
        raise InputError(f"{path}: holds over {_MOST_FOLDERS:,} folders. Give one data set.")
    if bag_files(path):
        data = read_bag(path, topic)
    else:
        data = _read_folder(path, folders, images) if folders else _read_file(path, images)
    if not data.photos:
        raise InputError(f"{data.path}: lists no images.")
    data = placed(replace(data, image_paths=locate_images(data, images)))
    unused = _unused_files(path if folders else path.parent, folders, data)
    notes = (*data.notes, *_similar_classes(data), *unused)
    return replace(data, name=as_text(data.name), notes=tuple(map(as_text, notes)))

"""Reads the split of a data set that a YOLO YAML file names."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.core.errors import InputError
from harness.core.files import read_text
from harness.core.images import IMAGE_SUFFIXES
from harness.core.yaml_file import YamlFile
from harness.sources.datasets.data_set import (
    DataSet,
    joined,
)
from harness.sources.datasets.image_finder import with_empty_frames
from harness.sources.datasets.label_file import (
    label_files,
)
from harness.sources.datasets.listing import absolute, endings, folders_under, names_in, stem_of
from harness.sources.datasets.yolo import (
    SPLITS,
    Names,
    by_lower_key,
    config_names,
    labels_beside,
    read_files,
)


def _existing(entry: str, tops: Sequence[Path], least: int = 1) -> Path | None:
    """The longest ending of `entry` that exists, cut to no fewer than `least` parts."""
    known = endings(entry)
    least = 1 if entry.startswith(".") and len(known) == 2 else least
    paths = [top / ending for ending in known[: max(1, len(known) + 1 - least)] for top in tops]
    return next(filter(os.path.exists, [Path(entry)] * os.path.isabs(entry) + paths), None)


def _read_listed(path: Path, tops: Sequence[Path], names: Names) -> list[DataSet]:
    """A split that is a text file, with an image's path on each line."""
    by_folder = defaultdict(list)
    for line in filter(None, map(str.strip, read_text(path).splitlines())):
        image = _existing(line, [path.parent, *tops])
        if image is None:
            raise InputError(f"{path}: lists {line}, which is missing. Restore it or take it out.")
        by_folder[image.parent].append(image.name)
    parts = []
    for folder, images in by_folder.items():
        labels = labels_beside(folder)
        stems = set(map(stem_of, images))
        paths = (labels / name for name in label_files(labels) if stem_of(name) in stems)
        data = read_files(labels, paths, names, folder)
        data = replace(data, files=(*data.files, path))
        parts.append(with_empty_frames(data, None, images))
    return parts


def _read_split(path: Path, names: Names) -> list[DataSet]:
    parts = []
    for folder in folders_under(path):
        labels = labels_beside(folder)
        if names_in(folder, IMAGE_SUFFIXES) or (labels != folder and label_files(labels)):
            data = read_files(labels, map(labels.joinpath, label_files(labels)), names, folder)
            parts.append(with_empty_frames(data, None))
    return parts


def split_of(config: Path) -> str | None:
    """The validation split, or failing that the test or the training split."""
    content = by_lower_key(YamlFile(config).content)
    return next((name for name in SPLITS if content.get(name)), None)


def _refuse_unknown_splits(config: YamlFile, root: Path) -> None:
    """So that the training images are never scored in place of a split with an unusual name."""
    for key, value in config.content.items():
        entry = value[0] if isinstance(value, list) and value else value
        is_known = str(key).lower() in (*SPLITS, "path", "names")
        if isinstance(entry, str) and not is_known and _existing(entry, [root, config.path.parent]):
            raise config.error([key], f"{key}: is not a known split. To score it, call it `val`.")


def read_yolo_config(path: Path) -> DataSet:
    config = YamlFile(path)
    names, content = config_names(config), by_lower_key(config.content)
    split = split_of(path)
    if split is None:
        raise InputError(
            f"{path}: names no images. Add `val: images/val`, or give the labels' folder."
        )
    root = _existing(str(content.get("path") or "."), [path.parent]) or path.parent
    if split.startswith("train"):
        _refuse_unknown_splits(config, root)
    entries, parts = content[split], []
    for entry in map(str, entries if isinstance(entries, list) else [entries]):
        # A bare `images`, left over from valid/images, could hold any split.
        found = _existing(entry, [root, path.parent], least=2)
        if found is None:
            raise config.error([split], f"{split}: {entry} is not there. Correct the path.")
        parts += (
            _read_listed(found, [root], names) if found.is_file() else _read_split(found, names)
        )
    if not any(photo.normalised for part in parts for photo in part.photos):
        raise config.error(
            [split],
            f"{split}: found no label files for {entries}. Put them in `labels`, beside `images`.",
        )
    notes = []
    if split.startswith("train"):
        notes.append(f"{path}: has no `val` or `test` split, so its training images are scored.")
    elif any(content.get(name) for name in SPLITS if name != split):
        notes.append(f"{path}: only its `{split}` split is used. For another, give its folder.")
    return joined(path, absolute(path).parent.name, parts, notes)

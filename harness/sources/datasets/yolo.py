"""YOLO labels: a text file for each image, with boxes as fractions of its size."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import InputError
from harness.core.files import read_text
from harness.core.frames import Truth
from harness.core.images import IMAGE_SUFFIXES
from harness.core.yaml_file import YAML_SUFFIXES, YamlFile
from harness.sources.datasets.data_set import DataSet, Photo, checked_box, joined
from harness.sources.datasets.image_finder import with_unlabelled_images
from harness.sources.datasets.label_file import (
    LabelFile,
    class_names,
    is_number,
    label_files,
    rows,
    whole_number,
)
from harness.sources.datasets.listing import absolute, endings, folders_under, names_in, stem_of

NAME = "YOLO"
_SPLITS = ("val", "valid", "test", "train")
_NAME_FILES = ("classes.txt", "labels.txt", "_darknet.labels")
_LARGEST_SHARE = 1.5  # a box may overhang its image, but not by this much


class Names(NamedTuple):
    path: Path
    by_number: Mapping[int, str]
    has_keypoints: bool = False


def is_yolo_config(path: Path) -> bool:
    if path.suffix.lower() not in YAML_SUFFIXES:
        return False
    content = YamlFile(path).content
    return (
        isinstance(content, dict)
        and "names" in content
        and bool(content.keys() & {*_SPLITS, "nc", "path"} or len(content) == 1)
    )


def config_in(folder: Path) -> Path | None:
    configs = [
        path for name in names_in(folder, YAML_SUFFIXES) if is_yolo_config(path := folder / name)
    ]
    if len(configs) > 1:
        raise InputError(
            f"{folder}: both {configs[0].name} and {configs[1].name} name classes. "
            "Give the one to use."
        )
    return configs[0] if configs else None


def _config_names(config: YamlFile) -> Names:
    content = config.as_written()
    names = content["names"]
    numbered = names if isinstance(names, dict) else dict(enumerate(names))
    if isinstance(names, str) or not all(isinstance(name, str) for name in numbered.values()):
        raise config.error(["names"], "names: expected a list such as [ball, can].")
    place = f"{config.path}: names"
    by_number = {
        whole_number(place, "class", str(key)): name.strip() for key, name in numbered.items()
    }
    return Names(config.path, by_number, "kpt_shape" in content)


def _names_near(folder: Path) -> Names:
    here = absolute(folder)
    for top in (here, *here.parents[:2]):
        for name in (*_NAME_FILES, *names_in(top, (".names",))):
            if (top / name).is_file():
                return Names(top / name, dict(enumerate(class_names(top / name))))
        if config := config_in(top):
            return _config_names(YamlFile(config))
    raise InputError(
        f"{folder}: these YOLO labels number their classes, and nothing names them. "
        "Put classes.txt beside them, with a name on each line."
    )


def _truth(place: str, columns: Sequence[str], names: Names) -> Truth:
    if len(columns) < 5 or not (len(columns) % 2 or names.has_keypoints):
        raise InputError(
            f"{place}: a YOLO line is class, centre x, centre y, width and height, parted by "
            f"spaces, and this one has {len(columns)} columns."
        )
    number = whole_number(place, "class", columns[0])
    if number not in names.by_number:
        raise InputError(f"{place}: class {number} has no name in {names.path}. Add it there.")
    if len(columns) == 5 or names.has_keypoints:
        x, y, right, bottom = checked_box(place, columns[1:5], sized=True)
        box = (x - (right - x) / 2, y - (bottom - y) / 2, (x + right) / 2, (y + bottom) / 2)
    else:  # an outline
        points = [checked_box(place, [*columns[n : n + 2]] * 2) for n in range(1, len(columns), 2)]
        xs, ys, *_ = zip(*points, strict=True)
        box = (min(xs), min(ys), max(xs), max(ys))
    if max(map(abs, box)) > _LARGEST_SHARE:
        raise InputError(f"{place}: YOLO boxes are shares from 0 to 1. Divide by the image's size.")
    return Truth(names.by_number[number], *box)


def _sibling(folder: Path, old: str, new: str) -> Path:
    """Labels and images mirror each other's folders."""
    parts = list(absolute(folder).parts)
    places = [place for place, part in enumerate(parts) if part.lower() == old]
    for place in places[-1:]:
        parts[place] = new
    return Path(*parts)


def _data_set(labels: Path, paths: Iterable[Path], names: Names, *image_folders: Path) -> DataSet:
    photos = [
        Photo(path.stem, tuple(_truth(*row, names) for row in rows(path)), normalised=True)
        for path in paths
    ]
    classes = tuple(dict.fromkeys(names.by_number.values()))
    return DataSet(labels, absolute(labels).name, photos, image_folders, classes, NAME)


def is_yolo(file: LabelFile) -> bool:
    return any(
        len(row) >= 5 and row[0].removesuffix(".0").isdecimal() and is_number(row[1])
        for row in file.first_rows
    )


def is_named_as_labels(file: LabelFile) -> bool:
    """Whatever they hold, files in `labels` or named after images are labels."""
    if file.siblings and file.path.name != file.siblings[0]:
        return False  # the first has spoken for them all
    images = set(map(stem_of, names_in(file.path.parent, IMAGE_SUFFIXES)))
    is_paired = any(stem_of(path.name) in images for path in file.group)
    return is_paired or absolute(file.path).parent.name == "labels"


def read(file: LabelFile) -> DataSet:
    labels = file.path.parent
    folders = (labels, _sibling(labels, "labels", "images"), absolute(labels).parent / "images")
    data = _data_set(labels, file.group, _names_near(labels), *folders)
    return with_unlabelled_images(data, file.images, True) if file.siblings else data


def labels_beside(images: Path) -> Path:
    return images if label_files(images) else _sibling(images, "images", "labels")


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
        data = _data_set(labels, paths, names, folder)
        parts.append(with_unlabelled_images(data, None, True, images))
    return parts


def _read_split(path: Path, names: Names) -> list[DataSet]:
    parts = []
    for folder in folders_under(path):
        labels = labels_beside(folder)
        if names_in(folder, IMAGE_SUFFIXES) or (labels != folder and label_files(labels)):
            data = _data_set(labels, map(labels.joinpath, label_files(labels)), names, folder)
            parts.append(with_unlabelled_images(data, None, True))
    return parts


def split_of(config: Path) -> str | None:
    """The validation split, or failing that the test or the training split."""
    content = YamlFile(config).content
    return next((name for name in _SPLITS if content.get(name)), None)


def read_yolo_config(path: Path) -> DataSet:
    config = YamlFile(path)
    names, content = _config_names(config), config.content
    split = split_of(path)
    if split is None:
        raise InputError(
            f"{path}: names no images. Add `val: images/val`, or give the labels' folder."
        )
    root = _existing(str(content.get("path") or "."), [path.parent]) or path.parent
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
    others = [name for name in _SPLITS if name != split and content.get(name)]
    notes = [f"{path}: only its `{split}` split is used. For another, give that split's folder."]
    return joined(path, absolute(path).parent.name, parts, notes if others else ())

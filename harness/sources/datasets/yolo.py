"""YOLO labels: a text file for each image, with boxes as fractions of its size."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from harness.core.errors import InputError
from harness.core.frames import Truth
from harness.core.images import IMAGE_SUFFIXES
from harness.core.yaml_file import YAML_SUFFIXES, YamlFile
from harness.sources.datasets.data_set import (
    LARGEST_FRACTION,
    Box,
    DataSet,
    Photo,
    box_around,
    checked_box,
    class_name,
)
from harness.sources.datasets.image_finder import with_empty_frames
from harness.sources.datasets.label_file import (
    LabelFile,
    class_names,
    is_number,
    label_files,
    rows,
    whole_number,
)
from harness.sources.datasets.listing import absolute, names_in, stem_of
from harness.sources.datasets.outlines import Outline, Polygons

NAME = "YOLO"
# The first that a YAML has is scored.
SPLITS = ("val", "valid", "validation", "eval", "test", "testing", "train", "training")
_NAME_FILES = ("classes.txt", "labels.txt", "_darknet.labels")
_CLIPPED = 0.02  # a detector's boxes overhang the image by no more than this


class Names(NamedTuple):
    path: Path
    by_number: Mapping[int, str]
    has_keypoints: bool = False


def by_lower_key(content: Mapping[object, Any]) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in content.items()}


def is_yolo_config(path: Path) -> bool:
    if path.suffix.lower() not in YAML_SUFFIXES:
        return False
    content = YamlFile(path).content
    return (
        isinstance(content, dict)
        and "names" in content
        and bool(by_lower_key(content).keys() & {*SPLITS, "nc", "path"} or len(content) == 1)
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


def config_names(config: YamlFile) -> Names:
    content = config.as_written()
    names = content["names"]
    numbered = names if isinstance(names, dict) else dict(enumerate(names))
    if isinstance(names, str) or not all(isinstance(name, str) for name in numbered.values()):
        raise config.error(["names"], "names: expected a list such as [ball, can].")
    place = f"{config.path}: names"
    by_number = {
        whole_number(place, "class", str(key)): class_name(f"{place}: {key}", name)
        for key, name in numbered.items()
    }
    return Names(config.path, by_number, "kpt_shape" in content)


def _names_near(folder: Path) -> Names:
    here = absolute(folder)
    for top in (here, *here.parents[:2]):
        for name in (*_NAME_FILES, *names_in(top, (".names",))):
            if (top / name).is_file():
                return Names(top / name, dict(enumerate(class_names(top / name))))
        if config := config_in(top):
            return config_names(YamlFile(config))
    raise InputError(
        f"{folder}: these YOLO labels number their classes, and nothing names them. "
        "Put classes.txt beside them, with a name on each line."
    )


def _ends_in_confidence_and_id(paths: Sequence[Path]) -> bool:
    """A tracker's lines are as long as an outline's, but every one ends in a whole number."""
    ends = []
    for _, columns in (row for path in paths for row in rows(path) if len(row[1]) > 6):
        if not (columns[-1].isdecimal() and is_number(columns[-2]) and 0 < float(columns[-2]) <= 1):
            return False
        ends.append((len(columns), float(columns[-1])))
    # An outline that ends on the image's edge may end in 0 or 1 too, but not all of them will.
    return len(ends) > 2 or any(length == 7 or track > 1 for length, track in ends)


def _has_keypoints(values: Sequence[str]) -> bool:
    """After the box come two or more of x, y and a visibility of 0, 1 or 2."""
    flags = [value.rstrip("0").rstrip(".") for value in values[6::3]]
    is_flagged = len(flags) > 1 and set(flags) <= {"", "0", "1", "2"}
    return len(values) % 3 == 1 and is_flagged and ("2" in flags or len(flags) > 2)


def _extra_columns(values: Sequence[str], names: Names, is_tracked: Callable[[], bool]) -> int:
    """How many of those after the class are a confidence or an id."""
    if len(values) <= 4 or names.has_keypoints or _has_keypoints(values):
        return 0
    return 1 if len(values) == 5 else 2 * is_tracked()


def _coordinates(values: Sequence[str], names: Names, extras: int) -> int:
    """How many of those after the class are the box or the outline."""
    is_box = len(values) == 4 or names.has_keypoints or _has_keypoints(values)
    return 4 if is_box else len(values) - extras


def _outline(values: Sequence[str], names: Names, extras: int) -> Outline | None:
    count = _coordinates(values, names, extras)
    return Outline(Polygons([" ".join(values[:count])])) if count > 4 else None


def _box(place: str, values: Sequence[str], names: Names, extras: int) -> Box:
    """`values` follow the class: a box or an outline, and then keypoints or `extras`."""
    count = _coordinates(values, names, extras)
    if len(values) < 4 or count % 2:
        raise InputError(
            f"{place}: a YOLO line is class, centre x, centre y, width and height, separated by "
            f"spaces, and this one has {len(values) + 1} columns."
        )
    if count > 4:
        return box_around(place, [values[n : n + 2] for n in range(0, count, 2)])
    x, y, right, bottom = checked_box(place, values[:4], sized=True)
    box = (x - (right - x) / 2, y - (bottom - y) / 2, (x + right) / 2, (y + bottom) / 2)
    last = float(values[-1]) if extras and is_number(values[-1]) else -1.0
    is_extra = 0 <= last <= 1 or (last > 0 and last.is_integer())
    if extras and not (is_extra and min(box) > -_CLIPPED and max(box) < 1 + _CLIPPED):
        raise InputError(
            f"{place}: has {len(values) + 1} columns, which do not read as a class and a box, and "
            "then a confidence or an id. Keep only class, centre x, centre y, width and height."
        )
    return box


def _truth(place: str, columns: Sequence[str], names: Names, extras: int) -> Truth:
    box = _box(place, columns[1:], names, extras)
    number = whole_number(place, "class", columns[0])
    if number not in names.by_number:
        raise InputError(f"{place}: class {number} has no name in {names.path}. Add it there.")
    if max(map(abs, box)) > LARGEST_FRACTION:
        raise InputError(f"{place}: YOLO boxes run from 0 to 1. Divide by the image's size.")
    return Truth(names.by_number[number], *box)


def _sibling(folder: Path, old: str, new: str) -> Path:
    """Labels and images mirror each other's folders."""
    parts = list(absolute(folder).parts)
    places = [place for place, part in enumerate(parts) if part.lower() == old]
    for place in places[-1:]:
        parts[place] = new
    return Path(*parts)


def read_files(labels: Path, paths: Iterable[Path], names: Names, *image_folders: Path) -> DataSet:
    files, photos, predicted = tuple(paths), [], 0
    is_tracked = cache(lambda: _ends_in_confidence_and_id(files))
    for path in files:
        truth, outlines = [], []
        for place, columns in rows(path):
            extras = _extra_columns(columns[1:], names, is_tracked)
            truth.append(_truth(place, columns, names, extras))
            outlines.append(_outline(columns[1:], names, extras))
            predicted += extras > 0
        photos.append(Photo(path.stem, tuple(truth), normalised=True, outlines=tuple(outlines)))
    note = f"{labels}: {predicted} lines end in a confidence or an id, which is not used."
    classes = tuple(dict.fromkeys(names.by_number.values()))
    data = DataSet(labels, absolute(labels).name, photos, image_folders, classes, NAME)
    return replace(data, notes=(note,) if predicted else (), files=(*files, names.path))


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
    data = read_files(labels, file.group, _names_near(labels), *folders)
    return with_empty_frames(data, file.images) if file.siblings else data


def labels_beside(images: Path) -> Path:
    return images if label_files(images) else _sibling(images, "images", "labels")

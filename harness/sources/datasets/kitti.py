"""KITTI's labels: for objects a text file per image, for tracking a text file per sequence."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.core.class_names import class_key
from harness.core.errors import InputError
from harness.core.frames import EVERY_CLASS, Truth
from harness.sources.datasets.data_set import DataSet, Photo, checked_box, class_name, expecting
from harness.sources.datasets.label_file import LabelFile, is_number, rows, whole_number
from harness.sources.datasets.listing import absolute
from harness.sources.datasets.sequences import image_sequence, numbered_images

# Near misses that KITTI's own evaluation forgives.
_COVERS = {"van": "Car", "personsitting": "Pedestrian"}
_CLASSES = ("Car", "Van", "Truck", "Pedestrian", "Person_sitting", "Cyclist", "Tram", "Misc")
# The limits of the devkit's hardest level. Tracking labels give truncation as 0, 1 or 2.
_LEAST_HEIGHT, _MOST_OCCLUSION, _MOST_TRUNCATION = 25, 2, 0.5
# The longer of each has a score at its end.
_OBJECT_COLUMNS, _TRACKING_COLUMNS = (15, 16), (17, 18)
_FPS = 10


def _truth(place: str, columns: Sequence[str], track: int | None = None) -> Truth:
    label, box = class_name(place, columns[0]), checked_box(place, columns[4:8])
    if not columns[1].lstrip("+-")[:1].isdigit():
        raise InputError(f"{place}: a KITTI class is one word. Join '{label} {columns[1]}' with _.")
    if class_key(label) == "dontcare":
        return Truth("", *box, True, EVERY_CLASS)
    with expecting("KITTI", place):
        truncation, occlusion, x, z = (float(columns[n]) for n in (1, 2, 11, 13))
    # Other data sets borrow this format, with zeros or -1000 for a position that they lack.
    has_position = 0 < z < math.inf and math.isfinite(x)
    if track is None:
        is_small = (has_position or label in _CLASSES) and box[3] - box[1] < _LEAST_HEIGHT
        too_hard = is_small or truncation > _MOST_TRUNCATION or occlusion > _MOST_OCCLUSION
    else:
        label = "Person_sitting" if label == "Person" else label
        too_hard = truncation > 0 or occlusion > _MOST_OCCLUSION
    return Truth(
        label,
        *box,
        ignore=too_hard,
        covers=_COVERS.get(class_key(label), label if too_hard else ""),
        object_id=-1 if track is None else track,
        distance_m=math.hypot(x, z) if has_position else math.nan,
        occlusion=occlusion if 0 <= occlusion <= 3 else math.nan,
    )


def _rows(path: Path, counts: tuple[int, int]) -> Iterator[tuple[str, list[str]]]:
    for place, columns in rows(path):
        if len(columns) not in counts:
            raise InputError(
                f"{place}: a KITTI line here has {counts[0]} columns separated by spaces, "
                f"and this one has {len(columns)}."
            )
        yield place, columns


def is_object(file: LabelFile) -> bool:
    return absolute(file.path).parent.name == "label_2" or any(
        len(row) in _OBJECT_COLUMNS and not is_number(row[0]) and is_number(row[4])
        for row in file.first_rows
    )


def is_tracking(file: LabelFile) -> bool:
    return absolute(file.path).parent.name == "label_02" or any(
        len(row) in _TRACKING_COLUMNS and all(map(is_number, row[:2])) and not is_number(row[2])
        for row in file.first_rows
    )


def read_objects(file: LabelFile) -> DataSet:
    photos = [
        Photo(path.stem, tuple(_truth(*row) for row in _rows(path, _OBJECT_COLUMNS)))
        for path in file.group
    ]
    here = absolute(file.path.parent)
    folders = (here.parent / "image_2", here.parent / "images", here)
    return DataSet(file.path.parent, here.name, photos, folders, files=(*file.group,))


def read_tracking(file: LabelFile) -> DataSet:
    path, images = file.path, file.images
    truth = defaultdict(list)
    for place, (frame, track, *columns) in _rows(path, _TRACKING_COLUMNS):
        box = _truth(place, columns, whole_number(place, "track id", track))
        truth[whole_number(place, "frame", frame)].append(box)
    here = absolute(path).parent
    tops = [images] if images else [here.parent / "image_02", here.parent / "images", here]
    folders = (*(top / path.stem for top in tops), *tops)
    names = next(filter(None, map(numbered_images, folders)), {})
    photos = [
        photo._replace(file=f"{path.stem}/{photo.file}")
        for photo in image_sequence(path, path.stem, truth, names, 0, _FPS)
    ]
    return DataSet(path, path.stem, photos, folders)

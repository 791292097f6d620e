"""KITTI's labels: for objects a text file per image, for tracking a text file per sequence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.core.class_names import class_key
from harness.core.errors import InputError
from harness.core.frames import EVERY_CLASS, Truth
from harness.sources.datasets.data_set import DataSet, Photo, checked_box
from harness.sources.datasets.image_finder import with_unlabelled_images
from harness.sources.datasets.label_file import LabelFile, is_number, rows, whole_number
from harness.sources.datasets.listing import absolute
from harness.sources.datasets.sequences import image_sequence, numbered_images

# Near misses that KITTI's own evaluation forgives.
_COVERS = {"van": "Car", "personsitting": "Pedestrian"}
# The longer of each has a score at its end.
_OBJECT_COLUMNS, _TRACKING_COLUMNS = (15, 16), (17, 18)
_FPS = 10


def _truth(place: str, columns: Sequence[str], object_id: int = -1) -> Truth:
    label, box = columns[0], checked_box(place, columns[4:8])
    if not columns[1].lstrip("+-")[:1].isdigit():
        raise InputError(f"{place}: a KITTI class is one word. Join '{label} {columns[1]}' with _.")
    if class_key(label) == "dontcare":
        return Truth("", *box, True, EVERY_CLASS)
    return Truth(label, *box, False, _COVERS.get(class_key(label), ""), object_id)


def _rows(path: Path, counts: tuple[int, int]) -> Iterator[tuple[str, list[str]]]:
    for place, columns in rows(path):
        if len(columns) not in counts:
            raise InputError(
                f"{place}: a line of these KITTI labels has {counts[0]} columns parted by spaces, "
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
    data = DataSet(file.path.parent, here.name, photos, folders)
    return with_unlabelled_images(data, file.images, False) if file.siblings else data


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

"""KITTI's object labels: a text file per image, in `label_2` beside `image_2`."""

from collections.abc import Sequence
from pathlib import Path

from harness.errors import InputError
from harness.files import read_text
from harness.names import class_key
from harness.scenes.frames import EVERY_CLASS, Truth
from harness.scenes.photos import DataSet, Photo, checked_box, named_classes

# Near misses that KITTI's own evaluation forgives.
_COVERS = {"van": "Car", "personsitting": "Pedestrian"}
_OBJECT_COLUMNS = (15, 16)


def kitti_truth(place: str, columns: Sequence[str], object_id: int = -1) -> Truth:
    label, box = columns[0], checked_box(place, columns[4:8])
    if class_key(label) == "dontcare":
        return Truth("", *box, True, EVERY_CLASS)
    return Truth(label, *box, False, _COVERS.get(class_key(label), ""), object_id)


def _read_photo(path: Path) -> Photo:
    truth = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if columns := line.split():
            if len(columns) not in _OBJECT_COLUMNS:
                raise InputError(
                    f"{path}:{number}: a KITTI object has 15 columns parted by spaces, and this "
                    f"line has {len(columns)}."
                )
            truth.append(kitti_truth(f"{path}:{number}", columns))
    return Photo(path.stem, tuple(truth))


def read_kitti(name: str, folder: Path, files: Sequence[Path]) -> DataSet:
    photos = [_read_photo(path) for path in files]
    beside = folder.absolute().parent
    folders = (beside / "image_2", beside / "images", folder)
    return DataSet(folder, "KITTI object", name, named_classes(photos), photos, folders)

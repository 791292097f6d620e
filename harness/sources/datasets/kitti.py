"""KITTI's labels: for objects a text file per image, for tracking a text file per sequence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.core.class_names import class_key
from harness.core.errors import InputError
from harness.core.frames import EVERY_CLASS, Truth
from harness.sources.datasets.listing import absolute
from harness.sources.datasets.photos import DataSet, Photo, checked_box, named_classes
from harness.sources.datasets.sequences import image_sequence, numbered_images
from harness.sources.datasets.text_file import rows, whole

# Near misses that KITTI's own evaluation forgives.
_COVERS = {"van": "Car", "personsitting": "Pedestrian"}
# The longer of each has a score at its end.
OBJECT_COLUMNS, TRACKING_COLUMNS = (15, 16), (17, 18)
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


def read_kitti(folder: Path, files: Sequence[str]) -> DataSet:
    photos = [
        Photo(path.stem, tuple(_truth(*row) for row in _rows(path, OBJECT_COLUMNS)))
        for path in map(folder.joinpath, files)
    ]
    here = absolute(folder)
    folders = (here.parent / "image_2", here.parent / "images", here)
    return DataSet(folder, "KITTI object", here.name, named_classes(photos), photos, folders)


def read_kitti_tracking(path: Path, images: Path | None) -> DataSet:
    truth = defaultdict(list)
    for place, (frame, track, *columns) in _rows(path, TRACKING_COLUMNS):
        box = _truth(place, columns, whole(place, "track id", track))
        truth[whole(place, "frame", frame)].append(box)
    here = absolute(path).parent
    tops = [images] if images else [here.parent / "image_02", here.parent / "images", here]
    folders = (*(top / path.stem for top in tops), *tops)
    names = next(filter(None, map(numbered_images, folders)), {})
    photos = [
        photo._replace(file=f"{path.stem}/{photo.file}")
        for photo in image_sequence(path, path.stem, truth, names, 0, _FPS)
    ]
    return DataSet(path, "KITTI tracking", path.stem, named_classes(photos), photos, folders)

"""The table of label formats, and how a file or a folder is matched against it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.sources.datasets import (
    bdd,
    coco,
    cvat,
    edge_impulse,
    imglab,
    kitti,
    labelme,
    mot,
    voc,
    yolo,
)
from harness.sources.datasets.data_set import DataSet
from harness.sources.datasets.label_file import LabelFile, label_files
from harness.sources.datasets.listing import names_in


class Format(NamedTuple):
    name: str
    suffix: str
    recognises: Callable[[LabelFile], bool]
    # A format with a file for each image reads `LabelFile.group`, and lists it in `DataSet.files`.
    read: Callable[[LabelFile], DataSet]
    # A weaker sign, for where no file is recognised. `read` then says what is wrong.
    suspects: Callable[[LabelFile], bool] = lambda file: False


# The first that recognises a file reads it.
FORMATS = (
    Format("COCO JSON", ".json", coco.is_coco, coco.read, suspects=coco.is_named_by_user),
    Format("BDD100K JSON", ".json", bdd.is_one_image, bdd.read_per_image),
    Format("BDD100K JSON", ".json", bdd.is_list, bdd.read_list),
    Format("labelme", ".json", labelme.is_labelme, labelme.read),
    Format("Edge Impulse", ".labels", edge_impulse.is_edge_impulse, edge_impulse.read),
    Format("CVAT XML", ".xml", cvat.is_cvat, cvat.read),
    Format("Pascal VOC", ".xml", voc.is_voc, voc.read),
    Format("imglab XML", ".xml", imglab.is_imglab, imglab.read),
    Format("MOT", ".txt", mot.is_mot, mot.read),
    Format("MOT", ".csv", mot.is_mot, mot.read),
    Format("KITTI tracking", ".txt", kitti.is_tracking, kitti.read_tracking),
    Format("KITTI object", ".txt", kitti.is_object, kitti.read_objects),
    Format(yolo.NAME, ".txt", yolo.is_yolo, yolo.read, suspects=yolo.is_named_as_labels),
)
_SUFFIXES = tuple(dict.fromkeys(one.suffix for one in FORMATS))


def _read(folder: Path, names: Sequence[str], images: Path | None, whole: bool) -> list[DataSet]:
    """Of files that share a suffix. Only one at a time is held parsed."""
    parts, used = list[DataSet](), set[str]()
    for test in ("recognises", "suspects"):
        for name in (name for name in names if name not in used):
            file = LabelFile(folder / name, images, names if whole else ())
            formats = (one for one in FORMATS if name.lower().endswith(one.suffix))
            if format := next((one for one in formats if getattr(one, test)(file)), None):
                data = format.read(file)
                files = tuple(dict.fromkeys((file.path, *data.files)))
                parts.append(replace(data, format=format.name, files=files))
                used |= {path.name for path in files}
        if parts:
            break
    return parts


def read_label_file(path: Path, images: Path | None) -> DataSet | None:
    return next(iter(_read(path.parent, [path.name], images, whole=False)), None)


def read_labels_in(folder: Path, images: Path | None) -> Iterator[DataSet]:
    for suffix in _SUFFIXES:
        names = label_files(folder) if suffix == ".txt" else names_in(folder, [suffix])
        yield from _read(folder, names, images, whole=True)

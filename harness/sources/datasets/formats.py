"""The table of label formats, and how a file or a folder is matched against it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.sources.datasets import bdd, coco, imglab, kitti, mot, voc, yolo
from harness.sources.datasets.data_set import DataSet
from harness.sources.datasets.label_file import LabelFile, label_files
from harness.sources.datasets.listing import names_in


class Format(NamedTuple):
    name: str
    suffix: str
    recognises: Callable[[LabelFile], bool]
    read: Callable[[LabelFile], DataSet]
    file_per_image: bool = False  # then `read` takes in the whole of `LabelFile.group`
    # A weaker sign, for where no file is recognised. `read` then says what is wrong.
    suspects: Callable[[LabelFile], bool] = lambda file: False


# The first that recognises a file reads it.
FORMATS = (
    Format("COCO JSON", ".json", coco.is_coco, coco.read, suspects=coco.is_named_by_user),
    Format("BDD100K JSON", ".json", bdd.is_one_image, bdd.read_per_image, True),
    Format("BDD100K JSON", ".json", bdd.is_list, bdd.read_list),
    Format("Pascal VOC", ".xml", voc.is_voc, voc.read, True),
    Format("imglab XML", ".xml", imglab.is_imglab, imglab.read),
    Format("MOT", ".txt", mot.is_mot, mot.read),
    Format("MOT", ".csv", mot.is_mot, mot.read),
    Format("KITTI tracking", ".txt", kitti.is_tracking, kitti.read_tracking),
    Format("KITTI object", ".txt", kitti.is_object, kitti.read_objects, True),
    Format(yolo.NAME, ".txt", yolo.is_yolo, yolo.read, True, yolo.is_named_as_labels),
)
LABEL_SUFFIXES = tuple(dict.fromkeys(one.suffix for one in FORMATS))


def _read(folder: Path, names: Sequence[str], images: Path | None, whole: bool) -> list[DataSet]:
    """Of files that share a suffix. Only one at a time is held parsed."""
    parts: list[DataSet] = []
    for test in ("recognises", "suspects"):
        for name in names:
            file = LabelFile(folder / name, images, names if whole else ())
            formats = (one for one in FORMATS if name.lower().endswith(one.suffix))
            if format := next((one for one in formats if getattr(one, test)(file)), None):
                parts.append(replace(format.read(file), format=format.name))
                if format.file_per_image:
                    break
        if parts:
            break
    return parts


def read_label_file(path: Path, images: Path | None) -> DataSet | None:
    return next(iter(_read(path.parent, [path.name], images, whole=False)), None)


def read_labels_in(folder: Path, images: Path | None) -> Iterator[DataSet]:
    for suffix in LABEL_SUFFIXES:
        names = label_files(folder) if suffix == ".txt" else names_in(folder, [suffix])
        yield from _read(folder, names, images, whole=True)

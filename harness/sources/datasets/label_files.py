"""Tells which format a folder's label files are in, and reads them."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from harness.core.errors import InputError
from harness.core.files import read_json
from harness.core.images import IMAGE_SUFFIXES
from harness.sources.datasets import bdd, kitti, mot, yolo
from harness.sources.datasets.coco import read_coco
from harness.sources.datasets.imglab import read_imglab
from harness.sources.datasets.listing import absolute, names_in, stem_of
from harness.sources.datasets.pairing import with_spare_images
from harness.sources.datasets.photos import DataSet
from harness.sources.datasets.text_file import label_files, rows
from harness.sources.datasets.voc import read_voc
from harness.sources.datasets.xml_file import read_xml

_BY_FOLDER_NAME = {"label_2": "kitti", "label_02": "tracking"}


def _is_number(text: str) -> bool:
    return text.strip().lstrip("-").replace(".", "", 1).isdecimal()


def text_format(path: Path) -> str | None:
    """Judged by its first lines, since one of them may be a header."""
    for _, (_, columns) in zip(range(2), rows(path), strict=False):
        fields = "".join(columns).split(",")
        if len(fields) >= 6 and all(map(_is_number, fields[:6])):
            return "mot"
        if (
            len(columns) in kitti.TRACKING_COLUMNS
            and _is_number(columns[1])
            and not _is_number(columns[2])
        ):
            return "tracking" if _is_number(columns[0]) else None
        if (
            len(columns) in kitti.OBJECT_COLUMNS
            and not _is_number(columns[0])
            and _is_number(columns[4])
        ):
            return "kitti"
        if (
            len(columns) >= 5
            and columns[0].removesuffix(".0").isdecimal()
            and _is_number(columns[1])
        ):
            return "yolo"
    return None


def _folder_format(folder: Path, files: Sequence[str]) -> str | None:
    if named := _BY_FOLDER_NAME.get(absolute(folder).name):
        return named
    if found := next(filter(None, (text_format(folder / name) for name in files)), None):
        return found
    # Files named after images are labels, and the reader will say what is wrong with them.
    images = {stem_of(name) for name in names_in(folder, IMAGE_SUFFIXES)}
    is_labels = absolute(folder).name == "labels" or images.intersection(map(stem_of, files))
    return "yolo" if is_labels else None


def _text_parts(folder: Path, images: Path | None) -> Iterator[DataSet]:
    if sequences := mot.label_files_in(folder):
        yield from (mot.read_mot(path, images) for path in sequences)
    elif files := label_files(folder):
        match _folder_format(folder, files):
            case "tracking":
                yield from (kitti.read_kitti_tracking(folder / name, images) for name in files)
            case "kitti":
                yield with_spare_images(kitti.read_kitti(folder, files), images, False)
            case "yolo":
                yield with_spare_images(yolo.read_yolo(folder, files), images, True)


def _xml_parts(folder: Path, images: Path | None) -> Iterator[DataSet]:
    files = names_in(folder, (".xml",))
    for name in files:
        root = read_xml(folder / name)
        if root.tag == "annotation":
            # labelImg saves nothing for an image without objects; VOC itself keeps test images
            # among the labelled ones.
            is_devkit = absolute(folder).with_name("ImageSets").is_dir()
            yield with_spare_images(read_voc(folder, files), images, not is_devkit)
            return
        if root.tag == "dataset":
            yield read_imglab(folder / name, root)


def is_coco(content: Any) -> bool:
    return (
        isinstance(content, dict)
        and len(content.keys() & {"images", "annotations", "categories"}) > 1
    )


def _json_parts(folder: Path) -> Iterator[DataSet]:
    paths = [folder / name for name in names_in(folder, (".json",))]
    files = ((path, read_json(path)) for path in paths)
    for path, content in files:
        if is_coco(content):
            yield read_coco(path, content).data
        elif bdd.is_bdd(content) and isinstance(content, dict) and "name" in content:
            # A file for each image: the rest of the folder is one set.
            yield bdd.read_bdd(
                folder, chain([(path, content)], (one for one in files if bdd.is_bdd(one[1])))
            )
        elif bdd.is_bdd(content):
            yield bdd.read_bdd(path, [(path, content)])


def read_labels_in(folder: Path, images: Path | None) -> list[DataSet]:
    return [*_json_parts(folder), *_xml_parts(folder, images), *_text_parts(folder, images)]


def read_label_file(path: Path, images: Path | None) -> DataSet | None:
    suffix = path.suffix.lower()
    if suffix == ".json":
        content = read_json(path)
        if bdd.is_bdd(content):
            return bdd.read_bdd(path, [(path, content)])
        if isinstance(content, list):
            raise InputError(
                f"{path}: a list, but not of BDD100K images. "
                "Score a results file with `eyechart score TRUTH FILE`."
            )
        return read_coco(path, content).data
    if suffix == ".xml":
        root = read_xml(path)
        if root.tag == "dataset":
            return read_imglab(path, root)
        return read_voc(path.parent, [path.name]) if root.tag == "annotation" else None
    if suffix in (".txt", ".csv"):
        match (
            "mot"
            if path.stem == "gt" or mot.video_for(path)
            else text_format(path) or _folder_format(path.parent, [path.name])
        ):
            case "mot":
                return mot.read_mot(path, images)
            case "tracking":
                return kitti.read_kitti_tracking(path, images)
            case "kitti":
                return kitti.read_kitti(path.parent, [path.name])
            case "yolo":
                return yolo.read_yolo(path.parent, [path.name])
    return yolo.read_yolo_config(path) if yolo.is_yolo_config(path) else None

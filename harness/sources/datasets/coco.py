"""COCO JSON: truth, and other tools' results."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from harness.core.errors import InputError
from harness.core.frames import Truth
from harness.sources.datasets.data_set import (
    Box,
    DataSet,
    Photo,
    checked_box,
    class_name,
    expecting,
    is_set,
    looks_normalised,
    rotated,
    stated_size,
)
from harness.sources.datasets.label_file import LabelFile
from harness.sources.datasets.outlines import Outline, coco_outline


class Coco(NamedTuple):
    data: DataSet
    photo_of: dict[str, int]  # by image id
    class_of: dict[str, str]  # by category id


class Result(NamedTuple):
    photo: int
    label: str
    confidence: float
    box: Box


_reading = partial(expecting, "COCO")


def _id(value: object) -> str:
    """Tools write 7, 7.0 and "7" for one id."""
    return str(value).removesuffix(".0")


def _by_id(path: Path, section: str, entries: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    # In rising id, as pycocotools has them: that order settles ties in confidence.
    ordered = sorted(entries, key=lambda entry: (len(_id(entry["id"])), _id(entry["id"])))
    found = {_id(entry["id"]): entry for entry in ordered}
    if len(found) < len(entries):
        repeated = Counter(_id(entry["id"]) for entry in entries).most_common(1)[0][0]
        raise InputError(f"{path}: two {section} have id {repeated}. Give each its own.")
    return found


def _box(place: str, entry: dict[str, Any]) -> Box:
    """Detectron2 adds `bbox_mode`, and CVAT a rotation."""
    mode, attributes = _id(entry.get("bbox_mode", 1)), entry.get("attributes")
    if mode not in ("0", "1"):
        raise InputError(f"{place}: bbox_mode {mode:.20} is not read. Save boxes in mode 0 or 1.")
    box = checked_box(place, entry["bbox"], sized=mode == "1")
    return rotated(place, box, attributes.get("rotation")) if isinstance(attributes, dict) else box


def _entries(
    path: Path, entries: Any, photo_of: dict[str, int], class_of: dict[str, str], what: str
) -> Iterator[tuple[dict[str, Any], int, str, Box]]:
    for number, entry in enumerate(entries, 1):
        place = f"{path}: {what} {number}"
        with _reading(place):
            image, category = _id(entry["image_id"]), _id(entry["category_id"])
            if image not in photo_of:
                raise InputError(f"{place}: image_id {image} is not among the truth's images.")
            if category not in class_of:
                raise InputError(
                    f"{place}: category_id {category} is not among the truth's categories."
                )
            yield entry, photo_of[image], class_of[category], _box(place, entry)


def read_coco(path: Path, content: Any) -> Coco:
    with _reading(str(path)):
        images = _by_id(path, "images", content["images"])
        categories = _by_id(path, "categories", content["categories"])
        class_of = {
            key: class_name(f"{path}: category {key}", entry["name"])
            for key, entry in categories.items()
        }
        photo_of = {key: place for place, key in enumerate(images)}
        truth: list[list[Truth]] = [[] for _ in images]
        outlines: list[list[Outline | None]] = [[] for _ in images]
        for entry, photo, label, box in _entries(
            path, content["annotations"], photo_of, class_of, "annotation"
        ):
            flag = entry.get("iscrowd")
            crowd = bool(flag) and is_set(f"{path}: iscrowd of annotation {entry.get('id')}", flag)
            truth[photo].append(Truth(label, *box, crowd, label if crowd else ""))
            outlines[photo].append(coco_outline(entry.get("segmentation")))
        photos = [
            Photo(
                str(entry.get("file_name", key)),
                tuple(boxes),
                stated_size=stated_size(entry.get("width"), entry.get("height")),
                outlines=tuple(drawn),
            )
            for (key, entry), boxes, drawn in zip(images.items(), truth, outlines, strict=True)
        ]
    split, here = path.stem.rpartition("_")[2], path.parent
    beside = here.absolute().parent
    of_split = (beside / split, beside / "images" / split, here / split)
    folders = (*of_split, here, here / "images", here / "data", beside / "images", beside)
    classes = tuple(dict.fromkeys(class_of.values()))
    return Coco(DataSet(path, path.stem, photos, folders, classes), photo_of, class_of)


def is_coco(file: LabelFile) -> bool:
    sections = {"images", "annotations", "categories"}
    return isinstance(file.json, dict) and len(file.json.keys() & sections) > 1


def is_named_by_user(file: LabelFile) -> bool:
    return not file.siblings


def read(file: LabelFile) -> DataSet:
    if isinstance(file.json, list):
        raise InputError(
            f"{file.path}: a list, but not of BDD100K images. "
            "Score a results file with `eyechart score TRUTH FILE`."
        )
    return read_coco(file.path, file.json).data


def read_results(path: Path, content: Any, truth: Coco) -> list[Result]:
    entries = content.get("annotations") if isinstance(content, dict) else content
    if not isinstance(entries, list):
        raise InputError(
            f"{path}: COCO results are a list of {{image_id, category_id, bbox, score}}."
        )
    results: list[Result] = []
    with _reading(f"{path}: detections"):
        for entry, photo, label, box in _entries(
            path, entries, truth.photo_of, truth.class_of, "detection"
        ):
            confidence = float(entry["score"])
            if not math.isfinite(confidence):
                raise InputError(
                    f"{path}: detection {len(results) + 1}: its score is not a number."
                )
            results.append(Result(photo, label, confidence, box))
    boxes = [box[1:5] for photo in truth.data.photos for box in photo.truth]
    found_fractions = looks_normalised([result.box for result in results])
    if results and boxes and found_fractions != looks_normalised(boxes):
        raise InputError(
            f"{path if found_fractions else truth.data.path}: its boxes run from 0 to 1, but COCO "
            "boxes are in pixels. Multiply them by the image's width and height."
        )
    return results

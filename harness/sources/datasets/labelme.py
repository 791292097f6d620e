"""labelme: a JSON file for each image, which may also hold the image itself."""

import base64
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from harness.core.errors import InputError
from harness.core.files import read_json
from harness.core.frames import EVERY_CLASS, Truth
from harness.sources.datasets.data_set import (
    DataSet,
    Photo,
    box_around,
    class_name,
    expecting,
    is_set,
    skipped_shapes,
    stated_size,
)
from harness.sources.datasets.image_finder import image_names, with_empty_frames
from harness.sources.datasets.label_file import LabelFile
from harness.sources.datasets.listing import absolute
from harness.sources.datasets.outlines import Outline, Polygons

_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def _is_labelme(content: Any) -> bool:
    return isinstance(content, dict) and content.keys() >= {"shapes", "imagePath"}


def is_labelme(file: LabelFile) -> bool:
    return _is_labelme(file.json)


def _points(shape: dict[str, Any]) -> list[Any]:
    if shape.get("shape_type") != "circle":
        return list(shape["points"])
    (x, y), rim = ([*map(float, point)] for point in shape["points"])
    radius = math.dist((x, y), rim)
    return [(x - radius, y - radius), (x + radius, y + radius)]


def _truth(place: str, parts: list[dict[str, Any]]) -> Truth:
    label = class_name(place, parts[0]["label"])
    box = box_around(place, [point for part in parts for point in _points(part)])
    if label == "__ignore__":
        return Truth("", *box, True, EVERY_CLASS)
    difficult = is_set(f"{place}: difficult", parts[0].get("difficult"))
    return Truth(label, *box, difficult, label if difficult else "")


def _outline(parts: list[dict[str, Any]]) -> Outline | None:
    if any(part.get("shape_type") not in ("polygon", None) for part in parts):
        return None
    return Outline(Polygons([part["points"] for part in parts]))


def _photo(path: Path, content: dict[str, Any], skipped: list[str]) -> Photo:
    objects = defaultdict(list)
    for number, shape in enumerate(content["shapes"]):
        if shape.get("shape_type") in _WITHOUT_AREA:
            skipped.append(shape["shape_type"])
        elif shape["label"] != "_background_":
            # The parts of a half-hidden object share a label and a group.
            group = shape.get("group_id")
            objects[number if group is None else (shape["label"], str(group))].append(shape)
    file, other = image_names(path, str(content["imagePath"] or ""))
    return Photo(
        file,
        tuple(_truth(f"{path}: shape {n}", parts) for n, parts in enumerate(objects.values(), 1)),
        stated_size=stated_size(content.get("imageWidth"), content.get("imageHeight")),
        other_name=other,
        container=str(absolute(path)) if content.get("imageData") else "",
        outlines=tuple(map(_outline, objects.values())),
    )


def embedded_image(path: Path) -> bytes:
    with expecting("labelme", f"{path}: imageData"):
        return base64.b64decode(read_json(path)["imageData"])


def read(file: LabelFile) -> DataSet:
    photos, skipped = {}, list[str]()
    for path in file.group:
        if _is_labelme(content := read_json(path)):
            with expecting("labelme", str(path)):
                photos[path] = _photo(path, content, skipped)
        elif isinstance(content, dict) and "shapes" in content:
            raise InputError(f"{path}: 'imagePath' is missing. labelme files need it.")
    labels, here = file.path.parent, absolute(file.path.parent)
    folders = (here, here.parent / "images", here.parent.parent / "images" / here.name, here.parent)
    notes = skipped_shapes(labels, skipped)
    data = DataSet(labels, here.name, [*photos.values()], folders, notes=notes, files=(*photos,))
    # labelme saves nothing for an image without objects.
    return with_empty_frames(data, file.images) if file.siblings else data

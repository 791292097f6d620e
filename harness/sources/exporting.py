"""Writes frames as a COCO, a Pascal VOC or a YOLO data set."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import yaml

from harness.core.errors import InputError, unknown_name
from harness.core.files import write_bytes, write_json
from harness.core.frames import EVERY_CLASS, FrameInfo, Truth


class SavedFrame(NamedTuple):
    file: Path  # a PNG, which an exporter moves to its place
    info: FrameInfo
    width: int
    height: int
    variant: str = "clean"

    def move_to(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        return self.file.rename(folder / self.file.name)


def save_png(png: bytes, folder: Path, number: int) -> Path:
    write_bytes(path := folder / f"{number:07}.png", png)
    return path


def _boxes(frame: SavedFrame, classes: Sequence[str]) -> Iterator[tuple[str, bool, Truth]]:
    """Class, and whether to ignore it. The formats ignore one class at a time."""
    for box in frame.info.truth:
        if not box.ignore and box.label in classes:
            yield box.label, False, box
        if box.covers:
            covered = (
                [box.covers] if box.covers != EVERY_CLASS else [box.label] if box.label else classes
            )
            yield from ((label, True, box) for label in covered if label in classes)


def _coco(frames: Sequence[SavedFrame], classes: Sequence[str], folder: Path) -> None:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, frame in enumerate(frames, 1):
        file, info = frame.move_to(folder / "images").name, frame.info
        size = {"width": frame.width, "height": frame.height}
        place = {"scenario": info.scenario, "episode": info.episode, "frame": info.frame}
        images.append(
            {"id": number, "file_name": file, **size, **place, "condition": frame.variant}
        )
        for label, ignore, box in _boxes(frame, classes):
            across, down = box.x2 - box.x1, box.y2 - box.y1
            annotation = {
                "id": len(annotations) + 1,
                "image_id": number,
                "category_id": classes.index(label) + 1,
                "bbox": [box.x1, box.y1, across, down],
                "area": across * down,
                "iscrowd": int(ignore),
            }
            annotations.append(annotation)
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    write_json(
        folder / "annotations.json",
        {"info": {}, "images": images, "annotations": annotations, "categories": categories},
    )


def _element(tag: str, content: object) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    if isinstance(content, dict):
        element.extend(_element(name, part) for name, part in content.items())
    else:
        element.text = str(content)
    return element


def _voc(frames: Sequence[SavedFrame], classes: Sequence[str], folder: Path) -> None:
    """As labelImg saves it: each image has its XML beside it."""
    for frame in frames:
        path, size = frame.move_to(folder), {"width": frame.width, "height": frame.height}
        root = _element("annotation", {"filename": path.name, "size": size | {"depth": 3}})
        for label, ignore, box in _boxes(frame, classes):
            corners = dict(zip(("xmin", "ymin", "xmax", "ymax"), box[1:5], strict=True))
            root.append(
                _element("object", {"name": label, "difficult": int(ignore), "bndbox": corners})
            )
        ElementTree.indent(root)
        write_bytes(path.with_suffix(".xml"), ElementTree.tostring(root, "utf-8"))


def _yolo(frames: Sequence[SavedFrame], classes: Sequence[str], folder: Path) -> None:
    """The format has no ignore regions. Ultralytics refuses a box that leaves the picture."""
    for frame in frames:
        lines = []
        for label, ignore, box in _boxes(frame, classes):
            low, high = (np.reshape(box[1:5], (2, 2)) / (frame.width, frame.height)).clip(0, 1)
            if not ignore and (high > low).all():
                numbers = (f"{one:.7f}" for one in (*(low + high) / 2, *(high - low)))
                lines.append(f"{classes.index(label)} {' '.join(numbers)}\n")
        stem = frame.move_to(folder / "images").stem
        write_bytes(folder / "labels" / f"{stem}.txt", "".join(lines).encode())


_WRITERS: dict[str, Callable[[Sequence[SavedFrame], Sequence[str], Path], None]] = {
    "coco": _coco,
    "voc": _voc,
    "yolo": _yolo,
}


def checked_format(name: str) -> str:
    if name.lower() not in _WRITERS:
        raise InputError(unknown_name("format", name, _WRITERS))
    return name.lower()


def write_data_set(
    format: str, splits: Mapping[str, Sequence[SavedFrame]], classes: Sequence[str], folder: Path
) -> None:
    """`splits` has `train` and `val`, each of which gets a folder, or one split with no name."""
    for name, frames in splits.items():
        _WRITERS[format](frames, classes, folder / name)
    if format == "yolo":
        paths = {
            name: f"{name}/images" if name in splits else "images" for name in ("train", "val")
        }
        content = paths | {"names": dict(enumerate(classes))}
        write_bytes(folder / "data.yaml", yaml.safe_dump(content, allow_unicode=True).encode())

"""Writes frames as a COCO or a Pascal VOC data set."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from harness.core.files import write_bytes, write_json
from harness.core.frames import EVERY_CLASS, Frame, Truth
from harness.core.images import encode_image


def _boxes(frame: Frame, classes: Sequence[str]) -> Iterator[tuple[str, bool, Truth]]:
    """Class, and whether to ignore it. Both formats ignore one class at a time."""
    for box in frame.info.truth:
        if not box.ignore:
            yield box.label, False, box
        if box.covers:
            covered = (
                [box.covers] if box.covers != EVERY_CLASS else [box.label] if box.label else classes
            )
            yield from ((label, True, box) for label in covered if label in classes)


def _saved(frames: Iterable[Frame], folder: Path) -> Iterator[tuple[int, str, Frame]]:
    for number, frame in enumerate(frames, 1):
        write_bytes(folder / f"{number:07}.png", encode_image(frame.image, ".png"))
        yield number, f"{number:07}.png", frame


def export_coco(frames: Iterable[Frame], classes: Sequence[str], folder: Path) -> None:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, file, frame in _saved(frames, folder / "images"):
        info, (height, width) = frame.info, frame.image.shape[:2]
        place = {"scenario": info.scenario, "episode": info.episode, "frame": info.frame}
        images.append({"id": number, "file_name": file, "width": width, "height": height} | place)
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


def export_voc(frames: Iterable[Frame], classes: Sequence[str], folder: Path) -> None:
    """As labelImg saves it: each image has its XML beside it."""
    for _, file, frame in _saved(frames, folder):
        height, width = frame.image.shape[:2]
        root = _element(
            "annotation", {"filename": file, "size": {"width": width, "height": height, "depth": 3}}
        )
        for label, ignore, box in _boxes(frame, classes):
            corners = dict(zip(("xmin", "ymin", "xmax", "ymax"), box[1:5], strict=True))
            root.append(
                _element("object", {"name": label, "difficult": int(ignore), "bndbox": corners})
            )
        ElementTree.indent(root)
        write_bytes((folder / file).with_suffix(".xml"), ElementTree.tostring(root, "utf-8"))


EXPORTERS = {"coco": export_coco, "voc": export_voc}

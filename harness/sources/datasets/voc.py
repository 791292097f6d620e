"""Pascal VOC, as labelImg saves it: an XML file for each image."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from harness.core.errors import InputError
from harness.core.frames import Truth
from harness.sources.datasets.listing import absolute, stem_of
from harness.sources.datasets.photos import (
    DataSet,
    Photo,
    checked_box,
    is_set,
    named_classes,
    stated_size,
)
from harness.sources.datasets.xml_file import read_xml

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _truth(place: str, thing: Element) -> Truth:
    # Only direct children: a person's `part` has a name and a box of its own.
    label, box = (thing.findtext("name") or "").strip(), thing.find("bndbox")
    if not label or box is None:
        raise InputError(f"{place}: needs a <name> and a <bndbox>. Add them, or remove the object.")
    corners = checked_box(place, [box.findtext(corner) for corner in _CORNERS])
    difficult = is_set(f"{place}: <difficult>", thing.findtext("difficult"))
    return Truth(label, *corners, difficult, label if difficult else "")


def _read_photo(path: Path) -> Photo:
    root = read_xml(path)
    if root.tag != "annotation":
        raise InputError(f"{path}: starts with <{root.tag}>, not VOC's <annotation>. Move it away.")
    things = enumerate(root.findall("object"), 1)
    truth = tuple(_truth(f"{path}: object {number}", thing) for number, thing in things)
    # labelImg pairs files by their names; <filename> goes stale when both are renamed.
    named = (root.findtext("filename") or "").strip()
    file, other = (named, "") if stem_of(named) == stem_of(path.name) else (path.stem, named)
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    return Photo(file, truth, stated_size=size, other_name=other)


def read_voc(folder: Path, files: Sequence[str]) -> DataSet:
    photos = [_read_photo(folder / name) for name in files]
    here = absolute(folder)
    folders = (
        here,
        *(here.parent / name for name in ("JPEGImages", "images", "Images", "img")),
        here.parent.parent / "images" / here.name,
        here / "images",
        here.parent,
    )
    return DataSet(folder, "Pascal VOC", here.name, named_classes(photos), photos, folders)

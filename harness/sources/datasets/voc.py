"""Pascal VOC, as labelImg saves it: an XML file for each image."""

from pathlib import Path
from xml.etree.ElementTree import Element

from harness.core.errors import InputError
from harness.core.frames import Truth
from harness.sources.datasets.data_set import (
    DataSet,
    Photo,
    checked_box,
    is_set,
    stated_size,
)
from harness.sources.datasets.image_finder import with_unlabelled_images
from harness.sources.datasets.label_file import LabelFile, read_xml
from harness.sources.datasets.listing import absolute, stem_of

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _truth(place: str, element: Element) -> Truth:
    # Only direct children: a person's `part` has a name and a box of its own.
    label, box = (element.findtext("name") or "").strip(), element.find("bndbox")
    if not label or box is None:
        raise InputError(f"{place}: needs a <name> and a <bndbox>. Add them, or remove the object.")
    corners = checked_box(place, [box.findtext(corner) for corner in _CORNERS])
    difficult = is_set(f"{place}: <difficult>", element.findtext("difficult"))
    return Truth(label, *corners, difficult, label if difficult else "")


def _read_photo(path: Path) -> Photo:
    root = read_xml(path)
    if root.tag != "annotation":
        raise InputError(f"{path}: starts with <{root.tag}>, not VOC's <annotation>. Move it away.")
    objects = enumerate(root.findall("object"), 1)
    truth = tuple(_truth(f"{path}: object {number}", element) for number, element in objects)
    # labelImg pairs files by their names; <filename> goes stale when both are renamed.
    named = (root.findtext("filename") or "").strip()
    file, other = (named, "") if stem_of(named) == stem_of(path.name) else (path.stem, named)
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    return Photo(file, truth, stated_size=size, other_name=other)


def is_voc(file: LabelFile) -> bool:
    return file.xml.tag == "annotation"


def read(file: LabelFile) -> DataSet:
    here = absolute(file.path.parent)
    folders = (
        here,
        *(here.parent / name for name in ("JPEGImages", "images", "Images", "img")),
        here.parent.parent / "images" / here.name,
        here / "images",
        here.parent,
    )
    data = DataSet(file.path.parent, here.name, list(map(_read_photo, file.group)), folders)
    # labelImg saves nothing for an image without objects; VOC itself keeps test images among the
    # labelled ones.
    is_devkit = (here.parent / "ImageSets").is_dir()
    return with_unlabelled_images(data, file.images, not is_devkit) if file.siblings else data

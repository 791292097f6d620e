"""Pascal VOC, as labelImg saves it: an XML file for each image."""

from pathlib import Path
from xml.etree.ElementTree import Element

from harness.core.errors import InputError
from harness.core.frames import Truth
from harness.sources.datasets.data_set import (
    DataSet,
    Photo,
    checked_box,
    class_name,
    is_set,
    rotated,
    stated_size,
)
from harness.sources.datasets.image_finder import image_names, with_empty_frames
from harness.sources.datasets.label_file import LabelFile, read_xml
from harness.sources.datasets.listing import absolute

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _truth(place: str, element: Element) -> Truth:
    # Only direct children: a person's `part` has a name and a box of its own.
    label, box = (element.findtext("name") or "").strip(), element.find("bndbox")
    if not label or box is None:
        raise InputError(f"{place}: needs a <name> and a <bndbox>. Add them, or remove the object.")
    label = class_name(place, label)
    corners = checked_box(place, [box.findtext(corner) for corner in _CORNERS])
    rotation = element.findtext("attributes/attribute[name='rotation']/value")  # CVAT's
    corners = rotated(place, corners, rotation)
    difficult = is_set(f"{place}: <difficult>", element.findtext("difficult"))
    return Truth(label, *corners, difficult, label if difficult else "")


def _read_photo(path: Path) -> Photo:
    root = read_xml(path)
    if root.tag != "annotation":
        raise InputError(f"{path}: starts with <{root.tag}>, not VOC's <annotation>. Move it away.")
    objects = enumerate(root.findall("object"), 1)
    truth = tuple(_truth(f"{path}: object {number}", element) for number, element in objects)
    file, other = image_names(path, (root.findtext("filename") or "").strip())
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
    photos = list(map(_read_photo, file.group))
    data = DataSet(file.path.parent, here.name, photos, folders, files=(*file.group,))
    # labelImg saves nothing for an image without objects; VOC itself keeps test images among the
    # labelled ones.
    is_devkit = (here.parent / "ImageSets").is_dir()
    return with_empty_frames(data, file.images) if file.siblings and not is_devkit else data

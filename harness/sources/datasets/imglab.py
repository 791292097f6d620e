"""dlib's imglab XML."""

from pathlib import Path
from xml.etree.ElementTree import Element

from harness.core.errors import InputError
from harness.core.frames import EVERY_CLASS, Truth
from harness.sources.datasets.photos import DataSet, Photo, checked_box, is_set, named_classes

# imglab leaves boxes unnamed in a set with only one class.
_UNNAMED = "object"


def _truth(place: str, box: Element) -> Truth:
    corners = checked_box(
        place, [box.get(name) for name in ("left", "top", "width", "height")], sized=True
    )
    label = (box.findtext("label") or "").strip()
    if is_set(f"{place}: ignore", box.get("ignore")):
        return Truth(label, *corners, True, label or EVERY_CLASS)
    return Truth(label or _UNNAMED, *corners)


def read_imglab(path: Path, root: Element) -> DataSet:
    photos = []
    for number, image in enumerate(root.iter("image"), 1):
        file = image.get("file")
        if not file:
            raise InputError(f"{path}: image {number} has no `file` attribute.")
        photos.append(
            Photo(file, tuple(_truth(f"{path}: image {file}", box) for box in image.iter("box")))
        )
    name = path.absolute().parent.name if path.stem == "labels" else path.stem
    return DataSet(
        path,
        "imglab XML",
        name,
        named_classes(photos),
        photos,
        (path.parent, path.parent / "images"),
    )

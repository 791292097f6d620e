"""dlib's imglab XML."""

from xml.etree.ElementTree import Element

from harness.core.errors import InputError
from harness.core.frames import EVERY_CLASS, Truth
from harness.sources.datasets.data_set import DataSet, Photo, checked_box, class_name, is_set
from harness.sources.datasets.label_file import LabelFile

# imglab leaves boxes unnamed in a set with only one class.
_UNNAMED = "object"


def _truth(place: str, box: Element) -> Truth:
    corners = checked_box(
        place, [box.get(name) for name in ("left", "top", "width", "height")], sized=True
    )
    text = (box.findtext("label") or "").strip()
    label = text and class_name(place, text)
    if is_set(f"{place}: ignore", box.get("ignore")):
        return Truth(label, *corners, True, label or EVERY_CLASS)
    return Truth(label or _UNNAMED, *corners)


def is_imglab(file: LabelFile) -> bool:
    return file.xml.tag == "dataset"


def read(file: LabelFile) -> DataSet:
    path, photos = file.path, []
    for number, image in enumerate(file.xml.iter("image"), 1):
        name = image.get("file")
        if not name:
            raise InputError(f"{path}: image {number} has no `file` attribute.")
        truth = tuple(_truth(f"{path}: image {name}", box) for box in image.iter("box"))
        photos.append(Photo(name, truth))
    name = path.absolute().parent.name if path.stem == "labels" else path.stem
    return DataSet(path, name, photos, (path.parent, path.parent / "images"))

"""Edge Impulse's bounding_boxes.labels and info.labels, which are JSON."""

from typing import Any

from harness.core.frames import Truth
from harness.sources.datasets.data_set import DataSet, Photo, checked_box, class_name, expecting
from harness.sources.datasets.label_file import LabelFile
from harness.sources.datasets.listing import absolute, counting_order

_BOXES_FILE, _INFO_FILE = "bounding_boxes.labels", "info.labels"


def _boxes_by_image(content: Any) -> list[tuple[str, Any]]:
    if "files" in content:
        return [(entry["path"], entry.get("boundingBoxes")) for entry in content["files"]]
    return list(content["boundingBoxes"].items())


def is_edge_impulse(file: LabelFile) -> bool:
    """An export holds its labels up to three times. Of a folder, those nearest the images count."""
    name, folder = file.path.name.lower(), file.path.parent
    if name == _BOXES_FILE or not file.siblings:
        return True
    copies = (f"*/{_BOXES_FILE}", f"*/{_INFO_FILE}", _BOXES_FILE)
    if name != _INFO_FILE or any(any(folder.glob(pattern)) for pattern in copies):
        return False
    with expecting("Edge Impulse", str(file.path)):  # a project that only classifies has no boxes
        return any(boxes is not None for _, boxes in _boxes_by_image(file.json))


def _truth(place: str, box: dict[str, Any]) -> Truth:
    corners = checked_box(place, [box[key] for key in ("x", "y", "width", "height")], sized=True)
    return Truth(class_name(place, box["label"]), *corners)


def read(file: LabelFile) -> DataSet:
    path, photos = file.path, []
    with expecting("Edge Impulse", str(path)):
        for name, boxes in _boxes_by_image(file.json):
            with expecting("Edge Impulse", place := f"{path}: {name}"):
                photos.append(Photo(str(name), tuple(_truth(place, box) for box in boxes or ())))
    photos.sort(key=lambda photo: counting_order(photo.file))
    return DataSet(path, absolute(path).parent.name, photos, (path.parent,))

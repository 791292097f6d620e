"""BDD100K's JSON: the 2018 release, as one list or a file per image, and the later Scalabel."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.core.files import read_json
from harness.core.frames import Truth
from harness.sources.datasets.data_set import (
    DataSet,
    Photo,
    checked_box,
    class_name,
    expecting,
    is_set,
)
from harness.sources.datasets.label_file import LabelFile
from harness.sources.datasets.listing import absolute, folded

# Near misses that BDD100K's own evaluation forgives.
_COVERS = {"other person": "pedestrian", "other vehicle": "car", "trailer": "truck"}


def _is_one_image(content: Any) -> bool:
    return (
        isinstance(content, dict) and isinstance(content.get("frames"), list) and "name" in content
    )


def _entries(content: Any) -> Any:
    return content.get("frames") if isinstance(content, dict) else content


def is_one_image(file: LabelFile) -> bool:
    return _is_one_image(file.json)


def is_list(file: LabelFile) -> bool:
    entries = _entries(file.json)
    first = entries[0] if isinstance(entries, list) and entries else None
    return isinstance(first, dict) and "name" in first


def _truth(place: str, entry: dict[str, Any]) -> Truth:
    label, attributes = class_name(place, entry["category"]), entry.get("attributes") or {}
    box = checked_box(place, [entry["box2d"][corner] for corner in ("x1", "y1", "x2", "y2")])
    ignore = any(
        is_set(f"{place}: {key}", attributes[key])
        for key in ("crowd", "ignored")
        if key in attributes
    )
    track = str(entry.get("id"))
    covers = _COVERS.get(label, label if ignore else "")
    return Truth(
        label, *box, ignore, covers, int(track) if track.isdecimal() and len(track) < 16 else -1
    )


def _attribute(value: object) -> str:
    return folded(str(value or "")).strip()


def _photo(place: str, frame: dict[str, Any]) -> Photo:
    entries = frame["frames"][0]["objects"] if frame.get("frames") else frame.get("labels")
    # Lanes and drivable areas have no box.
    truth = tuple(_truth(place, entry) for entry in entries or () if entry.get("box2d"))
    name, attributes = str(frame["name"]), frame.get("attributes") or {}
    video = str(frame.get("videoName") or frame.get("video_name") or "").strip()
    return Photo(
        f"{video}/{name}" if video else name,
        truth,
        folded(video),
        int(frame["index"] if "index" in frame else frame["frameIndex"]) if video else 0,
        weather=_attribute(attributes.get("weather")),
        time_of_day=_attribute(attributes.get("timeofday")),
    )


def _data_set(path: Path, entries: Iterable[tuple[str, Any]]) -> DataSet:
    """`path` is the one file, or the folder of several."""
    photos = []
    for place, entry in entries:
        with expecting("BDD100K", place):
            photos.append(_photo(place, entry))
    photos.sort(key=lambda photo: (photo.sequence, photo.frame))
    here = absolute(path if path.is_dir() else path.parent)
    split = absolute(path).stem.rpartition("_")[2]
    tops = [top / "images" for top in (here, *here.parents[:3])]
    inner = (f"100k/{split}", f"track/{split}", f"track/{here.name}", split, "")
    folders = (here, *(top / folder for top in tops for folder in inner))
    return DataSet(path, absolute(path).stem, photos, folders)


def read_list(file: LabelFile) -> DataSet:
    entries = enumerate(_entries(file.json), 1)
    return _data_set(file.path, ((f"{file.path}: image {n}", entry) for n, entry in entries))


def read_per_image(file: LabelFile) -> DataSet:
    files = []

    def entries() -> Iterator[tuple[str, Any]]:
        for path in file.group:
            if _is_one_image(content := read_json(path)):
                files.append(path)
                yield str(path), content

    data = _data_set(file.path.parent if file.siblings else file.path, entries())
    return replace(data, files=tuple(files))

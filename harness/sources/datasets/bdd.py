"""BDD100K's JSON: the 2018 release, as one list or a file per image, and the later Scalabel."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from harness.core.frames import Truth
from harness.sources.datasets.listing import absolute, folded
from harness.sources.datasets.photos import (
    DataSet,
    Photo,
    checked_box,
    class_name,
    is_set,
    laid_out_as,
    named_classes,
)

# Near misses that BDD100K's own evaluation forgives.
_COVERS = {"other person": "pedestrian", "other vehicle": "car", "trailer": "truck"}


def is_bdd(content: Any) -> bool:
    if isinstance(content, dict):
        return isinstance(content.get("frames"), list) and (
            "name" in content or is_bdd(content["frames"])
        )
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and "name" in first


def _truth(place: str, entry: dict[str, Any]) -> Truth:
    label, traits = class_name(place, entry["category"]), entry.get("attributes") or {}
    box = checked_box(place, [entry["box2d"][corner] for corner in ("x1", "y1", "x2", "y2")])
    ignore = any(
        is_set(f"{place}: {key}", traits[key]) for key in ("crowd", "ignored") if key in traits
    )
    track = str(entry.get("id"))
    covers = _COVERS.get(label, label if ignore else "")
    return Truth(
        label, *box, ignore, covers, int(track) if track.isdecimal() and len(track) < 16 else -1
    )


def _trait(value: object) -> str:
    return folded(str(value or "")).strip()


def _photo(place: str, frame: dict[str, Any]) -> Photo:
    entries = frame["frames"][0]["objects"] if frame.get("frames") else frame.get("labels")
    # Lanes and drivable areas have no box.
    truth = tuple(_truth(place, entry) for entry in entries or () if entry.get("box2d"))
    name, traits = str(frame["name"]), frame.get("attributes") or {}
    video = str(frame.get("videoName") or frame.get("video_name") or "").strip()
    return Photo(
        f"{video}/{name}" if video else name,
        truth,
        folded(video),
        int(frame["index"] if "index" in frame else frame["frameIndex"]) if video else 0,
        weather=_trait(traits.get("weather")),
        time_of_day=_trait(traits.get("timeofday")),
    )


def _photos(path: Path, content: Any) -> Iterator[Photo]:
    if isinstance(content, dict):
        content = [content] if "name" in content else content["frames"]
    for number, frame in enumerate(content, 1):
        with laid_out_as("BDD100K", f"{path}: image {number}"):
            yield _photo(f"{path}: image {number}", frame)


def read_bdd(path: Path, files: Iterable[tuple[Path, Any]]) -> DataSet:
    """`path` is the one file, or the folder of several."""
    photos = [photo for file in files for photo in _photos(*file)]
    photos.sort(key=lambda photo: (photo.sequence, photo.frame))
    here = absolute(path if path.is_dir() else path.parent)
    split = absolute(path).stem.rpartition("_")[2]
    tops = [top / "images" for top in (here, *here.parents[:3])]
    inner = (f"100k/{split}", f"track/{split}", f"track/{here.name}", split, "")
    folders = (here, *(top / folder for top in tops for folder in inner))
    return DataSet(
        path, "BDD100K JSON", absolute(path).stem, named_classes(photos), photos, folders
    )

"""Labelled photographs, whatever format described them, and the checks that formats share."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import InputError
from harness.core.frames import Truth
from harness.sources.bags import Message
from harness.sources.datasets.outlines import Outline

Box = tuple[float, float, float, float]
LARGEST_FRACTION = 1.5  # a normalised box may overhang its image, but not by this much


class Photo(NamedTuple):
    file: str  # as the labels name it: an image, or the video that holds this frame
    truth: tuple[Truth, ...]
    sequence: str = ""  # empty for a still
    frame: int = 0
    time_s: float = math.nan
    weather: str = ""
    time_of_day: str = ""
    normalised: bool = False  # its boxes are fractions of the image's size, not pixels
    stated_size: tuple[float, float] = (0, 0)  # width and height, which are often wrong
    other_name: str = ""  # tried where `file` is not found
    container: str = ""  # the path of a bag or a label file that holds the image
    message: Message | None = None  # where in that bag
    outlines: tuple[Outline | None, ...] = ()  # one for each of `truth`, in formats that have any


@dataclass(frozen=True)
class DataSet:
    """What a label file says. Its images may or may not be there."""

    path: Path
    name: str
    photos: Sequence[Photo]
    image_folders: tuple[Path, ...]  # where this format keeps its images, the likeliest first
    listed_classes: tuple[str, ...] | None = None  # where the format lists them
    format: str = ""
    labelled: bool = True
    notes: tuple[str, ...] = ()  # choices made in reading it, which the user should hear of
    parts: tuple["DataSet", ...] = ()  # where it joins several, each with its own folders
    files: tuple[Path, ...] = ()  # all that were read to make it, apart from the images
    image_paths: Sequence[str | None] = ()  # each photo's, once looked for; None where missing

    @property
    def classes(self) -> tuple[str, ...]:
        if self.listed_classes is not None:
            return self.listed_classes
        return tuple(sorted({box.label for photo in self.photos for box in photo.truth} - {""}))


def joined(path: Path, name: str, parts: Sequence[DataSet], notes: Sequence[str] = ()) -> DataSet:
    leaves = tuple(leaf for part in parts for leaf in part.parts or [part])
    return DataSet(
        path,
        name,
        [photo for part in parts for photo in part.photos],
        (),
        tuple(dict.fromkeys(label for part in parts for label in part.classes)),
        " and ".join(dict.fromkeys(leaf.format for leaf in leaves)),
        all(part.labelled for part in parts),
        (*notes, *(note for part in parts for note in part.notes)),
        leaves,
        tuple(dict.fromkeys(file for part in parts for file in part.files)),
    )


@contextmanager
def expecting(format: str, place: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"{place}: {error} is missing. {format} files need it.") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{place}: not laid out as {format} ({error}).") from error


def stated_size(width: object, height: object) -> tuple[float, float]:
    try:
        return float(str(width)), float(str(height))
    except ValueError:
        return 0, 0


def class_name(place: str, name: object) -> str:
    if name is None or not str(name).strip():
        raise InputError(f"{place}: the class has no name. Give it one.")
    return unicodedata.normalize("NFC", str(name).strip())  # macOS keeps accents apart


def is_set(place: str, flag: object) -> bool:
    """A yes-or-no field, however the tool spelt it."""
    word = str(flag).strip().lower().removesuffix(".0")
    if word not in ("1", "true", "yes", "0", "false", "no", "", "none", "unspecified"):
        raise InputError(f"{place}: expected 0 or 1, not {flag!r:.40}.")
    return word in ("1", "true", "yes")


def checked_box(place: str, corners: Sequence[object], sized: bool = False) -> Box:
    """From x1, y1, x2, y2, or where `sized` from x, y, width, height."""
    try:
        x1, y1, x2, y2 = map(float, corners)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{place}: a box is four numbers, with '.' for decimals, not {corners!r:.80}."
        ) from error
    if sized:
        x2, y2 = x1 + x2, y1 + y2
    if not (math.isfinite(x1 + y1 + x2 + y2) and x1 <= x2 and y1 <= y2):
        raise InputError(
            f"{place}: the box {corners!r:.80} has a negative or undefined size. Correct it."
        )
    return x1, y1, x2, y2


def box_around(place: str, points: Sequence[Sequence[object]]) -> Box:
    corners = [checked_box(place, [*point, *point]) for point in points]
    if len(corners) < 2:
        raise InputError(f"{place}: an outline needs at least two points. Draw it again.")
    xs, ys, *_ = zip(*corners, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def rotated(place: str, box: Box, degrees: object) -> Box:
    """The upright box around one that is turned about its centre, as CVAT stores it."""
    with expecting("a rotation in degrees", place):
        angle = math.radians(float(str(degrees or 0)))
        cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    if not angle:
        return box
    x1, y1, x2, y2 = box
    x, y, across, down = (x1 + x2) / 2, (y1 + y2) / 2, (x2 - x1) / 2, (y2 - y1) / 2
    across, down = across * cos + down * sin, across * sin + down * cos
    return checked_box(place, [round(v, 6) for v in (x - across, y - down, x + across, y + down)])


def looks_normalised(boxes: Sequence[Sequence[float]]) -> bool:
    """Whether boxes that should be in pixels are fractions of the image's size."""
    if any(max(box) > LARGEST_FRACTION for box in boxes):
        return False
    return any(edge % 1 for box in boxes for edge in box)


def skipped_shapes(path: Path, kinds: Sequence[str]) -> tuple[str, ...]:
    """A note, if there are any."""
    counts = ", ".join(f"{count} × {kind}" for kind, count in Counter(kinds).items())
    return (f"{path}: these enclose no area, and are left out: {counts}.",) if kinds else ()

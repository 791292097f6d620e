"""Labelled photographs, whatever format described them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.digests import digest
from harness.errors import InputError
from harness.files import read_bytes
from harness.scenes.frames import Frame, FrameInfo, Truth
from harness.scenes.images import read_image


class Photo(NamedTuple):
    file: str  # as the labels name it
    truth: tuple[Truth, ...]


@dataclass(frozen=True)
class DataSet:
    """What a label file says. Its images may or may not be there."""

    path: Path
    format: str
    name: str
    classes: tuple[str, ...]
    photos: Sequence[Photo]
    image_folders: tuple[Path, ...]  # where this format keeps its images, the likeliest first


def named_classes(photos: Sequence[Photo]) -> tuple[str, ...]:
    return tuple(sorted({box.label for photo in photos for box in photo.truth if box.label}))


def checked_box(
    place: str, corners: Sequence[object], sized: bool = False
) -> tuple[float, float, float, float]:
    """From x1, y1, x2, y2, or where `sized` from x, y, width, height."""
    try:
        x1, y1, x2, y2 = map(float, corners)  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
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


@dataclass(frozen=True)
class PhotoClip:
    scenario: str
    photos: Sequence[Photo]
    paths: Sequence[str]

    def __len__(self) -> int:
        return len(self.photos)

    def content_key(self) -> str:
        return digest(
            self.scenario, self.photos, [digest(read_bytes(Path(path))) for path in self.paths]
        )

    def frames(self, places: Sequence[int] | None = None) -> Iterator[Frame]:
        for place in range(len(self)) if places is None else places:
            photo, image = self.photos[place], read_image(Path(self.paths[place]))
            # A still photo is an episode of its own, known by its pixels.
            yield Frame(
                FrameInfo(
                    self.scenario, photo.file, 0, digest(image), photo.truth, file=photo.file
                ),
                image,
            )

"""Turns a data set into clips of frames."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from harness.core.digests import digest, file_digest
from harness.core.errors import InputError
from harness.core.frames import Frame, FrameInfo, Source, as_text, clip_ranges
from harness.core.images import read_image
from harness.sources.datasets.data_set import DataSet, Photo
from harness.sources.datasets.image_finder import require_images
from harness.sources.datasets.placing import placed_truth
from harness.sources.video import VIDEO_SUFFIXES, read_frame


class LocatedPhoto(NamedTuple):
    photo: Photo
    path: str
    episode: str
    sequence_key: str  # of a video, or of a sequence's first image; empty for a still

    @property
    def in_video(self) -> bool:
        return os.path.splitext(self.path)[1].lower() in VIDEO_SUFFIXES


@dataclass(frozen=True)
class PhotoClip:
    scenario: str
    photos: Sequence[LocatedPhoto]
    labelled: bool = True
    notes: tuple[str, ...] = ()  # the data set's

    def __len__(self) -> int:
        return len(self.photos)

    def renamed(self, scenario: str) -> "PhotoClip":
        return replace(self, scenario=scenario)

    def content_key(self) -> str:
        return digest(
            self.scenario,
            self.labelled,
            [
                one._replace(path="" if one.in_video else file_digest(one.path))
                for one in self.photos
            ],
        )

    def _frame(self, one: LocatedPhoto) -> Frame:
        photo = one.photo
        if one.in_video:
            image = read_frame(one.path, one.sequence_key, photo.frame)
        else:
            image = read_image(Path(one.path))
        pixel_key = digest(image)
        info = FrameInfo(
            self.scenario,
            one.episode,
            photo.frame,
            # A still photo is an episode of its own, known by its pixels.
            one.sequence_key or pixel_key,
            placed_truth(photo, image, one.path),
            photo.time_s,
            file=as_text(photo.file),
            labelled=self.labelled,
            weather=photo.weather,
            time_of_day=photo.time_of_day,
            pixel_key=pixel_key,
        )
        return Frame(info, image)

    def frames(self, places: Sequence[int] | None = None) -> Iterator[Frame]:
        for place in range(len(self)) if places is None else places:
            yield self._frame(self.photos[place])


def _located(data: DataSet, image_paths: Sequence[str]) -> list[LocatedPhoto]:
    paths, file_key = iter(image_paths), cache(file_digest)
    parts = data.parts or (data,)
    # train/1.jpg and test/1.jpg are two episodes.
    uses = Counter(
        name for part in parts for name in {one.sequence or one.file for one in part.photos}
    )
    located = []
    for part in parts:
        firsts: dict[str, str] = {}
        for photo, path in zip(part.photos, paths, strict=False):
            name = photo.sequence or photo.file
            episode = name if uses[name] == 1 else f"{os.path.relpath(part.path, data.path)}/{name}"
            key = photo.sequence and file_key(firsts.setdefault(name, path))
            located.append(LocatedPhoto(photo, path, as_text(episode), key))
    return located


def _files(top: Path, data: DataSet, located: Sequence[LocatedPhoto]) -> list[Path]:
    labels = (part.path for part in (data, *data.parts) if part.path not in top.parents)
    return [*labels, *map(Path, dict.fromkeys(one.path for one in located))]


def photo_source(top: Path, data: DataSet, images: Path | None, option: str) -> Source:
    located = _located(data, require_images(data, images, option))
    uses = Counter((one.path, one.in_video and one.photo.frame) for one in located)
    (path, _), times = uses.most_common(1)[0]
    if times > 1:
        remedy = "Name the one label file to use" if len(data.parts) > 1 else "Merge its entries"
        raise InputError(f"{data.path}: lists {path} {times} times. {remedy}.")
    notes = data.notes
    if data.labelled and not any(photo.truth for photo in data.photos):
        notes += (
            as_text(f"{data.path}: its labels hold no box, so every detection counts as false."),
        )
    clips = [
        PhotoClip(data.name, located[span.start : span.stop], data.labelled, notes)
        for span in clip_ranges(len(located))
    ]
    files = (top, *_files(top, data, located), *filter(None, [images]))
    return Source(data.name, data.classes, clips, labelled=data.labelled, files=files)

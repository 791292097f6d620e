"""Turns a data set into clips of frames."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from harness.core.boxes import Array
from harness.core.digests import digest, file_digest
from harness.core.errors import InputError, first_few
from harness.core.frames import Frame, FrameInfo, Source, as_text, clip_ranges
from harness.core.images import decode_image, read_image
from harness.sources import bags, video
from harness.sources.datasets.data_set import DataSet, Photo
from harness.sources.datasets.labelme import embedded_image
from harness.sources.datasets.placing import scaled


class LocatedPhoto(NamedTuple):
    photo: Photo
    path: str
    episode: str
    # These are empty for a still.
    sequence_key: str = ""  # of the video's file, or of the sequence's first image
    footage_key: str = ""

    @property
    def is_in_stream(self) -> bool:
        """Whether it shares its file with other frames."""
        return bool(self.photo.message) or video.has_video_suffix(self.path)

    def image(self) -> Array:
        photo, path = self.photo, Path(self.path)
        if photo.message:
            return bags.read_image(path, photo.message, photo.frame)
        if self.is_in_stream:
            return video.read_frame(self.path, self.sequence_key, photo.frame)
        if self.path == photo.container:
            return decode_image(embedded_image(path), path)
        return read_image(path)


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
        contents = [
            one._replace(
                photo=one.photo._replace(container=""),
                path="" if one.is_in_stream else file_digest(one.path),
            )
            for one in self.photos
        ]
        return digest(self.scenario, self.labelled, contents)

    def _frame(self, one: LocatedPhoto) -> Frame:
        photo, image = one.photo, one.image()
        pixel_key, (height, width) = digest(image), image.shape[:2]
        info = FrameInfo(
            self.scenario,
            one.episode,
            photo.frame,
            # A still photo is an episode of its own, known by its pixels.
            digest(one.sequence_key, one.footage_key) if photo.sequence else pixel_key,
            scaled(photo.truth, width, height) if photo.normalised else photo.truth,
            photo.time_s,
            file=as_text(photo.file),
            labelled=self.labelled,
            weather=photo.weather,
            time_of_day=photo.time_of_day,
            pixel_key=pixel_key,
            footage_key=one.footage_key,
        )
        return Frame(info, image)

    def frames(self, places: Sequence[int] | None = None) -> Iterator[Frame]:
        for place in range(len(self)) if places is None else places:
            yield self._frame(self.photos[place])


def _episodes(data: DataSet) -> Iterator[str]:
    """Each photo's. train/1.jpg and test/1.jpg are two episodes."""
    parts = data.parts or (data,)
    names = [[photo.sequence or photo.file for photo in part.photos] for part in parts]
    uses = Counter(name for own in names for name in set(own))
    for part, own in zip(parts, names, strict=True):
        prefix = os.path.relpath(part.path, data.path)
        yield from (name if uses[name] == 1 else f"{prefix}/{name.lstrip('/')}" for name in own)


def _located(data: DataSet) -> Iterator[LocatedPhoto]:
    file_key, keys = cache(file_digest), dict[str, tuple[str, str]]()
    for photo, path, episode in zip(data.photos, data.image_paths, _episodes(data), strict=True):
        one = LocatedPhoto(photo._replace(outlines=()), str(path), as_text(episode))
        if photo.sequence and episode not in keys:
            key = digest(photo.message) if photo.message else file_key(one.path)
            keys[episode] = key, digest(one._replace(sequence_key=key).image())
        yield LocatedPhoto(*one[:3], *keys[episode]) if photo.sequence else one


def photo_source(top: Path, data: DataSet, images: Path | None, option: str) -> Source:
    paths = data.image_paths
    if missing := [photo.file for photo, path in zip(data.photos, paths, strict=True) if not path]:
        raise InputError(
            f"{data.path}: {len(missing)} of its {len(paths)} images are missing: "
            f"{first_few(missing)}. Give their folder with {option} DIR."
        )
    located = list(_located(data))
    uses = Counter(
        (one.path, one.is_in_stream and (one.photo.sequence, one.photo.frame)) for one in located
    )
    (path, _), times = uses.most_common(1)[0]
    if times > 1:
        remedy = "Name the one label file to use" if len(data.parts) > 1 else "Merge its entries"
        raise InputError(f"{data.path}: lists {path} {times} times. {remedy}.")
    notes = data.notes
    if data.labelled and not any(photo.truth for photo in data.photos):
        note = f"{data.path}: its labels hold no box, so every detection counts as false."
        notes += (as_text(note),)
    clips = [
        PhotoClip(data.name, located[span.start : span.stop], data.labelled, notes)
        for span in clip_ranges(len(located))
    ]
    image_files = map(Path, dict.fromkeys(one.path for one in located))
    files = (bags.split_topic(top)[0], *data.files, *image_files, *filter(None, [images]))
    return Source(data.name, data.classes, clips, labelled=data.labelled, files=files)

"""Recordings: any source as one lossless zip file, which replays with no simulator and no GL."""

import json
import lzma
import math
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, cast

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.files import check_version, parse_json, replacing
from harness.core.frames import Clip, Frame, FrameInfo, Source, Truth, clip_ranges
from harness.core.images import decode_as, decode_image, encode_image
from harness.core.yaml_file import describe
from sim_bridge.depth import is_depth

RECORDING_VERSION = 2  # version 1 has no outdoor frames, and is written where there are none
RECORDING_SUFFIX = ".eyerec"
_HEADER, _INDEX = "recording.json", "frames.jsonl"
_MOST_MEMBER_BYTES = 2**29
_MOST_ENTRY_BYTES = 10**7
_LARGEST, _LATEST_S, _LARGEST_SCALE = 2**63, 1e12, 1e4
_PNG = (cv2.IMWRITE_PNG_COMPRESSION, 6)


_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError),
    *(KeyError, TypeError, ValueError, OverflowError, MemoryError),
)


class _SourceEntry(NamedTuple):
    name: str
    classes: tuple[str, ...]
    conditions: tuple[str, ...]
    networks: tuple[str, ...]
    labelled: bool


class EncodedFrame(NamedTuple):
    info: FrameInfo
    image: bytes
    depth: bytes | None
    world_scale: float = 1

    @classmethod
    def of(cls, frame: Frame) -> "EncodedFrame":
        depth = None if frame.depth is None else _encoded_depth(frame.depth)
        return cls(frame.info, encode_image(frame.image, ".png", *_PNG), depth, frame.world_scale)


def _encoded_depth(depth: Array) -> bytes:
    """PNG has no floats, so each one's four bytes go in four channels."""
    if depth.dtype != np.uint16:
        depth = np.ascontiguousarray(depth, "<f4")[..., None].view(np.uint8)
    return cv2.imencode(".png", depth, _PNG)[1].tobytes()


def _decoded_depth(content: bytes, shape: tuple[int, ...], name: str) -> Array:
    depth = decode_as(content, name, cv2.IMREAD_UNCHANGED)
    if depth.shape == shape and depth.dtype == np.uint16:
        return depth
    if depth.shape == (*shape, 4) and depth.dtype == np.uint8 and is_depth(depth.view("<f4")):
        return depth.view("<f4")[..., 0]
    raise InputError(f"{name}: its depth does not fit its image. Record it again.")


def encode_clip(clip: Clip) -> list[EncodedFrame]:
    return [EncodedFrame.of(frame) for frame in clip.frames()]


def _known(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN, so an unknown value is left out. So are the newer keys, when empty."""
    return {
        name: value
        for name, value in fields.items()
        if not (isinstance(value, float) and math.isnan(value))
        and (value or name not in ("footage_key", "labelled_for"))
    }


def _members(number: int) -> tuple[str, str]:
    return f"images/{number:07}.png", f"depth/{number:07}.png"


def write_recording(path: Path, sources: Sequence[Source], frames: Iterable[EncodedFrame]) -> int:
    """`sources` give the header; `frames` come source by source. Returns how many there were."""
    fields = _SourceEntry._fields
    entries = [{name: getattr(one, name) for name in fields} for one in sources]
    lines, version = [], 1
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        # A bare ZipInfo carries no date, so the same frames always give the same file.
        for number, (info, image, depth, world_scale) in enumerate(frames):
            for member, content in zip(_members(number), (image, depth), strict=True):
                if content is not None:
                    archive.writestr(zipfile.ZipInfo(member), content)
            truth = [_known(box._asdict()) for box in info.truth]
            line = _known(info._asdict()) | {"truth": truth}
            if world_scale != 1:
                line["world_scale"], version = world_scale, RECORDING_VERSION
            lines.append(json.dumps(line))
        header = {"format_version": version, "sources": entries}
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=2))
        archive.writestr(zipfile.ZipInfo(_INDEX), "\n".join(lines), zipfile.ZIP_DEFLATED)
    return len(lines)


@lru_cache(maxsize=4)
def _open_archive(path: Path, identity: tuple[int, int, int]) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(path)
    if any(member.file_size > _MOST_MEMBER_BYTES for member in archive.infolist()):
        raise ValueError("one of its parts unpacks to more than the limit of 512 MB")
    return archive


@contextmanager
def _reading(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        status = path.stat()
        yield _open_archive(path, (status.st_ino, status.st_mtime_ns, status.st_size))
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, FileNotFoundError | PermissionError):
            raise InputError(f"{path}: {error.strerror}. Check the path.") from error
        raise InputError(
            f"{path}: not a recording, or a damaged one ({error}). Copy or record it again. "
            "If it is a data set, unpack it."
        ) from error


@dataclass(frozen=True)
class RecordedClip:
    path: Path
    first: int
    infos: Sequence[FrameInfo]
    world_scale: float = 1

    def __len__(self) -> int:
        return len(self.infos)

    def renamed(self, scenario: str) -> "RecordedClip":
        return replace(self, infos=[info._replace(scenario=scenario) for info in self.infos])

    def _contents(self, place: int) -> list[bytes]:
        """The image, and the depth if there is one."""
        image, depth = _members(self.first + place)
        with _reading(self.path) as archive:
            return [
                archive.read(member)
                for member in (image, depth)
                if member == image or member in archive.NameToInfo
            ]

    def content_key(self) -> str:
        contents = [digest(*self._contents(place)) for place in range(len(self))]
        return digest(self.infos, contents, *([self.world_scale] * (self.world_scale != 1)))

    def frames(self, places: Sequence[int] | None = None) -> Iterator[Frame]:
        for place in range(len(self)) if places is None else places:
            colours, *depths = self._contents(place)
            name = f"{self.path}: frame {self.first + place}"
            image = decode_image(colours, name)
            depth = _decoded_depth(depths[0], image.shape[:2], name) if depths else None
            yield Frame(self.infos[place], image, depth, self.world_scale)


def _entry(text: bytes) -> Any:
    if len(text) > _MOST_ENTRY_BYTES:
        raise ValueError(f"an entry is over the limit of {_MOST_ENTRY_BYTES // 10**6} MB")
    return parse_json(text.decode())


@cache
def _adapter(shape: Any, strict: bool) -> Any:
    from pydantic import ConfigDict, TypeAdapter  # slow to import, and workers never need it

    return TypeAdapter(shape, config=ConfigDict(strict=strict))


def _validated(shape: Any, value: object, strict: bool = False) -> Any:
    try:
        return _adapter(shape, strict).validate_python(value)
    except ValueError as error:
        raise ValueError(describe(cast(Any, error).errors()[0])) from error


def _info(line: bytes) -> tuple[FrameInfo, float]:
    """Also gives the scale of the frame's world."""
    entry: Any = dict(_entry(line))
    if not 1 / _LARGEST_SCALE < (world_scale := entry.pop("world_scale", 1)) < _LARGEST_SCALE:
        raise ValueError("a frame's world scale is out of range")
    info = FrameInfo(**entry | {"truth": tuple(Truth(**box) for box in entry["truth"])})
    # The boxes stay as they were written, since 3 and 3.0 have different fingerprints.
    checked: FrameInfo = _validated(FrameInfo, info, strict=True)
    corners = [edge for box in checked.truth for edge in box[1:5]]
    counts = [info.frame, *(box.object_id for box in info.truth)]
    if info.frame < 0 or not all(abs(one) < _LARGEST for one in (*corners, *counts)):
        raise ValueError("a frame's number or box is out of range")
    if abs(checked.time_s) > _LATEST_S:
        raise ValueError("a frame's time is out of range")
    return checked._replace(truth=info.truth), world_scale


def read_recording(path: Path) -> list[Source]:
    """Reads the index alone; each clip loads its own pixels when asked."""
    with _reading(path) as archive:
        with archive.open(_HEADER) as file:
            header = _entry(file.read(_MOST_ENTRY_BYTES + 1))
        check_version(path, header["format_version"], RECORDING_VERSION)
        sources = _validated(
            list[_SourceEntry],
            [[one[name] for name in _SourceEntry._fields] for one in header["sources"]],
        )
        clips: dict[str, list[Clip]] = {source.name: [] for source in sources}
        infos: list[tuple[FrameInfo, float]] = []
        with archive.open(_INDEX) as index:
            while line := index.readline(_MOST_ENTRY_BYTES + 1):
                archive.getinfo(_members(len(infos))[0])  # so there are no more lines than images
                infos.append(_info(line))
        first = 0
        for (name, scale), members in groupby(infos, lambda one: (one[0].scenario, one[1])):
            own = [info for info, _ in members]
            clips[name] += [
                RecordedClip(
                    path.absolute(), first + span.start, own[span.start : span.stop], scale
                )
                for span in clip_ranges(len(own))
            ]
            first += len(own)
        if not (clips and all(clips.values())):
            raise ValueError("it has no frames")
        return [Source(**one._asdict(), clips=clips[one.name], files=(path,)) for one in sources]

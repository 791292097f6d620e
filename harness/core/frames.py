"""Frames, and the clips that deliver them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import nan
from pathlib import Path
from typing import NamedTuple, Protocol

from harness.core.boxes import Array

EVERY_CLASS = "*"
# Long episodes are cut into clips of at most this many frames, so that workers share them.
CLIP_FRAMES = 12


class Truth(NamedTuple):
    """One labelled box. `covers` names the class for which it is an ignore region, if any."""

    label: str
    x1: float
    y1: float
    x2: float
    y2: float
    ignore: bool = False  # True where it is only an ignore region, and not an object to find
    covers: str = ""
    object_id: int = -1
    distance_m: float = nan
    visible_share: float = nan
    occlusion: float = nan  # KITTI's level: 0 fully visible, 1 partly hidden, 2 largely, 3 unknown
    label_confidence: float = nan  # of the model that made this label, if one did
    labelled_for: str = ""  # with `--reference self`, the only network that is scored on it


class FrameInfo(NamedTuple):
    """Everything about a frame but its pixels."""

    scenario: str
    episode: str
    frame: int
    # The same for an episode wherever it is stored and whatever it is called. It seeds a
    # simulated episode's conditions, and tells whether an alert has seen the episode.
    episode_key: str
    truth: tuple[Truth, ...]
    time_s: float = nan
    x_m: float = nan
    y_m: float = nan
    heading_deg: float = nan
    speed_m_s: float = nan
    file: str = ""
    labelled: bool = True
    weather: str = ""  # as a data set's labels give them
    time_of_day: str = ""
    # A camera frame's pixels. They alone seed a still's conditions, whatever format it came in.
    pixel_key: str = ""
    # In real footage, the pixels of the first frame. They seed the conditions of all its frames.
    footage_key: str = ""


@dataclass(frozen=True)
class Frame:
    info: FrameInfo
    image: Array  # RGB, uint8
    depth: Array | None = None  # millimetres: uint16 indoors, and float32 outdoors
    world_scale: float = 1.0  # how many times larger its world is than the indoor track


class Clip(Protocol):
    """A few consecutive frames. It is small to send to a worker, and loads its pixels there."""

    def __len__(self) -> int: ...

    def content_key(self) -> str:
        """Changes whenever the frames would, and costs far less than making them."""

    def frames(self, places: Sequence[int] | None = None) -> Iterator[Frame]:
        """All of them, or those at `places` in the clip."""


@dataclass(frozen=True)
class Source:
    name: str
    classes: tuple[str, ...]  # what its truth can name, whether or not each appears
    clips: Sequence[Clip]
    conditions: tuple[str, ...] = ("clean",)  # used where the run names none
    networks: tuple[str, ...] = ()  # likewise
    labelled: bool = True
    condition_places: tuple[str, ...] = ()  # `file:line` of each of `conditions`, for errors
    files: tuple[Path, ...] = ()  # the files and folders that it reads, its own path first


def as_text(name: str) -> str:
    """A file's name may hold any bytes. Those that are not UTF-8 are spelt out in hexadecimal."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def clip_ranges(frames: int) -> list[range]:
    return [
        range(start, min(start + CLIP_FRAMES, frames)) for start in range(0, frames, CLIP_FRAMES)
    ]


def files_of(sources: Sequence[Source]) -> list[Path]:
    return [file for source in sources for file in source.files]

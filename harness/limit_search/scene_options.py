"""What a user says of their objects and their camera, for scenes that are built from photos."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.core.errors import InputError
from harness.limit_search.stages import Content
from harness.metrics.scoring import split_list
from harness.sources.scenarios.scripts import script_from
from sim_bridge.scene import OUTDOOR

Heights = str | Sequence[str] | Mapping[str, float | str] | None
DEFAULT_CAMERA = "pi-v2"
_HEIGHT = re.compile(r"(\d+\.?\d*)(?:\.\.(\d+\.?\d*))?\s*(mm|cm|m)?")
_MILLIMETRES = {"mm": 1, None: 1, "cm": 10, "m": 1000}
_LOWEST_MM, _TALLEST_MM, _HIGHEST_CAMERA_MM = 10, 50_000, 1000


def _millimetres(option: str, text: object) -> tuple[float, float]:
    if match := _HEIGHT.fullmatch(str(text).strip()):
        low, high = (
            float(end) * _MILLIMETRES[match[3]] for end in (match[1], match[2] or match[1])
        )
        if _LOWEST_MM <= low <= high <= _TALLEST_MM:
            return low, high
    raise InputError(
        f"{option}{text}: give millimetres from {_LOWEST_MM} to {_TALLEST_MM:,}, such as 1700 or "
        "1500..1900, or a unit, as in 1.7m."
    )


def as_key(span: tuple[float, float]) -> int | str:
    low, high = map(round, span)
    return low if low == high else f"{low}..{high}"


def parse_heights(entries: Heights) -> dict[str, tuple[float, float]]:
    pairs: Sequence[Sequence[object]] = (
        list(entries.items())
        if isinstance(entries, Mapping)
        else [entry.rpartition("=")[::2] for entry in split_list(entries)]
    )
    heights = {}
    for name, text in ((str(name).strip(), text) for name, text in pairs):
        if not name or name in heights:
            raise InputError(f"--height {text}: give each class once, as in person=1700.")
        heights[name] = _millimetres(f"--height {name}=", text)
    return heights


@dataclass(frozen=True)
class OwnScenes:
    heights: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    camera: str | Path | None = None
    fov: float | None = None
    resolution: str | None = None
    camera_height: float | str | None = None
    camera_pitch: float | None = None

    def __post_init__(self) -> None:
        given = [name for name, value in vars(self).items() if value not in (None, {})]
        if given and not self.heights:
            raise InputError(
                f"--{given[0].replace('_', '-')} is for scenes of your own objects. Say how high "
                "they are too, as in --height person=1700. A scenario sets its own camera."
            )
        if self.heights:
            try:
                script_from({"world": OUTDOOR, "camera": self.camera_keys}, Path("--camera"))
            except InputError as error:  # it names a line of a file that does not exist
                raise InputError(re.sub(r"^--camera:\d+", "the camera", str(error))) from error

    @property
    def camera_keys(self) -> Content:
        level = min(_HIGHEST_CAMERA_MM, *(low / 2 for low, _ in self.heights.values()))
        given = self.camera_height
        height = (level, level) if given is None else _millimetres("--camera-height ", given)
        keys = {
            "model": str(self.camera or DEFAULT_CAMERA) if self.camera or not self.fov else None,
            "fov": self.fov,
            "resolution": self.resolution or (None if self.camera or not self.fov else "640x480"),
            "height": as_key(height),
            "pitch": self.camera_pitch,
        }
        return {key: value for key, value in keys.items() if value is not None}

"""Where a search stands one object before the camera: on the indoor track, or outdoors."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from harness.conditions.units import Setting
from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.core.yaml_file import YamlFile
from harness.sources.catalog import is_script, source_path
from harness.sources.scenarios.episodes import Episode
from harness.sources.scenarios.expand import expand, weather_scale
from harness.sources.scenarios.imported import ImportedWorld
from harness.sources.scenarios.schema import Scenario
from harness.sources.scenarios.scripts import read_scripts
from harness.sources.scenarios.values import named_path
from sim_bridge.scene import OUTDOOR, S4, SIGNS
from sim_bridge.shapes.props import extent

Content = dict[str, Any]  # of a scenario file
# The camera backs away at this many millimetres a frame.
STEP_MM = 10
_FARTHEST_MM, _SMALLEST_PIXELS = 200_000, 7
_PATH_KEYS = ("mesh", "photos", "backdrops", "model", "robot")
_SETTING_KEYS = ("ground", "backdrops")
_MOTION_KEYS = ("start", "drive", "speed", "turn_rate")


def _spaced(nearest: float, farthest: float, count: int) -> Array:
    steps = np.round(np.geomspace(nearest, farthest, count) / STEP_MM).astype(int)
    return np.asarray(np.unique(steps) * STEP_MM)


@dataclass(frozen=True)
class TrackStage:
    """A built-in object, through an EyeBot's camera."""

    kind: str
    scenes = 12
    distances_mm = _spaced(300, 4000, 24)
    # Out to here every class is large enough to be a target.
    close_mm = 300, 1299
    widest_bearing = 20
    setting = Setting()

    @property
    def widest_angle(self) -> int:
        return 55 if self.kind in SIGNS else 180

    def view(self, distance_mm: int, angle: int, bearing: int, folder: Path) -> Content:
        x, y = 1500, 1650
        at = [x + round(S4.forward) + distance_mm, y, 180 + angle]
        return {"objects": [{"kind": self.kind, "at": at}], "camera": {"start": [x, y, bearing]}}

    def head_on(self, distance_mm: int, folder: Path) -> Content:
        x, heading = 4200, "165..195" if self.kind in SIGNS else "0..360"
        return {
            "objects": [{"kind": self.kind, "at": [x, 1650, heading]}],
            "camera": {"start": [x - S4.forward - distance_mm, "1620..1680", 0]},
        }

    def episodes(self, content: Content) -> list[Episode]:
        return list(expand(Scenario.model_validate(content), content["name"], None))


@dataclass(frozen=True, eq=False)
class OutdoorStage:
    """One of a scenario's own classes, through that scenario's camera."""

    kind: str
    path: Path  # of the scenario
    world: ImportedWorld
    scenes = 24
    widest_angle = 180

    @cached_property
    def _size_mm(self) -> tuple[float, float]:
        """Its usual width and height."""
        asset, rng = self.world.assets[self.kind], np.random.default_rng(0)
        width, height = np.median([extent(asset.prop(self.kind, None, rng)) for _ in range(25)], 0)
        return float(width), float(height)

    @cached_property
    def distances_mm(self) -> Array:
        """From where it fits into the picture, to where it is a few pixels or out of sight."""
        camera, (width, height) = self.world.camera, self._size_mm
        distances = np.geomspace(5 * STEP_MM, _FARTHEST_MM, 400)
        top, foot = (np.degrees(np.arctan2(z - camera.up, distances)) for z in (height, 0))
        pixels, half = camera.focal_length / distances, 0.45 * camera.vertical_fov
        fits = (top - camera.pitch < half) & (camera.pitch - foot < half)
        fits &= (width * pixels < 0.8 * camera.width) & (height * pixels >= _SMALLEST_PIXELS)
        if fits.sum() < 10:
            raise InputError(
                f"a '{self.kind}' that is {height:.0f} mm high is never in full view, at "
                f"{_SMALLEST_PIXELS} pixels or more, of a camera {camera.up:.0f} mm up and pitched "
                f"{camera.pitch:g}°. Check the heights, which are in millimetres, and the pitch."
            )
        return _spaced(distances[fits][0], distances[fits][-1], 20)

    def distance_filling(self, share: float) -> int:
        """At which its height is this share of the picture's, or the nearest to that in view."""
        camera = self.world.camera
        wanted = camera.focal_length * self._size_mm[1] / (share * camera.height)
        return int(np.clip(round(wanted), *self.distances_mm[[0, -1]]))

    @property
    def setting(self) -> Setting:
        """Of every `view`."""
        camera = self.world.camera
        return Setting.sized(True, weather_scale(self.close_mm), camera.width, camera.height)

    @property
    def close_mm(self) -> tuple[int, int]:
        nearest = self.distance_filling(1 / 2)
        return nearest, max(self.distance_filling(1 / 6), nearest + STEP_MM)

    @property
    def widest_bearing(self) -> int:
        camera = self.world.camera
        return max(1, round(np.degrees(np.arctan(camera.width / 4 / camera.focal_length))))

    @cached_property
    def _content(self) -> Content:
        return dict(YamlFile(self.path).content)

    def _rebased(self, keys: Mapping[str, Any], folder: Path) -> Content:
        """For a scenario file in `folder`."""
        paths = {key: named_path(self.path.parent, str(keys.get(key))) for key in _PATH_KEYS}
        return dict(keys) | {
            key: Path(os.path.relpath(path, folder)).as_posix()
            for key, path in paths.items()
            if key in keys and path.exists()
        }

    def _scene(self, at: Sequence[object], start: Sequence[object], folder: Path) -> Content:
        content = self._content
        setting = {key: content[key] for key in _SETTING_KEYS if key in content}
        asset = next(one for name, one in content["assets"].items() if str(name) == self.kind)
        camera = {k: one for k, one in content.get("camera", {}).items() if k not in _MOTION_KEYS}
        return {
            "world": OUTDOOR,
            **self._rebased(setting, folder),
            "assets": {self.kind: self._rebased(asset, folder)},
            "objects": [{"kind": self.kind, "at": list(at)}],
            "camera": self._rebased(camera, folder) | {"start": list(start)},
        }

    def view(self, distance_mm: int, angle: int, bearing: int, folder: Path) -> Content:
        at = round(self.world.camera.forward) + distance_mm, 0, 180 + angle
        scene = self._scene(at, (0, 0, bearing), folder)
        return scene | {"weather_scale": self.setting.world_scale}

    def head_on(self, distance_mm: int, folder: Path) -> Content:
        aside = round(0.1 * self.distances_mm[0])
        start = -round(self.world.camera.forward) - distance_mm, f"-{aside}..{aside}", 0
        return self._scene((0, 0, "0..360"), start, folder)

    def episodes(self, content: Content) -> list[Episode]:
        world = self.world
        # Without what the scenario's own world holds.
        bare = ImportedWorld(camera=world.camera, assets=world.assets, backdrops=world.backdrops)
        return list(expand(Scenario.model_validate(content), content["name"], bare))


Stage = TrackStage | OutdoorStage


def _own_stages(path: Path) -> Iterator[OutdoorStage]:
    for script in read_scripts(YamlFile(path)) if is_script(path) else ():
        if script.world:
            yield from (
                OutdoorStage(kind, script.path, script.world) for kind in script.world.assets
            )


def own_stages(sources: Sequence[str | Path]) -> list[OutdoorStage]:
    """One for each class that these sources define under `assets`, from the first that does."""
    stages: dict[str, OutdoorStage] = {}
    for stage in (one for name in sources for one in _own_stages(source_path(name))):
        stages.setdefault(stage.kind, stage)
    return list(stages.values())

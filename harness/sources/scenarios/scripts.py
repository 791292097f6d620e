"""Opens scenario and suite files, built in or a user's own."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.core.errors import InputError, unknown_name
from harness.core.frames import Source, as_text, clip_ranges
from harness.core.yaml_file import YamlFile
from harness.sources.names import BUILTIN, ambiguous, builtin_scenarios
from harness.sources.scenarios.episodes import Episode
from harness.sources.scenarios.expand import expand
from harness.sources.scenarios.imported import ImportedWorld, read_world
from harness.sources.scenarios.schema import Mover, Scenario, Suite
from harness.sources.scenarios.simulated import SimulatedClip
from harness.sources.scenarios.values import named_path
from harness.sources.scenarios.visibility import unseen_objects
from sim_bridge.scene import CLASSES

MOST_FRAMES = 2_000_000
_MOST_PARTS = 5_000_000


def _moves(mover: Mover) -> int:
    return sum(len(step.waypoints) if step.waypoints else 1 for step in mover.drive)


@dataclass(frozen=True)
class Script:
    """A scenario as it will run, with its suite's settings applied."""

    path: Path
    scenario: Scenario
    networks: tuple[str, ...] = ()
    world: ImportedWorld | None = None
    condition_places: tuple[str, ...] = ()
    suite_path: Path | None = None
    object_places: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.scenario.name or as_text(self.path.stem)

    def _parts(self) -> int:
        """Objects and moves in an episode."""
        objects = sum(one.count * (1 + _moves(one)) for one in self.scenario.objects)
        placed = len(self.world.props) if self.world else 0
        return objects + placed + _moves(self.scenario.camera)

    def episodes(self) -> list[Episode]:
        """Each is held to its share of the limit, so the refusal comes before all are drawn."""
        count, episodes = self.scenario.episodes, []
        if count * self._parts() > _MOST_PARTS:
            raise InputError(
                f"{self.path}: its episodes hold more than the limit of {_MOST_PARTS:,} objects "
                "and moves. Lower `episodes`."
            )
        too_long = InputError(
            f"{self.path}: `episodes` times its longest episode is more than the limit of "
            f"{MOST_FRAMES:,} frames. Lower `episodes` or `fps`, or raise `speed`."
        )
        try:
            for episode in expand(self.scenario, self.name, self.world):
                if count * episode.frames > MOST_FRAMES or not math.isfinite(episode.interval_s):
                    raise too_long
                episodes.append(episode)
        except OverflowError as error:
            raise too_long from error
        if self.object_places and (notes := unseen_objects(episodes, self.object_places)):
            return [replace(episode, notes=(*episode.notes, *notes)) for episode in episodes]
        return episodes

    def _files(self) -> tuple[Path, ...]:
        scenario, camera, world = self.scenario, self.scenario.camera, self.world or ImportedWorld()
        names = (scenario.world, camera.robot, camera.model, *(o.model for o in scenario.objects))
        named = (named_path(self.path.parent, name) for name in names if name)
        own = (path for path in (self.suite_path, *named) if path and path.is_file())
        of_assets = (file for asset in world.assets.values() for file in asset.files)
        of_backdrops = world.backdrops.files if world.backdrops else ()
        return tuple(dict.fromkeys((self.path, *own, *of_assets, *of_backdrops)))

    def _classes(self) -> tuple[str, ...]:
        """Beside the user's own classes, a built-in one counts only if it can appear."""
        world = self.world or ImportedWorld()
        if not self.scenario.assets:
            return CLASSES
        kinds = {kind for one in self.scenario.objects for kinds in one.kind for kind in kinds}
        kinds |= {prop.kind for prop in world.props}
        return tuple(
            dict.fromkeys([*self.scenario.assets, *(name for name in CLASSES if name in kinds)])
        )

    def source(self) -> Source:
        clips = [
            SimulatedClip(episode, span)
            for episode in self.episodes()
            for span in clip_ranges(episode.frames)
        ]
        conditions, places = self.scenario.conditions, self.condition_places
        return Source(
            self.name,
            self._classes(),
            clips,
            conditions,
            self.networks,
            True,
            places,
            self._files(),
        )


def _script(file: YamlFile, within: tuple[YamlFile, Suite] | None = None) -> Script:
    scenario, networks = file.validated(Scenario), tuple[str, ...]()
    world, conditions_file = read_world(file, scenario), file
    if within:
        suite_file, suite = within
        scenario, networks = suite.applied_to(scenario), suite.networks
        conditions_file = suite_file if suite.conditions else file
    places = (conditions_file.place(["conditions", n]) for n in range(len(scenario.conditions)))
    objects = tuple(file.place(["objects", n]) for n in range(len(scenario.objects)))
    suite_path = within[0].path if within else None
    return Script(file.path, scenario, networks, world, tuple(places), suite_path, objects)


def script_from(content: dict[str, Any], path: Path) -> Script:
    """As if `content` were saved at `path`."""
    return _script(YamlFile(path, json.dumps(content, indent=1, ensure_ascii=False, default=str)))


def read_scripts(file: YamlFile) -> list[Script]:
    if not (isinstance(file.content, dict) and "scenarios" in file.content):
        return [_script(file)]
    suite, builtin, scripts = file.validated(Suite), builtin_scenarios(), list[Script]()
    for place, entry in enumerate(suite.scenarios):
        beside = file.path.parent / entry
        if entry in builtin and beside.is_file():
            raise file.error(["scenarios", place], ambiguous(entry))
        is_own = beside.is_file() and not entry.startswith(BUILTIN)
        path = beside if is_own else builtin.get(entry.removeprefix(BUILTIN))
        if path is None:
            problem = unknown_name("scenario", entry, builtin)
            raise file.error(
                ["scenarios", place],
                f"{problem} Or give the path of a file, from this one's folder.",
            )
        if any(path.samefile(script.path) for script in scripts):
            raise file.error(["scenarios", place], f"'{entry}' is listed twice. Keep one.")
        scripts.append(_script(YamlFile(path), (file, suite)))
    return scripts

"""Opens scenario and suite files, built in or a user's own."""

from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError, unknown_name
from harness.locations import SCENARIOS, SUITES
from harness.scenes.episodes import Episode
from harness.scenes.expand import expand
from harness.scenes.frames import Source, clip_ranges
from harness.scenes.schema import Scenario, Suite
from harness.scenes.setting import Setting, read_setting
from harness.scenes.simulated import SimulatedClip
from harness.scenes.yaml_file import YamlFile
from sim_bridge.scene import CLASSES

MOST_FRAMES = 2_000_000


@dataclass(frozen=True)
class Script:
    """A scenario as it will run, with its suite's settings applied."""

    path: Path
    scenario: Scenario
    networks: tuple[str, ...] = ()
    setting: Setting | None = None

    @property
    def name(self) -> str:
        return self.scenario.name or self.path.stem

    def episodes(self) -> list[Episode]:
        episodes = expand(self.scenario, self.name, self.setting)
        if sum(episode.frames for episode in episodes) > MOST_FRAMES:
            raise InputError(
                f"{self.path}: more than the limit of {MOST_FRAMES:,} frames. "
                "Lower `episodes` or `fps`, or raise `speed`."
            )
        return episodes

    def source(self) -> Source:
        clips = [
            SimulatedClip(episode, span)
            for episode in self.episodes()
            for span in clip_ranges(episode.frames)
        ]
        return Source(self.name, CLASSES, clips, self.scenario.conditions, self.networks)


def builtin_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SCENARIOS.glob("*.yaml"))}


def builtin_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SUITES.glob("*.yaml"))}


def _script(file: YamlFile, suite: Suite | None = None) -> Script:
    scenario = file.validated(Scenario)
    setting = read_setting(file, scenario)
    if suite is None:
        return Script(file.path, scenario, (), setting)
    return Script(file.path, suite.applied_to(scenario), suite.networks, setting)


def read_scripts(file: YamlFile) -> list[Script]:
    if not (isinstance(file.content, dict) and "scenarios" in file.content):
        return [_script(file)]
    suite, builtin, scripts = file.validated(Suite), builtin_scenarios(), []
    for place, entry in enumerate(suite.scenarios):
        beside = file.path.parent / entry
        path = beside if beside.is_file() else builtin.get(entry)
        if path is None:
            problem = unknown_name("scenario", entry, builtin)
            raise file.error(
                ["scenarios", place],
                f"{problem} Or give the path of a file, from this one's folder.",
            )
        scripts.append(_script(YamlFile(path), suite))
    return scripts

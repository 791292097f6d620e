"""What a scenario takes from other files: its world, its camera and its objects' looks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from harness.core.errors import InputError, unknown_name
from harness.core.yaml_file import YamlFile
from harness.sources.scenarios.assets import Asset, read_asset
from harness.sources.scenarios.backdrops import Backdrops, read_backdrops
from harness.sources.scenarios.cameras import scripted_camera
from harness.sources.scenarios.schema import CAMERAS, TRACKS, Scenario
from harness.sources.scenarios.values import named_path
from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.files.models import read_object, read_robot
from sim_bridge.eyesim.files.sims import read_scene
from sim_bridge.eyesim.files.text import Notes
from sim_bridge.scene import OUTDOOR, S4, Camera, Layout, Pose, Prop, Shape

Read = TypeVar("Read")


@dataclass(frozen=True)
class ImportedWorld:
    layout: Layout | None = None
    props: tuple[Prop, ...] = ()  # in every episode, before the scenario's own
    start: Pose | None = None
    camera: Camera = S4
    shapes: Mapping[tuple[str, str], Shape] = field(default_factory=dict)  # by file and kind
    notes: tuple[str, ...] = ()
    assets: Mapping[str, Asset] = field(default_factory=dict)
    backdrops: Backdrops | None = None


@contextmanager
def _blaming(file: YamlFile, key: Sequence[int | str]) -> Iterator[None]:
    try:
        yield
    except (SimulatorError, InputError) as error:
        raise file.error(key, str(error)) from error


def read_world(file: YamlFile, scenario: Scenario) -> ImportedWorld:
    notes: Notes = []
    folder = file.path.parent

    def read(reader: Callable[[Path, Notes], Read], name: str, key: Sequence[int | str]) -> Read:
        with _blaming(file, key):
            return reader(named_path(folder, name), notes)

    world, names = ImportedWorld(start=Pose(0, 0, 0) if scenario.world == OUTDOOR else None), []
    if scenario.world not in TRACKS:
        contents = read(read_scene, scenario.world, ["world"])
        names = list(dict.fromkeys(one.model.name for one in contents.placed))
        props = contents.props({name: kinds[0] for name, kinds in scenario.kinds.items()})
        cameras = [S4, *(robot.model.camera or S4 for robot in contents.robots)]
        world = ImportedWorld(contents.layout, props, contents.start, cameras[-1])
    for name in scenario.kinds:
        if name not in names:
            raise file.error(["kinds", name], unknown_name("object of the world", name, names))
    if not (scenario.camera.start or world.start):
        missing = "camera.start" if "camera" in scenario.model_fields_set else "camera"
        raise file.error(["camera"], f"{missing} is missing. Add `start: [x, y, heading]`.")

    camera, robot = world.camera, scenario.camera.robot
    if robot:
        camera = CAMERAS.get(robot) or read(read_robot, robot, ["camera", "robot"]).camera or S4
    shapes: dict[tuple[str, str], Shape] = {}
    for place, script in enumerate(scenario.objects):
        if script.model and any(kinds[0] in scenario.assets for kinds in script.kind):
            raise file.error(["objects", place, "model"], "an asset has its own look. Remove this.")
        if script.model:
            model = read(read_object, script.model, ["objects", place, "model"])
            shapes |= {(script.model, k): model.shape(k) for kinds in script.kind for k in kinds}
    with _blaming(file, ["camera"]):
        camera = scripted_camera(scenario.camera, camera, folder)
    assets, used = {}, {kind for one in scenario.objects for kinds in one.kind for kind in kinds}
    for name, asset in scenario.assets.items():
        try:
            with _blaming(file, ["assets", name]):
                assets[name] = read_asset(name, asset, folder)
        except InputError as error:
            if name in used:
                raise
            notes.append(str(error))
        if name not in used:
            notes.append(f"{file.place(['assets', name])}: no object is of the kind '{name}'.")
    if scenario.backdrops:
        with _blaming(file, ["backdrops"]):
            backdrops = read_backdrops(named_path(folder, scenario.backdrops), camera)
        world = replace(world, backdrops=backdrops)
    said = tuple(dict.fromkeys(notes))
    return replace(world, camera=camera, shapes=shapes, notes=said, assets=assets)

"""What a scenario takes from EyeSim's files: its world, its camera and its objects' meshes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from harness.core.errors import unknown_name
from harness.core.yaml_file import YamlFile
from harness.sources.scenarios.schema import CAMERAS, TRACKS, Scenario
from harness.sources.scenarios.webcam import Webcam
from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.files.models import read_object, read_robot
from sim_bridge.eyesim.files.sims import read_scene
from sim_bridge.eyesim.files.text import Notes
from sim_bridge.scene import S4, Camera, Layout, Pose, Prop, Shape

Read = TypeVar("Read")


@dataclass(frozen=True)
class ImportedWorld:
    layout: Layout | None = None
    props: tuple[Prop, ...] = ()  # in every episode, before the scenario's own
    start: Pose | None = None
    camera: Camera = S4
    shapes: Mapping[tuple[str, str], Shape] = field(default_factory=dict)  # by file and kind
    notes: tuple[str, ...] = ()


def read_world(file: YamlFile, scenario: Scenario) -> ImportedWorld:
    notes: Notes = []

    def read(reader: Callable[[Path, Notes], Read], name: str, key: Sequence[int | str]) -> Read:
        try:
            return reader(file.path.parent / Path(name.replace("\\", "/")).expanduser(), notes)
        except SimulatorError as error:
            raise file.error(key, str(error)) from error

    world, names = ImportedWorld(), []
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
        if script.model:
            model = read(read_object, script.model, ["objects", place, "model"])
            shapes |= {(script.model, k): model.shape(k) for kinds in script.kind for k in kinds}
    camera = replace(camera, vertical_fov=scenario.camera.fov)
    if scenario.camera.sensor == "webcam":
        camera = Webcam(**vars(camera))
    return replace(world, camera=camera, shapes=shapes, notes=tuple(dict.fromkeys(notes)))

"""EyeSim's objects and robots, built in or from .esObj and .robi files, and their placing."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.files.text import Notes, Statement, number, statements
from sim_bridge.eyesim.files.wavefront import read_obj
from sim_bridge.scene import KINDS, LABBOT, S4, SIGNS, Camera, Layout, Pose, Prop, Shape
from sim_bridge.shapes.mesh import Mesh, box
from sim_bridge.shapes.props import prop_meshes

LENS_AHEAD_OF_PIVOT = 22.7
OBSTACLE = "crate"  # the kind of whatever only blocks the view
_KINDS = {kind.replace("_", ""): kind for kind in KINDS} | {
    "speedlimit": "zone_30",
    "cancelspeedlimit": "zone_30_end",
    "yield": "give_way",
    "soccer": "ball",
    "golf": "ball",
    "s4": "eyebot_green",
    "s4green": "eyebot_green",
    "s4blue": "eyebot_blue",
}
# Offsets and turns in a .robi file are in Unity's axes, which are right, up and forward.
_UNITY_TO_OURS = np.array([(0, -1, 0), (0, 0, 1), (1, 0, 0)], float)
_ORIGIN = Pose(0, 0, 0)


def phi_to_heading(kind: str) -> float:
    """A sign in a .sim file faces the traffic that drives along its phi."""
    return 180 if kind in SIGNS else 0


def _plate_only(meshes: list[Mesh]) -> list[Mesh]:
    """The plate is wide and high up: a pole is thin, and a foot is low."""
    tops = np.array([mesh.vertices[:, 2].max() for mesh in meshes])
    widths = np.array([np.ptp(mesh.vertices[:, :2], axis=0).max() for mesh in meshes])
    widths[tops < tops.max() / 2] = 0
    plate = widths >= widths.max() / 2
    return [replace(mesh, boxed=bool(part)) for mesh, part in zip(meshes, plate, strict=True)]


@dataclass(frozen=True)
class Model:
    name: str
    meshes: tuple[Mesh, ...]  # with +x along phi
    camera: Camera | None = None  # robots alone have one
    built_in: bool = False

    @property
    def kind(self) -> str:
        """Guessed from the name. An exported object's ends in its fingerprint."""
        name = re.sub(r"__[0-9a-f]+$", "", self.name).casefold()
        return _KINDS.get(re.sub(r"[\W_]|sign$", "", name), OBSTACLE)

    def shape(self, kind: str) -> Shape:
        meshes = [mesh.at(Pose(0, 0, phi_to_heading(kind))) for mesh in self.meshes]
        keyword = self.name if self.built_in and not self.camera and kind not in SIGNS else ""
        return Shape(tuple(_plate_only(meshes) if kind in SIGNS else meshes), keyword)


def _own(kind: str, size: float | None = None) -> tuple[Mesh, ...]:
    return tuple(prop_meshes(Prop(kind, _ORIGIN, size)))


def builtin_models() -> dict[str, Model]:
    """By their keywords, in lower case."""
    crate = box((50, 50, 50), (100, 100, 100), (170, 120, 60))  # its origin is a corner
    labbot = box((0, 0, 79), (188, 179, 158), (110, 115, 125))
    models = [
        Model("Can", _own("can")),
        Model("Soccer", _own("ball", 258)),
        Model("Golf", (replace(_own("ball", 42)[0], texture=None),)),
        Model("Crate", (crate,)),
        Model("S4", _own("eyebot_green"), S4),
        Model("LabBot", (labbot,), LABBOT),
    ]
    return {model.name.lower(): replace(model, built_in=True) for model in models}


def _by_keyword(path: Path, needed: str, form: str) -> dict[str, Statement]:
    found = {statement.words[0].lower(): statement for statement in statements(path)}
    if needed not in found:
        raise SimulatorError(f"{path}: it has no `{needed}` line. Start it with `{form}`.")
    return found


def read_object(path: Path, notes: Notes) -> Model:
    lines = _by_keyword(path, "obj", "obj MESH.obj")
    (scale,) = lines["scale"].numbers("k") if "scale" in lines else (1,)
    if scale <= 0:
        raise lines["scale"].error("the scale must be above 0.")
    meshes = read_obj(lines["obj"].file("mesh", notes), 1000 * scale, notes)
    return Model(lines["name"].argument() if "name" in lines else path.stem, tuple(meshes))


def _robot_meshes(line: Statement, notes: Notes) -> tuple[Mesh, ...] | None:
    path = line.find(notes)
    if path is None:
        # The robot that carries the camera is never drawn, so its scene can do without.
        notes.append(line.note(f"the mesh {line.argument()} is missing, so an S4 is drawn."))
        return None
    placing = line.numbers("x y z rx ry rz", 2) if len(line.words) > 2 else [0.0] * 6
    about_x, about_y, about_z = (
        cv2.Rodrigues(axis)[0] for axis in np.diag(np.radians(placing[3:]))
    )
    # Unity turns about z, then x, then y.
    turn = _UNITY_TO_OURS.T @ (about_y @ about_x @ about_z).T @ _UNITY_TO_OURS
    return tuple(
        replace(mesh, vertices=mesh.vertices @ turn).moved(placing[:3] @ _UNITY_TO_OURS)
        for mesh in read_obj(path, 1000, notes)
    )


def _camera(line: Statement, notes: Notes) -> Camera:
    right, up, forward, pan, tilt = line.numbers("x y z pan tilt")
    if right or pan:
        notes.append(
            line.note(
                "the camera is taken as central and straight. If this line is in the old axis "
                "order, write it as right, up, forward."
            )
        )
    camera = Camera(forward=forward + LENS_AHEAD_OF_PIVOT, up=up, pitch=-tilt + 0.0)
    # EyeSim reads two more numbers as the limits of pan and tilt, but many files give a picture's
    # size there. No limit is more than a half turn, or a quarter turn up.
    width, height = (round(number(word) or 0) for word in [*line.words[6:], "", ""][:2])
    if min(width, height) > 0 and (width > 180 or height > 90):
        notes.append(line.note(f"{width} {height} is taken as the camera's resolution."))
        return replace(camera, width=width, height=height)
    return camera


def read_robot(path: Path, notes: Notes) -> Model:
    lines = _by_keyword(path, "drive", "drive DIFFERENTIAL_DRIVE")
    for keyword in ("name", "model", "camera"):
        if keyword in lines and lines[keyword].line < lines["drive"].line:
            raise lines[keyword].error(
                f"`{keyword}` before `drive` is EyeSim 6 syntax. Move the `drive` line to the top."
            )
    if "fisheye" in lines:
        notes.append(lines["fisheye"].note("a fisheye lens is drawn as a 60° pinhole."))
    name = lines["name"].argument() if "name" in lines else path.stem
    meshes = _robot_meshes(lines["model"], notes) if "model" in lines else None
    body = _own("eyebot_blue" if "blue" in name.lower() else "eyebot_green")
    return Model(name, meshes or body, _camera(lines["camera"], notes) if "camera" in lines else S4)


class Placed(NamedTuple):
    model: Model
    pose: Pose  # with the file's phi


@dataclass
class SceneFile:
    """What a .sim, .wld or .maz file holds."""

    layout: Layout
    placed: list[Placed] = field(default_factory=list)  # in the order of their ids
    starts: dict[str, Pose] = field(default_factory=dict)  # a maze's, by letter; the last wins

    @property
    def robots(self) -> list[Placed]:
        return [one for one in self.placed if one.model.camera]

    @property
    def start(self) -> Pose | None:
        """Of the robot added last, which is the one that a connection controls."""
        poses = [*self.starts.values(), *(robot.pose for robot in self.robots)]
        return poses[-1] if poses else None

    def props(self, kinds: Mapping[str, str]) -> tuple[Prop, ...]:
        """All but the camera's robot. `kinds` overrides the guess from a model's name."""
        own = self.robots[-1] if self.robots else None
        shapes: dict[int, Shape] = {}
        props = []
        for model, pose in (one for one in self.placed if one is not own):
            kind = kinds.get(model.name, model.kind)
            if id(model) not in shapes:
                shapes[id(model)] = model.shape(kind)
            facing = pose._replace(heading=pose.heading + phi_to_heading(kind))
            props.append(Prop(kind, facing, shape=shapes[id(model)]))
        return tuple(props)

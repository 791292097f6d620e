"""Checks the scenes and observations that arrive in messages, and rebuilds them."""

from dataclasses import replace
from typing import Any

import numpy as np

from sim_bridge.link.messages import Message, finite
from sim_bridge.protocol import Observation, Sighting
from sim_bridge.scene import KINDS, Camera, Layout, Pose, Prop, Scene, Shape, Wall, World
from sim_bridge.shapes.mesh import Mesh

_MOST_PROPS, _MOST_WALLS, _WIDEST_PICTURE = 2000, 20_000, 2048


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def checked_array(array: Any, kind: str, *shape: int | None) -> Any:
    """None in `shape` allows any length but 0."""
    problem = f"expected an array of {kind} shaped {shape}"
    _require(isinstance(array, np.ndarray) and array.dtype.name == kind, problem)
    _require(array.size and array.ndim == len(shape), problem)
    _require(all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)), problem)
    return array


def _picture(array: Any) -> Any:
    return None if array is None else checked_array(array, "uint8", None, None, 3)


def pose_from(fields: Any) -> Pose:
    return Pose(*map(finite, fields))


def _mesh(fields: Message) -> Mesh:
    vertices = checked_array(fields["vertices"], "float64", None, 3)
    faces, uv = checked_array(fields["faces"], "int64", None, 3), fields["uv"]
    _require(np.isfinite(vertices).all(), "a vertex is not finite")
    _require(faces.min() >= 0 and faces.max() < len(vertices), "a face names a missing vertex")
    uv = None if uv is None else checked_array(uv, "float64", len(vertices), 2)
    red, green, blue = map(float, fields["color"])
    texture = _picture(fields["texture"])
    return Mesh(vertices, faces, (red, green, blue), texture, uv, fields["boxed"])


def _prop(fields: Message) -> Prop:
    _require(fields["kind"] in KINDS, "unknown kind of prop")
    drawn = fields["shape"]
    shape = drawn and Shape(tuple(map(_mesh, drawn["meshes"])), str(drawn["keyword"]))
    return replace(Prop(**fields), pose=pose_from(fields["pose"]), shape=shape)


def _layout(fields: Message) -> Layout:
    _require(len(fields["walls"]) <= _MOST_WALLS, f"more than {_MOST_WALLS} walls")
    width, height = map(float, fields["floor"])
    walls = tuple(Wall(*map(float, wall)) for wall in fields["walls"])
    return Layout((width, height), walls, _picture(fields["texture"]))


def scene_from(fields: Message) -> Scene:
    camera, world = Camera(**fields["camera"]), fields["world"]
    sides = (camera.width, camera.height)
    _require(all(0 < side <= _WIDEST_PICTURE for side in sides), "the picture's size is off limits")
    _require(0 < camera.vertical_fov < 180, "the field of view is off limits")
    _require(len(fields["props"]) <= _MOST_PROPS, f"more than {_MOST_PROPS} props")
    layout = world["layout"] and _layout(world["layout"])
    return Scene(World(**world | {"layout": layout}), tuple(map(_prop, fields["props"])), camera)


def _sighting(fields: Message) -> Sighting:
    x1, y1, x2, y2 = map(finite, fields["box"])
    _require(x1 <= x2 and y1 <= y2, "a box is not x1, y1, x2, y2")
    measures = (float(fields[name]) for name in ("distance", "visible_share", "view_angle"))
    return Sighting(int(fields["object_id"]), str(fields["kind"]), (x1, y1, x2, y2), *measures)


def observation_from(fields: Message, camera: Camera) -> Observation:
    return Observation(
        checked_array(fields["image"], "uint8", camera.height, camera.width, 3),
        checked_array(fields["depth"], "uint16", camera.height, camera.width),
        tuple(map(_sighting, fields["sightings"])),
        pose_from(fields["robot"]),
    )

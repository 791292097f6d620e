"""Checks the scenes and observations that arrive in messages, and rebuilds them."""

from dataclasses import replace
from typing import Any

import numpy as np

from sim_bridge.depth import is_depth
from sim_bridge.link.messages import Message, finite
from sim_bridge.protocol import Observation, Sighting
from sim_bridge.scene import (
    GROUNDS,
    KINDS,
    RESOLUTION_LIMITS,
    Camera,
    Layout,
    Lens,
    Picture,
    Pose,
    Prop,
    Scene,
    Shape,
    Wall,
    World,
    is_drawable_size,
)
from sim_bridge.shapes.mesh import Mesh

_MOST_PROPS, _MOST_WALLS = 2000, 20_000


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
    tints = fields.get("tints")
    tints = None if tints is None else checked_array(tints, "uint8", len(vertices), 3)
    return Mesh(vertices, faces, (red, green, blue), texture, uv, fields["boxed"], tints)


def _prop(fields: Message) -> Prop:
    drawn, flat = fields["shape"], fields.get("cutout")
    if fields.get("is_asset"):
        _require(bool(drawn) != bool(flat), "an asset needs either a shape or a cutout")
        _require(finite(fields["size"]) > 0, "an asset needs a size")
    else:
        _require(fields["kind"] in KINDS and not flat, "unknown kind of prop")
    cutout = flat and Picture(checked_array(flat["pixels"], "uint8", None, None, 4))
    shape = drawn and Shape(tuple(map(_mesh, drawn["meshes"])), str(drawn["keyword"]))
    return replace(Prop(**fields), pose=pose_from(fields["pose"]), shape=shape, cutout=cutout)


def _layout(fields: Message) -> Layout:
    _require(len(fields["walls"]) <= _MOST_WALLS, f"more than {_MOST_WALLS} walls")
    width, height = map(float, fields["floor"])
    walls = tuple(Wall(*map(float, wall)) for wall in fields["walls"])
    return Layout((width, height), walls, _picture(fields["texture"]))


def _lens(fields: Message) -> Lens:
    x, y = map(finite, fields["centre"])
    distortion = tuple(map(finite, fields["distortion"]))
    lens = Lens(
        distortion, bool(fields["fisheye"]), (x, y), finite(fields["aspect"]), str(fields["name"])
    )
    _require(len(distortion) <= 8 and lens.aspect > 0, "the lens is off limits")
    return lens


def _camera(fields: Message) -> Camera:
    camera = replace(Camera(**fields), lens=_lens(fields["lens"]) if "lens" in fields else Lens())
    is_drawable = is_drawable_size(camera.width, camera.height)
    _require(is_drawable, f"the picture's size is off limits: {RESOLUTION_LIMITS}")
    _require(0 < camera.vertical_fov < 180, "the field of view is off limits")
    return camera


def _world(fields: Message, camera: Camera) -> World:
    layout, photo = fields["layout"] and _layout(fields["layout"]), fields.get("backdrop")
    backdrop = photo and Picture(
        checked_array(photo["pixels"], "uint8", camera.height, camera.width, 3)
    )
    world = replace(World(**fields), layout=layout, backdrop=backdrop)
    _require(world.ground in GROUNDS, "unknown ground")
    return world


def scene_from(fields: Message) -> Scene:
    camera = _camera(fields["camera"])
    _require(len(fields["props"]) <= _MOST_PROPS, f"more than {_MOST_PROPS} props")
    return Scene(_world(fields["world"], camera), tuple(map(_prop, fields["props"])), camera)


def _sighting(fields: Message, scene: Scene) -> Sighting:
    _require(0 < int(fields["object_id"]) <= len(scene.props), "a sighting names no prop")
    x1, y1, x2, y2 = map(finite, fields["box"])
    _require(x1 <= x2 and y1 <= y2, "a box is not x1, y1, x2, y2")
    measures = (float(fields[name]) for name in ("distance", "visible_share", "view_angle"))
    return Sighting(int(fields["object_id"]), str(fields["kind"]), (x1, y1, x2, y2), *measures)


def observation_from(fields: Message, scene: Scene) -> Observation:
    camera, kind = scene.camera, "float32" if scene.world.is_outdoor else "uint16"
    depth = checked_array(fields["depth"], kind, camera.height, camera.width)
    _require(is_depth(depth), "a depth is out of range")
    return Observation(
        checked_array(fields["image"], "uint8", camera.height, camera.width, 3),
        depth,
        tuple(_sighting(one, scene) for one in fields["sightings"]),
        pose_from(fields["robot"]),
    )

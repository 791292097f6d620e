"""Writes a shared scene as the files that EyeSim loads."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from sim_bridge.eyesim.files.models import LENS_AHEAD_OF_PIVOT, builtin_models, phi_to_heading
from sim_bridge.eyesim.files.wavefront import OBJ_TO_OURS
from sim_bridge.eyesim.files.worlds import WALL_CENTRE, half_turned
from sim_bridge.eyesim.shared_scene import SharedScene
from sim_bridge.scene import Camera, Layout, Pose, Prop, Shape, fingerprint
from sim_bridge.shapes.mesh import Mesh, vertex_normals
from sim_bridge.shapes.props import prop_meshes

SCENE_FILE = "scene.sim"
_HEADING = "# Written by eyechart. Move nothing."
_EXPORTED_MODEL = re.compile(r"\w+__[0-9a-f]{12}(\.esObj|\.robi|\.obj|\.mtl|_\d+\.png)")
Files = dict[str, bytes]  # by name


def _text(*lines: str) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _line(keyword: str, values: Iterable[float]) -> str:
    words = [np.format_float_positional(value + 0.0, 6, trim="-") for value in values]
    return " ".join([keyword, *words]).strip()


def _png(image: cv2.typing.MatLike) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes()


def _mesh_files(name: str, meshes: Sequence[Mesh]) -> Files:
    files, shapes, materials, first = {}, [f"mtllib {name}.mtl"], [], 1
    for number, mesh in enumerate(meshes):
        part = f"{name}_{number}"
        materials += [f"newmtl {part}", _line("Kd", np.divide(mesh.color, 255))]
        if mesh.texture is not None:
            files[f"{part}.png"] = _png(mesh.texture)
            materials.append(f"map_Kd {part}.png")
        uv = np.zeros((len(mesh.vertices), 2)) if mesh.uv is None else mesh.uv
        shapes += [
            f"o {part}",
            *(_line("v", row) for row in mesh.vertices @ OBJ_TO_OURS.T / 1000),
            *(_line("vt", (u, 1 - v)) for u, v in uv),
            *(_line("vn", row) for row in vertex_normals(mesh) @ OBJ_TO_OURS.T),
            f"usemtl {part}",
            *("f " + " ".join(f"{n}/{n}/{n}" for n in face) for face in mesh.faces + first),
        ]
        first += len(mesh.vertices)
    return files | {f"{name}.obj": _text(*shapes), f"{name}.mtl": _text(*materials)}


def _unique_name(stem: str, *content: object) -> str:
    """EyeSim keeps what it has loaded under a name until it restarts, whatever the files say."""
    return f"{re.sub(r'[^A-Za-z0-9]', '_', stem)[:40]}__{fingerprint(*content)[:12]}"


def _object(prop: Prop) -> tuple[str, Files]:
    """Its name, and its files unless EyeSim has it built in."""
    if prop.shape and prop.shape.keyword:
        return prop.shape.keyword, {}
    meshes = [mesh.at(Pose(0, 0, -phi_to_heading(prop.kind))) for mesh in prop_meshes(prop)]
    name = _unique_name(prop.kind, Shape(tuple(meshes)).content)
    # Fixed, with a token collider, so that physics leaves everything where the script puts it.
    physics = ("mass 1 0 0 0", "collider box 0 1 0 20 2 20", "fixed")
    declaration = _text(f"obj {name}.obj", f"name {name}", "scale 1", *physics)
    return name, _mesh_files(name, meshes) | {f"{name}.esObj": declaration}


def _world_files(layout: Layout) -> Files:
    walls = [_line("", wall._replace(top=2 * (wall.top - WALL_CENTRE))) for wall in layout.walls]
    if layout.texture is None:
        return {"scene.wld": _text(_line("floor", layout.floor), *walls)}
    return {
        "scene.wld": _text("floor_texture floor.png", _line("floor", layout.floor), *walls),
        "floor.png": _png(half_turned(layout.texture)),
    }


def _robot(camera: Camera) -> tuple[str, Files]:
    """Its name, and its files unless EyeSim has one with the lens in that place."""
    models = builtin_models()
    for model in models.values():
        if model.camera and (model.camera.forward, model.camera.up) == (camera.forward, camera.up):
            return model.name, {}
    name = _unique_name("Carrier", camera.forward, camera.up)
    declaration = _text(
        "drive DIFFERENTIAL_DRIVE",
        f"name {name}",
        f"model {name}.obj 0 0 0 0 0 0",
        "mass 5 0 20 -20",
        "collider box 90 30 140 0 30 -10",
        "collider sphere 10 0 10 -70",
        "axis 27 0",
        "wheel 54 3600 1000 55",
        _line("camera", (0, camera.up, camera.forward - LENS_AHEAD_OF_PIVOT, 0, 0, 90, 45)),
    )
    # The chassis alone, which stays below any lens.
    chassis = _mesh_files(name, models["s4"].meshes[:1])
    return name, chassis | {f"{name}.robi": declaration}


def is_exported(folder: Path) -> bool:
    scene = folder / SCENE_FILE
    return scene.is_file() and scene.read_bytes().startswith(_HEADING.encode())


def write_scene(
    shared: SharedScene, folder: Path, write: Callable[[Path, bytes], object] = Path.write_bytes
) -> Path:
    """Returns the .sim file."""
    robot, robot_files = _robot(shared.camera)
    files = _world_files(shared.layout) | robot_files
    lines = [_HEADING, "world scene.wld"]
    lines += [*([f"robot {robot}.robi"] if robot_files else []), _line(robot, shared.bay)]
    for prop in shared.props:
        name, object_files = _object(prop)
        if object_files.keys() - files.keys():
            files |= object_files
            lines.append(f"object {name}.esObj")
        x, y, heading = prop.pose
        lines.append(_line(name, (x, y, (heading - phi_to_heading(prop.kind)) % 360)))
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (files | {SCENE_FILE: _text(*lines)}).items():
        write(folder / name, content)
    for earlier in folder.iterdir():
        if _EXPORTED_MODEL.fullmatch(earlier.name) and earlier.name not in files:
            earlier.unlink()
    return folder / SCENE_FILE

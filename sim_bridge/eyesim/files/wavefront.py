"""OBJ meshes and their materials, in the axes that EyeSim gives them."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.files.text import Notes, Statement, statements
from sim_bridge.shapes.mesh import Mesh

# A row of an OBJ's x, y and z, times this, is forward, left and up. EyeSim mirrors the x axis as it
# loads a mesh, so that +x points to the object's left.
OBJ_TO_OURS = np.array([(0, 1, 0), (0, 0, 1), (1, 0, 0)], float)
_MOST_BYTES = 16 * 2**20
_MOST_PARTS = 200
_UNPAINTED = {"color": (190, 190, 190)}


def _named_with_spaces(statement: Statement) -> Statement:
    keyword, *words = statement.words
    has_options = bool(words) and words[0].startswith("-")
    return replace(statement, words=[keyword, " ".join(words[-1:] if has_options else words)])


def _materials(library: Statement, notes: Notes) -> dict[str, dict[str, Any]]:
    path = library.find(notes)
    if path is None:
        notes.append(library.note(f"{library.argument()} is missing, so the mesh is drawn grey."))
        return {}
    materials: dict[str, dict[str, Any]] = defaultdict(dict)
    name = ""
    for statement in statements(path):
        keyword = statement.words[0]
        if keyword == "newmtl":
            name = " ".join(statement.words[1:])
        elif keyword == "Kd":
            color = np.clip(statement.numbers("r g b"), 0, 1) * 255
            materials[name].setdefault("color", tuple(color.tolist()))
        elif keyword == "map_Kd":
            texture = _named_with_spaces(statement).texture(notes)
            if texture is not None:
                materials[name] = {"texture": texture, "color": (255, 255, 255)}
    return materials


def _corner(word: str, points: list[list[float]], uvs: list[list[float]]) -> list[float]:
    def pick(rows: list[list[float]], text: str) -> list[float]:
        index = int(text)  # from 1, or backwards from the latest
        return rows[index - 1 if index > 0 else index or len(rows)]

    point, uv, *_ = f"{word}/".split("/")
    return [*pick(points, point), *(pick(uvs, uv) if uv else (0, 0))]


def read_obj(path: Path, millimetres_per_unit: float, notes: Notes) -> list[Mesh]:
    """A mesh for each group and material."""
    points: list[list[float]] = []
    uvs: list[list[float]] = []
    materials: dict[str, dict[str, Any]] = {}
    parts: dict[tuple[str, str], list[list[float]]] = defaultdict(list)
    group = material = ""
    for statement in statements(path, _MOST_BYTES):
        keyword, *rest = statement.words
        if keyword == "v":
            points.append(statement.numbers("x y z"))
        elif keyword == "vt":
            uvs.append(statement.numbers("u v"))
        elif keyword in ("o", "g"):
            group = " ".join(rest)
        elif keyword == "usemtl":
            material = " ".join(rest)
        elif keyword == "mtllib":
            materials |= _materials(_named_with_spaces(statement), notes)
        elif keyword == "f":
            try:
                ring = [_corner(word, points, uvs) for word in rest]
            except (ValueError, IndexError) as error:
                raise statement.error(
                    "this face names a vertex that is not there. Export the mesh again."
                ) from error
            for n in range(1, len(ring) - 1):
                parts[group, material] += (ring[0], ring[n], ring[n + 1])
    if not 1 <= len(parts) <= _MOST_PARTS:
        raise SimulatorError(
            f"{path}: a mesh needs faces, in at most {_MOST_PARTS} groups. Export it again as OBJ."
        )
    meshes = []
    for (_, material), rows in parts.items():
        corners = np.array(rows)
        vertices = corners[:, :3] @ OBJ_TO_OURS * millimetres_per_unit
        faces, uv = np.arange(len(rows)).reshape(-1, 3), corners[:, 3:] * (1, -1) + (0, 1)
        meshes.append(replace(Mesh(vertices, faces, uv=uv), **materials.get(material, _UNPAINTED)))
    return meshes

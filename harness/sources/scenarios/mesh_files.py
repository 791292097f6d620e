"""Reads a mesh file through trimesh, and stands it on the ground."""

import codecs
import io
import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.core.files import read_bytes
from harness.core.images import IMAGE_SUFFIXES, decode_image
from harness.core.workers import cause
from harness.sources.datasets.listing import endings, folded
from sim_bridge.scene import ASSET_SIZE, Pose
from sim_bridge.shapes.mesh import Mesh

MOST_TRIANGLES = 2_000_000
_MOST_BYTES, _MOST_PARTS, _WIDEST_TEXTURE = 250 * 10**6, 2000, 2048
_UNPAINTED = (190.0, 190.0, 190.0)
# A file's x, y and z, times this, are forward, left and up. A y-up file faces +z, as glTF says.
_TO_OURS = {
    "z": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "y": [(0, 1, 0), (0, 0, 1), (1, 0, 0)],
    "x": [(0, 0, 1), (1, 0, 0), (0, 1, 0)],
}
_Z_UP_SUFFIXES = (".stl", ".ply")


class MeshFile(NamedTuple):
    meshes: tuple[Mesh, ...]
    files: tuple[Path, ...]  # its own, its materials and its textures


class _Neighbours:
    """What trimesh asks for materials and textures. It would skip a bad one in silence."""

    def __init__(self, mesh: Path) -> None:
        self._folders = (mesh.parent, Path(os.path.realpath(mesh)).parent)
        self.found: list[Path] = []
        self.faults: list[str] = []

    def _find(self, name: str) -> Path | None:
        """Files from Windows have backslashes, stale folders and the wrong case."""
        names = endings(name.strip().strip('"'))
        for path in (folder / ending for folder in self._folders for ending in names):
            beside = path.parent.iterdir() if os.path.isdir(path.parent) else ()
            alike = (one for one in beside if folded(one.name) == folded(path.name))
            if found := next(filter(os.path.isfile, (path, *alike)), None):
                return found
        return None

    def get(self, name: str) -> bytes:
        path = self._find(name) or self._find(unquote(name))
        if path is None and name.lstrip().startswith("-"):  # a texture's options come first
            path = self._find(name.split()[-1])
        if path is None:
            self.faults.append(
                f"it needs {name.strip():.200}, which is missing. Put it in the mesh's folder, "
                "or export the mesh as one .glb file."
            )
            raise FileNotFoundError(name)
        self.found.append(path)
        try:
            content = read_bytes(path, _MOST_BYTES)
            if path.suffix.lower() in IMAGE_SUFFIXES:
                decode_image(content, path)
        except InputError as error:
            self.faults.append(str(error))
            raise
        return content.removeprefix(codecs.BOM_UTF8) if path.suffix.lower() == ".mtl" else content

    __getitem__ = get


def _texture(image: Any, known: dict[int, Array]) -> Array:
    if id(image) not in known:
        pixels = np.asarray(image.convert("RGB"))
        scale = min(1, _WIDEST_TEXTURE / max(pixels.shape))
        size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
        known[id(image)] = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return known[id(image)]


def _painted(part: Any, textures: dict[int, Array]) -> Mesh:
    visual = part.visual
    mesh = Mesh(np.array(part.vertices, float), np.array(part.faces, np.int64), _UNPAINTED)
    if visual.kind == "face":
        corners = mesh.vertices[mesh.faces].reshape(-1, 3)
        tints = np.repeat(np.array(visual.face_colors[:, :3]), 3, axis=0)
        return Mesh(corners, np.arange(len(corners)).reshape(-1, 3), tints=tints)
    if visual.kind == "vertex":
        return Mesh(mesh.vertices, mesh.faces, tints=np.array(visual.vertex_colors[:, :3]))
    if visual.kind != "texture":
        return mesh
    material, is_gltf = visual.material, hasattr(visual.material, "baseColorTexture")
    image = material.baseColorTexture if is_gltf else getattr(material, "image", None)
    color = np.array(_UNPAINTED if not is_gltf else (255.0,) * 3)
    if is_gltf and material.baseColorFactor is not None:
        color = 255 * (material.baseColorFactor[:3] / 255) ** (1 / 2.2)  # glTF's is linear light
    # Where an OBJ has no material, trimesh makes up a texture that comes from no file.
    if image is not None and visual.uv is not None and (is_gltf or image.format):
        uv = np.nan_to_num(np.array(visual.uv, float)[:, :2]) * (1, -1) + (0, 1)
        tone = tuple(color.tolist()) if is_gltf else (255.0,) * 3
        return replace(mesh, color=tone, texture=_texture(image, textures), uv=uv)
    if not is_gltf and "kd" in getattr(material, "kwargs", {}):
        color = material.diffuse[:3].astype(float)
    if (tints := visual.vertex_attributes.get("color")) is not None:
        from trimesh.visual.color import to_rgba

        return replace(mesh, color=(255.0,) * 3, tints=np.array(to_rgba(tints)[:, :3]))
    return replace(mesh, color=tuple(color.tolist()))


def _parts(path: Path, neighbours: _Neighbours) -> list[Mesh]:
    import trimesh  # slow to import

    logging.getLogger("trimesh").setLevel(logging.ERROR)
    content, suffix = read_bytes(path, _MOST_BYTES), path.suffix.lower()
    if suffix in (".obj", ".gltf"):
        content = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace").read().encode()
    scene: Any = trimesh.load_scene(io.BytesIO(content), suffix[1:], neighbours, process=False)  # type: ignore[arg-type]
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry[: _MOST_PARTS + 1]]
    counts = [len(getattr(scene.geometry[name], "faces", ())) for _, name in placed]
    if sum(counts) > MOST_TRIANGLES or len(placed) > _MOST_PARTS:
        raise InputError(
            f"{path}: more than the limit of {MOST_TRIANGLES:,} triangles or {_MOST_PARTS:,} "
            "parts. Simplify it."
        )
    textures: dict[int, Array] = {}
    meshes = []
    for (matrix, name), count in zip(placed, counts, strict=True):
        if count:
            mesh = _painted(scene.geometry[name], textures)
            faces = mesh.faces[:, :: -1 if np.linalg.det(matrix) < 0 else 1]
            vertices = mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3]
            meshes.append(_without_loose_vertices(replace(mesh, vertices=vertices, faces=faces)))
    return meshes


def _without_loose_vertices(mesh: Mesh) -> Mesh:
    used, faces = np.unique(mesh.faces, return_inverse=True)
    uv = None if mesh.uv is None else mesh.uv[used]
    tints = None if mesh.tints is None else mesh.tints[used]
    return replace(mesh, vertices=mesh.vertices[used], faces=faces, uv=uv, tints=tints)


def standing(meshes: list[Mesh], by_height: bool) -> tuple[Mesh, ...]:
    """Centred on the ground, with the height or else the longest side at `ASSET_SIZE`."""
    points = np.vstack([mesh.vertices for mesh in meshes])
    low, sides = points.min(axis=0), np.ptp(points, axis=0)
    length = sides[2] if by_height else sides.max()
    if not (np.isfinite(points).all() and length > 1e-4 * sides.max()):
        raise ValueError("it has no height" if by_height else "its vertices span no space")
    foot = low + sides * (0.5, 0.5, 0)
    return tuple(
        replace(mesh, vertices=(mesh.vertices - foot) * ASSET_SIZE / length) for mesh in meshes
    )


def read_mesh(path: Path, up: str | None, turn: float, by_height: bool) -> MeshFile:
    neighbours = _Neighbours(path)
    up = up or ("z" if path.suffix.lower() in _Z_UP_SUFFIXES else "y")
    axes = np.array(_TO_OURS[up[-1]], float) * ((1, -1, -1) if up.startswith("-") else 1)
    try:
        parts = _parts(path, neighbours)
        if not parts:
            raise ValueError("it has no triangles")
        upright = [replace(one, vertices=one.vertices @ axes).at(Pose(0, 0, turn)) for one in parts]
        meshes = standing(upright, by_height)
    except InputError:
        raise
    except Exception as error:  # each of trimesh's parsers fails in ways of its own
        if not neighbours.faults:
            raise InputError(
                f"{path}: not a mesh that can be drawn ({cause(error)}). Export it again."
            ) from error
    if neighbours.faults:
        raise InputError(f"{path}: {neighbours.faults[0]}")
    return MeshFile(meshes, (path, *neighbours.found))

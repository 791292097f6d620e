"""Meshes and the primitives they are made from. An object's own +x is its front."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sim_bridge.scene import EXTRA, Pose

Vertices = NDArray[np.float64]
_SEGMENTS = 16


@dataclass(frozen=True)
class Mesh:
    vertices: Vertices
    faces: NDArray[np.int64]  # triangles, anticlockwise seen from outside
    color: Sequence[float] = (255, 255, 255)
    texture: NDArray[Any] | None = None
    uv: NDArray[np.float64] | None = None  # per vertex, with v running down the texture
    boxed: bool = True  # False for a sign's pole, which its truth box leaves out
    # Per vertex, RGB as uint8, in place of `color`.
    tints: NDArray[np.uint8] | None = field(default=None, metadata=EXTRA)

    def moved(self, offset: ArrayLike) -> "Mesh":
        return replace(self, vertices=self.vertices + np.asarray(offset))

    def at(self, pose: Pose) -> "Mesh":
        return replace(self, vertices=placed(self.vertices, pose))


def placed(vertices: Vertices, pose: Pose) -> Vertices:
    cos, sin = math.cos(math.radians(pose.heading)), math.sin(math.radians(pose.heading))
    turn = np.array([(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)])
    return np.asarray(vertices @ turn + (pose.x, pose.y, 0))


def vertex_normals(mesh: Mesh) -> Any:
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    normals = np.zeros_like(mesh.vertices)
    np.add.at(normals, mesh.faces, np.cross(b - a, c - a)[:, None])
    return normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)


def polygons(outlines: Sequence[ArrayLike], color: Sequence[float] = (255, 255, 255)) -> Mesh:
    """Convex polygons that share no vertex, so that each is shaded flat."""
    rings = [np.asarray(outline, float) for outline in outlines]
    starts = np.cumsum([0, *map(len, rings)])
    faces = [
        (start, corner, corner + 1)
        for start, ring in zip(starts, rings, strict=False)
        for corner in range(start + 1, start + len(ring) - 1)
    ]
    return Mesh(np.vstack(rings), np.array(faces), color)


def prism(outline: ArrayLike, bottom: float, top: float, color: Sequence[float]) -> Mesh:
    """Raises a convex, anticlockwise outline on the floor."""
    low, high = (np.insert(np.asarray(outline, float), 2, z, axis=1) for z in (bottom, top))
    sides = [(low[n - 1], low[n], high[n], high[n - 1]) for n in range(len(low))]
    return polygons([high, low[::-1], *sides], color)


def box(centre: Sequence[float], size: Sequence[float], color: Sequence[float]) -> Mesh:
    outline = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * size[:2] / 2
    return prism(outline, -size[2] / 2, size[2] / 2, color).moved(centre)


def cylinder(radius: float, bottom: float, top: float, color: Sequence[float]) -> Mesh:
    angles = np.linspace(0, 2 * np.pi, _SEGMENTS, endpoint=False)
    return prism(radius * np.column_stack([np.cos(angles), np.sin(angles)]), bottom, top, color)


def joined(meshes: Sequence[Mesh]) -> Mesh:
    """Untextured meshes as one, in the first one's colour."""
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh(np.vstack([mesh.vertices for mesh in meshes]), np.vstack(faces), meshes[0].color)


def lathe(radii: ArrayLike, heights: ArrayLike, texture: NDArray[Any]) -> Mesh:
    """Spins a rising profile round the z axis, and wraps `texture` on it."""
    radius, height = np.asarray(radii, float)[:, None], np.asarray(heights, float)[:, None]
    u, v = np.meshgrid(np.linspace(0, 1, 2 * _SEGMENTS + 1), np.linspace(1, 0, len(radius)))
    grid = np.dstack(
        [radius * np.cos(2 * np.pi * u), radius * np.sin(2 * np.pi * u), height + 0 * u]
    )
    index = np.arange(u.size).reshape(u.shape)
    corners = np.dstack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]])
    faces = corners.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return Mesh(grid.reshape(-1, 3), faces, texture=texture, uv=np.dstack([u, v]).reshape(-1, 2))


def picture(corners: ArrayLike, texture: NDArray[Any]) -> Mesh:
    """A textured rectangle, with corners anticlockwise from the picture's lower left."""
    uv = np.array([(0.0, 1), (1, 1), (1, 0), (0, 0)])
    return replace(polygons([corners]), texture=texture, uv=uv)

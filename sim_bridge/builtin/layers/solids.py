"""Draws meshes with OpenGL, each at no more detail than the picture can show."""

import ctypes
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from sim_bridge.builtin.context import open_context
from sim_bridge.builtin.layers.view import Window
from sim_bridge.builtin.model import NEAR
from sim_bridge.rays import Array
from sim_bridge.shapes.mesh import Mesh, vertex_normals
from sim_bridge.shapes.room import Light

_MOST_KEPT = 16
_ROW_BYTES = 44  # a vertex: its place, normal, colour and place in the texture
_FEW_TRIANGLES = 1500
_COARSEST, _FINEST = 4, 11  # a simplified mesh has 2 to this power cells along its longest side
_CELL_PIXELS = 1.5  # of the window. A vertex moves by less than half of it


class _Batch(NamedTuple):
    """One mesh in OpenGL's memory."""

    vertices: int
    faces: int
    corners: int


@dataclass
class Solid:
    meshes: Sequence[Mesh]
    textures: dict[int, int] = field(default_factory=dict)  # by the id of the array
    batches: dict[int, list[_Batch]] = field(default_factory=dict)  # by level of detail

    def __post_init__(self) -> None:
        points = np.vstack([mesh.vertices for mesh in self.meshes])
        self.low, self.high = points.min(axis=0), points.max(axis=0)
        self.corners = np.array(list(product(*zip(self.low, self.high, strict=True))))
        self.longest = float((self.high - self.low).max())
        self.triangles = sum(len(mesh.faces) for mesh in self.meshes)


def _simplified(mesh: Mesh, cell: float) -> tuple[Array, Array]:
    """Vertices and faces, once all the vertices in each cell of a grid have moved together."""
    places = np.floor(mesh.vertices / cell).astype(np.int64)
    places -= places.min(axis=0)
    codes = np.ravel_multi_index(tuple(places.T), tuple(places.max(axis=0) + 1))
    _, cells, counts = np.unique(codes, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(cells, axis) / counts for axis in mesh.vertices.T])
    a, b, c = cells[mesh.faces].T
    return means[cells], mesh.faces[(a != b) & (b != c) & (a != c)]


class SolidPainter:
    """It has a context of its own, so it leaves MuJoCo's state alone."""

    def __init__(self) -> None:
        self._context = open_context()[1]
        from OpenGL import GL

        self._gl: Any = GL
        self._size = (0, 0)
        self._kept: dict[str, Solid] = {}
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
        self._targets = GL.glGenRenderbuffers(2)
        for switch in ("DEPTH_TEST", "SCISSOR_TEST", "LIGHTING", "LIGHT0", "COLOR_MATERIAL"):
            GL.glEnable(getattr(GL, f"GL_{switch}"))
        GL.glEnable(GL.GL_RESCALE_NORMAL)
        for array in ("VERTEX", "NORMAL", "COLOR", "TEXTURE_COORD"):
            GL.glEnableClientState(getattr(GL, f"GL_{array}_ARRAY"))
        GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 1)
        GL.glFrontFace(GL.GL_CW)  # rows run downwards, which mirrors the picture

    def close(self) -> None:
        self._context.make_current()
        self._context.free()

    def begin(self) -> None:
        self._context.make_current()

    def solid(self, key: str, meshes: Sequence[Mesh]) -> Solid:
        """A key that was used lately gives the solid that is already in OpenGL's memory."""
        self._kept[key] = self._kept.pop(key, None) or Solid(meshes)
        return self._kept[key]

    def forget_old(self) -> None:
        """Call it between scenes."""
        self.begin()
        for key in list(self._kept)[:-_MOST_KEPT]:
            solid = self._kept.pop(key)
            names = [name for level in solid.batches.values() for one in level for name in one[:2]]
            self._gl.glDeleteBuffers(len(names), np.array(names, np.uint32))
            for texture in solid.textures.values():
                self._gl.glDeleteTextures([texture])

    def shine(self, light: Light, turn: Array, glow: float = 0) -> None:
        """`turn` is from the world's axes to the camera's."""
        gl = self._gl
        gl.glMatrixMode(gl.GL_MODELVIEW)
        gl.glLoadIdentity()
        gl.glLightModelfv(gl.GL_LIGHT_MODEL_AMBIENT, (*np.add(light.ambient, glow), 1))
        gl.glLightfv(gl.GL_LIGHT0, gl.GL_DIFFUSE, (*light.lamp, 1))
        gl.glLightfv(gl.GL_LIGHT0, gl.GL_POSITION, (*(-turn @ light.direction), 0))

    def paint(
        self, solid: Solid, placing: Array, is_scan: bool, window: Window
    ) -> tuple[Array, Array]:
        """`placing` is 3×4, to the camera's axes. A scan is simplified, and has no wrong side."""
        gl, (left, top, right, bottom) = self._gl, window.bounds
        depths = solid.corners @ placing[2, :3] + placing[2, 3]
        near = max(NEAR, 0.99 * float(depths.min()))
        far = 1.01 * max(near, float(depths.max()))
        self._clear(window.width, window.height)
        projection = [
            (2 / (right - left), 0, (left + right) / (left - right), 0),
            (0, 2 / (bottom - top), (top + bottom) / (top - bottom), 0),
            (0, 0, (far + near) / (far - near), 2 * far * near / (near - far)),
            (0, 0, 1, 0),
        ]
        gl.glMatrixMode(gl.GL_PROJECTION)
        gl.glLoadTransposeMatrixd(np.array(projection))
        gl.glMatrixMode(gl.GL_MODELVIEW)
        gl.glLoadTransposeMatrixd(np.vstack([placing, (0, 0, 0, 1)]))
        (gl.glDisable if is_scan else gl.glEnable)(gl.GL_CULL_FACE)
        level = _FINEST
        if is_scan and solid.triangles > _FEW_TRIANGLES:
            length = solid.longest * float(np.linalg.norm(placing[0, :3]))
            pixels = length * window.matrix.diagonal()[:2].max() / near
            level = min(_FINEST, max(_COARSEST, math.ceil(math.log2(pixels / _CELL_PIXELS))))
        self._draw(solid, level)
        rgba = np.empty((window.height, window.width, 4), np.uint8)
        z = np.empty((window.height, window.width), np.float32)
        area = (0, 0, window.width, window.height)
        gl.glReadPixels(*area, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, rgba)
        gl.glReadPixels(*area, gl.GL_DEPTH_COMPONENT, gl.GL_FLOAT, z)
        z *= near / far - 1
        z += 1
        return rgba, np.divide(near, z, out=z)

    def _clear(self, width: int, height: int) -> None:
        gl = self._gl
        if width > self._size[0] or height > self._size[1]:
            self._size = max(width, self._size[0]), max(height, self._size[1])
            kinds = (
                (gl.GL_RGBA8, gl.GL_COLOR_ATTACHMENT0),
                (gl.GL_DEPTH_COMPONENT32F, gl.GL_DEPTH_ATTACHMENT),
            )
            for target, (form, point) in zip(self._targets, kinds, strict=True):
                gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, target)
                gl.glRenderbufferStorage(gl.GL_RENDERBUFFER, form, *self._size)
                gl.glFramebufferRenderbuffer(gl.GL_FRAMEBUFFER, point, gl.GL_RENDERBUFFER, target)
        gl.glViewport(0, 0, width, height)
        gl.glScissor(0, 0, width, height)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT | gl.GL_DEPTH_BUFFER_BIT)

    def _draw(self, solid: Solid, level: int) -> None:
        gl = self._gl
        if level not in solid.batches:
            cell = 0 if level == _FINEST else solid.longest / 2**level
            solid.batches[level] = [self._batch(mesh, cell) for mesh in solid.meshes]
        for mesh, batch in zip(solid.meshes, solid.batches[level], strict=True):
            if mesh.texture is None or mesh.uv is None:
                gl.glDisable(gl.GL_TEXTURE_2D)
            else:
                gl.glEnable(gl.GL_TEXTURE_2D)
                self._bind_texture(solid, mesh.texture)
            gl.glBindBuffer(gl.GL_ARRAY_BUFFER, batch.vertices)
            gl.glBindBuffer(gl.GL_ELEMENT_ARRAY_BUFFER, batch.faces)
            gl.glVertexPointer(3, gl.GL_FLOAT, _ROW_BYTES, ctypes.c_void_p(0))
            gl.glNormalPointer(gl.GL_FLOAT, _ROW_BYTES, ctypes.c_void_p(12))
            gl.glColorPointer(3, gl.GL_FLOAT, _ROW_BYTES, ctypes.c_void_p(24))
            gl.glTexCoordPointer(2, gl.GL_FLOAT, _ROW_BYTES, ctypes.c_void_p(36))
            gl.glDrawElements(gl.GL_TRIANGLES, batch.corners, gl.GL_UNSIGNED_INT, None)

    def _batch(self, mesh: Mesh, cell: float) -> _Batch:
        gl = self._gl
        vertices, faces = _simplified(mesh, cell) if cell else (mesh.vertices, mesh.faces)
        uv = np.zeros((len(vertices), 2)) if mesh.uv is None else mesh.uv
        used, faces = np.unique(faces, return_inverse=True)
        colors = np.broadcast_to(mesh.color if mesh.tints is None else mesh.tints, vertices.shape)
        rows = np.hstack([vertices, vertex_normals(mesh), colors / 255, uv])[used].astype(
            np.float32
        )
        names = gl.glGenBuffers(2).tolist()
        contents = {gl.GL_ARRAY_BUFFER: rows, gl.GL_ELEMENT_ARRAY_BUFFER: faces.astype(np.uint32)}
        for name, (target, content) in zip(names, contents.items(), strict=True):
            gl.glBindBuffer(target, name)
            gl.glBufferData(target, content.nbytes, content, gl.GL_STATIC_DRAW)
        return _Batch(names[0], names[1], faces.size)

    def _bind_texture(self, solid: Solid, texture: Array) -> None:
        gl, flat, is_new = self._gl, self._gl.GL_TEXTURE_2D, id(texture) not in solid.textures
        if is_new:
            solid.textures[id(texture)] = int(gl.glGenTextures(1))
        gl.glBindTexture(flat, solid.textures[id(texture)])
        if is_new:
            size, pixels = texture.shape[1::-1], np.ascontiguousarray(texture)
            gl.glTexImage2D(flat, 0, gl.GL_RGB8, *size, 0, gl.GL_RGB, gl.GL_UNSIGNED_BYTE, pixels)
            gl.glGenerateMipmap(flat)
            gl.glTexParameteri(flat, gl.GL_TEXTURE_MIN_FILTER, gl.GL_LINEAR_MIPMAP_NEAREST)

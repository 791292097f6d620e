"""Draws meshes with OpenGL, each at no more detail than the picture can show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from sim_bridge.builtin.context import open_context
from sim_bridge.builtin.layers.view import Window
from sim_bridge.builtin.model import NEAR
from sim_bridge.rays import Array
from sim_bridge.shapes.mesh import Mesh, vertex_normals
from sim_bridge.shapes.room import Light
from sim_bridge.shapes.simplifying import hides_its_inside, simplified

_MOST_KEPT = 16
_FEW_TRIANGLES = 1500
# A simplified mesh has _STEP to the power of its level cells along its longest side.
_STEP, _COARSEST, _FINEST = 1.5, 6, 18
_CELL_PIXELS = 2.5  # at most
_SHEEN, _SHININESS = 0.35, 24
# Much of the ambient light comes from the sky, so this share of it is taken from an underside.
_FROM_ABOVE = 0.7


@dataclass
class Solid:
    meshes: Sequence[Mesh]
    is_scan: bool  # the user's own: it may be very fine, or be seen from its wrong side
    textures: dict[int, int] = field(default_factory=dict)  # by the id of the array
    lists: dict[int, int] = field(default_factory=dict)  # by level of detail

    def __post_init__(self) -> None:
        points = np.vstack([mesh.vertices for mesh in self.meshes])
        self.low, self.high = points.min(axis=0), points.max(axis=0)
        self.corners = np.array(list(product(*zip(self.low, self.high, strict=True))))
        self.longest = float((self.high - self.low).max())
        self.triangles = sum(len(mesh.faces) for mesh in self.meshes)
        self.surfaces = [
            (vertex_normals(mesh), not self.is_scan or hides_its_inside(mesh))
            for mesh in self.meshes
        ]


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
        for switch in (
            "DEPTH_TEST",
            "SCISSOR_TEST",
            "LIGHTING",
            "LIGHT0",
            "LIGHT1",
            "COLOR_MATERIAL",
        ):
            GL.glEnable(getattr(GL, f"GL_{switch}"))
        GL.glEnable(GL.GL_RESCALE_NORMAL)
        for array in ("VERTEX", "NORMAL", "COLOR", "TEXTURE_COORD"):
            GL.glEnableClientState(getattr(GL, f"GL_{array}_ARRAY"))
        GL.glMaterialf(GL.GL_FRONT, GL.GL_SHININESS, _SHININESS)
        GL.glLightModeli(GL.GL_LIGHT_MODEL_LOCAL_VIEWER, 1)
        GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 1)
        GL.glFrontFace(GL.GL_CW)  # rows run downwards, which mirrors the picture

    def close(self) -> None:
        self._context.make_current()
        self._context.free()

    def begin(self) -> None:
        self._context.make_current()

    def solid(self, key: str, meshes: Sequence[Mesh], is_scan: bool = False) -> Solid:
        """A key that was used lately gives the solid that is already in OpenGL's memory."""
        self._kept[key] = self._kept.pop(key) if key in self._kept else Solid(meshes, is_scan)
        return self._kept[key]

    def forget_old(self) -> None:
        """Call it between scenes."""
        self.begin()
        for key in list(self._kept)[:-_MOST_KEPT]:
            solid = self._kept.pop(key)
            for name in solid.lists.values():
                self._gl.glDeleteLists(name, 1)
            for texture in solid.textures.values():
                self._gl.glDeleteTextures([texture])

    def shine(self, light: Light, turn: Array, on_room: bool = False) -> None:
        """`turn` is from the world's axes to the camera's."""
        gl = self._gl
        gl.glMatrixMode(gl.GL_MODELVIEW)
        gl.glLoadIdentity()
        ambient = np.add(light.ambient, light.room_glow * on_room)
        sky = ambient * _FROM_ABOVE * (not on_room)
        gl.glLightModelfv(gl.GL_LIGHT_MODEL_AMBIENT, (*ambient, 1))
        gl.glLightfv(gl.GL_LIGHT1, gl.GL_DIFFUSE, (*-sky, 1))
        gl.glLightfv(gl.GL_LIGHT1, gl.GL_POSITION, (*-turn[:, 2], 0))
        gl.glLightfv(gl.GL_LIGHT0, gl.GL_DIFFUSE, (*light.lamp, 1))
        gl.glLightfv(gl.GL_LIGHT0, gl.GL_POSITION, (*(-turn @ light.direction), 0))

    def paint(self, solid: Solid, placing: Array, window: Window) -> tuple[Array, Array]:
        """`placing` is 3×4, to the camera's axes."""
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
        level = _FINEST
        if solid.is_scan and solid.triangles > _FEW_TRIANGLES:
            length = solid.longest * float(np.linalg.norm(placing[0, :3]))
            pixels = length * window.matrix.diagonal()[:2].max() / window.samples / near
            level = min(_FINEST, max(_COARSEST, math.ceil(math.log(pixels / _CELL_PIXELS, _STEP))))
        if level not in solid.lists:
            solid.lists[level] = self._compiled(solid, level)
        gl.glCallList(solid.lists[level])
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

    def _compiled(self, solid: Solid, level: int) -> int:
        """A display list: one call from Python then draws every part."""
        gl = self._gl
        textures = [self._texture(solid, mesh) for mesh in solid.meshes]
        name = int(gl.glGenLists(1))
        gl.glNewList(name, gl.GL_COMPILE)
        sheen = gl.GL_SEPARATE_SPECULAR_COLOR if solid.is_scan else gl.GL_SINGLE_COLOR
        gl.glLightModeli(gl.GL_LIGHT_MODEL_COLOR_CONTROL, sheen)
        gl.glMaterialfv(gl.GL_FRONT, gl.GL_SPECULAR, (_SHEEN * solid.is_scan,) * 4)
        for whole, texture, (normals, is_closed) in zip(
            solid.meshes, textures, solid.surfaces, strict=True
        ):
            mesh = (
                whole
                if level == _FINEST
                else simplified(whole, normals, solid.longest / _STEP**level)
            )
            uv = np.zeros((len(normals), 2)) if mesh.uv is None else mesh.uv
            colors = np.broadcast_to(
                mesh.color if mesh.tints is None else mesh.tints, normals.shape
            )
            arrays = [one.astype(np.float32) for one in (mesh.vertices, normals, colors / 255, uv)]
            (gl.glEnable if is_closed else gl.glDisable)(gl.GL_CULL_FACE)
            (gl.glEnable if texture else gl.glDisable)(gl.GL_TEXTURE_2D)
            gl.glBindTexture(gl.GL_TEXTURE_2D, texture)
            gl.glVertexPointer(3, gl.GL_FLOAT, 0, arrays[0])
            gl.glNormalPointer(gl.GL_FLOAT, 0, arrays[1])
            gl.glColorPointer(3, gl.GL_FLOAT, 0, arrays[2])
            gl.glTexCoordPointer(2, gl.GL_FLOAT, 0, arrays[3])
            faces = np.ascontiguousarray(mesh.faces, np.uint32)
            gl.glDrawElements(gl.GL_TRIANGLES, faces.size, gl.GL_UNSIGNED_INT, faces)
        gl.glEndList()
        return name

    def _texture(self, solid: Solid, mesh: Mesh) -> int:
        """0 where it has none."""
        gl, flat, texture = self._gl, self._gl.GL_TEXTURE_2D, mesh.texture
        if texture is None or mesh.uv is None:
            return 0
        if id(texture) not in solid.textures:
            solid.textures[id(texture)] = int(gl.glGenTextures(1))
            gl.glBindTexture(flat, solid.textures[id(texture)])
            size, pixels = texture.shape[1::-1], np.ascontiguousarray(texture)
            gl.glTexImage2D(flat, 0, gl.GL_RGB8, *size, 0, gl.GL_RGB, gl.GL_UNSIGNED_BYTE, pixels)
            gl.glGenerateMipmap(flat)
            gl.glTexParameteri(flat, gl.GL_TEXTURE_MIN_FILTER, gl.GL_LINEAR_MIPMAP_NEAREST)
        return solid.textures[id(texture)]

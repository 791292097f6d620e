"""Draws a whole indoor scene with MuJoCo, through an EyeBot's small, level camera."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sim_bridge.builtin.model import FAR, METRES, NEAR, SUPERSAMPLING, build_model
from sim_bridge.builtin.projection import boxed_triangles, project
from sim_bridge.builtin.sensor import softened
from sim_bridge.protocol import Observation, Sighting
from sim_bridge.scene import CLASSES, Pose, Scene
from sim_bridge.shapes.props import prop_meshes
from sim_bridge.shapes.room import world_light, world_meshes

_SHOWN, _HIDDEN = 0, 5  # MuJoCo's geom groups


class TrackRenderer:
    def __init__(self, mujoco: Any, gl: Any) -> None:
        self._mujoco, self._gl = mujoco, gl
        self._renderer: Any = None

    def load(self, scene: Scene) -> None:
        mujoco = self._mujoco
        self.close()
        world, props = world_meshes(scene.world), [prop_meshes(prop) for prop in scene.props]
        self._scene = scene
        self._triangles = [boxed_triangles(meshes) for meshes in props]
        self._model = build_model(mujoco, world, props, scene.camera, world_light(scene.world))
        owners = [n if mesh.boxed else 0 for n, meshes in enumerate(props, 1) for mesh in meshes]
        self._geom_owner = np.array([0] * len(world) + owners)
        self._data = mujoco.MjData(self._model)
        self._view = mujoco.MjvScene(self._model, self._model.ngeom + 1)
        self._options = mujoco.MjvOption()
        self._camera = mujoco.MjvCamera()
        self._camera.type, self._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        self._renderer = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._renderer)
        self._size = (scene.camera.width * SUPERSAMPLING, scene.camera.height * SUPERSAMPLING)

    def observe(self, robot: Pose, props: Sequence[Pose]) -> Observation:
        self._gl.make_current()
        self._place([robot, *props])
        self._draw(np.full(self._model.ngeom, True))
        color = np.empty((self._size[1], self._size[0], 3), np.uint8)
        z_buffer = self._read(0, 0, *self._size, color)
        sightings = [self._sight(n, pose, robot, z_buffer) for n, pose in enumerate(props, 1)]
        depth = NEAR / (1 - z_buffer[::SUPERSAMPLING, ::SUPERSAMPLING] * (1 - NEAR / FAR))
        image, in_view = self._through_lens(color), tuple(filter(None, sightings))
        return Observation(image, depth.round().astype(np.uint16), in_view, robot)

    def close(self) -> None:
        self._gl.make_current()
        if self._renderer is not None:
            self._renderer.free()
            self._renderer = None

    def _place(self, poses: Sequence[Pose]) -> None:
        for body, pose in enumerate(poses):
            half_turn = math.radians(pose.heading) / 2
            self._data.mocap_pos[body] = (pose.x * METRES, pose.y * METRES, 0)
            self._data.mocap_quat[body] = (math.cos(half_turn), 0, 0, math.sin(half_turn))
        self._mujoco.mj_kinematics(self._model, self._data)
        self._mujoco.mj_camlight(self._model, self._data)

    def _draw(self, geoms: NDArray[np.bool_]) -> None:
        mujoco = self._mujoco
        self._model.geom_group[:] = np.where(geoms, _SHOWN, _HIDDEN)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, self._data, self._options, None, self._camera, everything, self._view
        )
        mujoco.mjr_render(mujoco.MjrRect(0, 0, *self._size), self._view, self._renderer)

    def _read(
        self, left: int, top: int, right: int, bottom: int, color: NDArray[np.uint8] | None = None
    ) -> NDArray[np.float32]:
        """A window of the z-buffer, top row first. GL counts rows from the bottom."""
        z_buffer = np.empty((bottom - top, right - left), np.float32)
        window = self._mujoco.MjrRect(left, self._size[1] - bottom, right - left, bottom - top)
        self._mujoco.mjr_readPixels(color, z_buffer, window, self._renderer)
        return z_buffer[::-1]

    def _sight(
        self, object_id: int, pose: Pose, robot: Pose, z_buffer: NDArray[np.float32]
    ) -> Sighting | None:
        kind = self._scene.props[object_id - 1].kind
        if kind not in CLASSES:
            return None
        outline = project(self._triangles[object_id - 1], pose, robot, self._scene.camera)
        if outline is None:
            return None
        left, top = (math.floor(edge * SUPERSAMPLING) for edge in outline.box[:2])
        right, bottom = (math.ceil(edge * SUPERSAMPLING) for edge in outline.box[2:])
        # Drawn alone, the object has the same depth as in the scene wherever nothing hides it.
        self._draw(self._geom_owner == object_id)
        alone = self._read(left, top, right, bottom)
        covered = alone < 1
        unhidden = covered & (z_buffer[top:bottom, left:right] >= alone)
        share = outline.share_in_picture * int(unhidden.sum()) / max(1, int(covered.sum()))
        return Sighting(object_id, kind, outline.box, outline.distance, share, outline.view_angle)

    def _through_lens(self, color: NDArray[np.uint8]) -> NDArray[Any]:
        size = (self._scene.camera.width, self._scene.camera.height)
        return softened(cv2.flip(cv2.resize(color, size, interpolation=cv2.INTER_AREA), 0))

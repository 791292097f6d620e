"""Turns a scene's meshes into a MuJoCo model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sim_bridge.errors import SimulatorError
from sim_bridge.scene import Camera
from sim_bridge.shapes.mesh import Mesh, vertex_normals
from sim_bridge.shapes.room import Light

METRES = 0.001
NEAR, FAR = 10.0, 30_000.0
# Drawing large and averaging down smooths edges, and leaves depth exact; multisampling does not.
SUPERSAMPLING = 2


def _add_mesh(mujoco: Any, spec: Any, body: Any, mesh: Mesh, glow: float = 0) -> None:
    name = f"part{len(spec.meshes)}"
    # MuJoCo wants four vertices or more, so a lone triangle repeats one.
    order = np.arange(max(4, len(mesh.vertices))) % len(mesh.vertices)
    asset = spec.add_mesh(name=name, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL)
    asset.uservert = (mesh.vertices[order] * METRES).ravel().tolist()
    asset.usernormal = vertex_normals(mesh)[order].ravel().tolist()
    asset.userface = mesh.faces.ravel().tolist()
    rgba = [*np.divide(mesh.color, 255), 1]
    material = spec.add_material(name=name, rgba=rgba, specular=0, emission=glow)
    if mesh.texture is not None and mesh.uv is not None:
        asset.usertexcoord = mesh.uv[order].ravel().tolist()
        height, width = mesh.texture.shape[:2]
        texture = spec.add_texture(
            name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=width, height=height, nchannel=3
        )
        texture.data = mesh.texture.tobytes()
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    body.add_geom(
        type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, material=name, contype=0, conaffinity=0
    )


def build_model(
    mujoco: Any,
    world: Sequence[Mesh],
    props: Sequence[Sequence[Mesh]],
    camera: Camera,
    light: Light,
) -> Any:
    """Body 1 carries the camera, and body n + 1 is prop n. All are mocap bodies."""
    spec = mujoco.MjSpec()
    spec.stat.extent = 1
    spec.visual.map.znear, spec.visual.map.zfar = NEAR * METRES, FAR * METRES
    spec.visual.global_.offwidth = camera.width * SUPERSAMPLING
    spec.visual.global_.offheight = camera.height * SUPERSAMPLING
    spec.visual.quality.offsamples = spec.visual.quality.shadowsize = 0
    spec.visual.headlight.active = 0
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        dir=light.direction,
        ambient=light.ambient,
        diffuse=light.lamp,
        specular=(0, 0, 0),
        castshadow=False,
    )
    spec.worldbody.add_body(mocap=True).add_camera(
        pos=(camera.forward * METRES, 0, camera.up * METRES),
        quat=(0.5, 0.5, -0.5, -0.5),
        fovy=camera.vertical_fov,
    )
    for mesh in world:
        _add_mesh(mujoco, spec, spec.worldbody, mesh, light.room_glow)
    for meshes in props:
        body = spec.worldbody.add_body(mocap=True)
        for mesh in meshes:
            _add_mesh(mujoco, spec, body, mesh)
    try:
        return spec.compile()
    except ValueError as error:
        raise SimulatorError(
            f"The built-in simulator cannot draw this scene: {error}. Check its meshes."
        ) from error

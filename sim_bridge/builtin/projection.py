"""Where an object's triangles fall in the picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sim_bridge.builtin.model import NEAR
from sim_bridge.scene import Camera, Pose, shortest_turn
from sim_bridge.shapes.mesh import Mesh, Vertices, placed

_RASTER = 200


@dataclass(frozen=True)
class Outline:
    box: tuple[float, float, float, float]
    share_in_picture: float
    distance: float
    view_angle: float


def boxed_triangles(meshes: Sequence[Mesh]) -> Vertices:
    return np.concatenate([mesh.vertices[mesh.faces] for mesh in meshes if mesh.boxed])


def _share_inside(triangles: Vertices, size: tuple[int, int]) -> float:
    low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    if (low >= 0).all() and (high <= size).all():
        return 1.0
    scale = _RASTER / np.maximum(high - low, 1e-6)
    mask = np.zeros((_RASTER, _RASTER), np.uint8)
    for triangle in ((triangles - low) * scale).astype(np.int32):
        cv2.fillConvexPoly(mask, triangle, (1,))
    picture = np.round([-low * scale, (size - low) * scale])
    (left, top), (right, bottom) = np.clip(picture, 0, _RASTER).astype(int)
    return float(mask[top:bottom, left:right].sum() / max(1, int(mask.sum())))


def project(triangles: Vertices, pose: Pose, robot: Pose, camera: Camera) -> Outline | None:
    """None where no part of the object is inside the picture."""
    from_robot = placed(triangles, pose) - (robot.x, robot.y, camera.up)
    from_lens = placed(from_robot, Pose(-camera.forward, 0, -robot.heading))
    ahead = from_lens[(from_lens[..., 0] > NEAR).any(axis=1)]
    if not len(ahead):
        return None
    size = (camera.width, camera.height)
    depths = np.maximum(ahead[..., :1], NEAR)
    pixels = np.divide(size, 2) - camera.focal_length * ahead[..., 1:] / depths
    x1, y1 = np.clip(pixels.min(axis=(0, 1)), 0, size).tolist()
    x2, y2 = np.clip(pixels.max(axis=(0, 1)), 0, size).tolist()
    if x2 <= x1 or y2 <= y1:
        return None
    centre = (from_lens.min(axis=(0, 1)) + from_lens.max(axis=(0, 1))) / 2
    to_lens = math.degrees(math.atan2(-centre[1], -centre[0])) + robot.heading
    view_angle = abs(shortest_turn(to_lens - pose.heading))
    distance = float(np.linalg.norm(centre))
    return Outline((x1, y1, x2, y2), _share_inside(pixels, size), distance, view_angle)

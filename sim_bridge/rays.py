"""The direction that each pixel of a camera looks in.

A ray is (x, y, 1) in OpenCV's camera axes: right, down and forward.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_bridge.scene import Camera, Lens, Pose

Array = NDArray[Any]
WIDEST_RAY_DEGREES = 85.0
# A fitted polynomial often turns back just outside the calibrated area. It is followed until its
# slope falls to this, and then goes on straight.
_LEAST_SLOPE = 0.1
_TANGENTIAL_STEPS = 6


def focal_lengths(camera: Camera) -> tuple[float, float]:
    return camera.focal_length * camera.lens.aspect, camera.focal_length


def principal_point(camera: Camera) -> tuple[float, float]:
    """In pixels, where the first pixel runs from 0 to 1."""
    return camera.lens.centre[0] * camera.width, camera.lens.centre[1] * camera.height


def is_distorted(lens: Lens) -> bool:
    return lens.fisheye or any(lens.distortion)


def camera_axes(camera: Camera, robot: Pose) -> tuple[Array, Array]:
    """The lens's place, and the matrix that turns a world direction to right, down, forward."""
    heading, pitch = math.radians(robot.heading), math.radians(camera.pitch)
    x, y, cos, sin = math.cos(heading), math.sin(heading), math.cos(pitch), math.sin(pitch)
    place = (robot.x + camera.forward * x, robot.y + camera.forward * y, camera.up)
    return np.array(place), np.array(
        [(y, -x, 0), (x * sin, y * sin, -cos), (x * cos, y * cos, sin)]
    )


@lru_cache(maxsize=8)
def _radial_table(lens: Lens) -> tuple[Array, Array]:
    """Rising distances from the centre: as the lens bends them, and as a pinhole would show."""
    angles = np.radians(np.linspace(0, WIDEST_RAY_DEGREES, 4000))
    radii, k = np.tan(angles), (*lens.distortion, *[0.0] * 8)
    if lens.fisheye:
        along, bent = angles, angles * np.polyval([*k[3::-1], 1], angles**2)
    else:
        above, below = ([k[4], k[1], k[0], 1], [k[7], k[6], k[5], 1])
        along, bent = radii, radii * np.polyval(above, radii**2) / np.polyval(below, radii**2)
    slopes = np.diff(bent) / np.diff(along)
    least = _LEAST_SLOPE * (1 if lens.fisheye else np.cos(angles[1:]) ** 2)
    for fold in np.flatnonzero(slopes < least)[:1]:
        bent[fold:] = bent[fold] + _LEAST_SLOPE * (along[fold:] - along[fold])
    return bent, radii


def rays_through(camera: Camera, columns: Array, rows: Array) -> tuple[Array, Array]:
    (fx, fy), (cx, cy), lens = focal_lengths(camera), principal_point(camera), camera.lens
    seen_x, seen_y = (columns - cx) / fx, (rows - cy) / fy
    if not is_distorted(lens):
        return seen_x, seen_y
    p1, p2 = (0, 0) if lens.fisheye else (*lens.distortion, 0, 0, 0, 0)[2:4]
    bent_x, bent_y = seen_x, seen_y
    for _ in range(_TANGENTIAL_STEPS if p1 or p2 else 1):
        bent = np.maximum(np.hypot(bent_x, bent_y), 1e-9)
        stretch = np.interp(bent, *_radial_table(lens)) / bent
        x, y = bent_x * stretch, bent_y * stretch
        squared = x * x + y * y
        bent_x = seen_x - 2 * p1 * x * y - p2 * (squared + 2 * x * x)
        bent_y = seen_y - 2 * p2 * x * y - p1 * (squared + 2 * y * y)
    return x, y


@lru_cache(maxsize=16)
def border_rays(camera: Camera) -> Array:
    """The edge of the picture, as a polygon."""
    run, stay = np.linspace(0, 1, 32, endpoint=False), np.zeros(32)
    columns = np.concatenate([run, stay + 1, 1 - run, stay]) * camera.width
    rows = np.concatenate([stay, run, stay + 1, 1 - run]) * camera.height
    return np.column_stack(rays_through(camera, columns, rows))


def pixel_rays(camera: Camera) -> tuple[Array, Array]:
    """Through the centre of every pixel."""
    return _pixel_rays(Camera(camera.width, camera.height, camera.vertical_fov, lens=camera.lens))


@lru_cache(maxsize=2)
def _pixel_rays(camera: Camera) -> tuple[Array, Array]:
    centres = (np.arange(side, dtype=np.float32) + 0.5 for side in (camera.width, camera.height))
    x, y = rays_through(camera, *np.meshgrid(*centres))
    return x.astype(np.float32), y.astype(np.float32)

"""Signs, EyeBots and the other things that stand on the track."""

from dataclasses import replace

import cv2
import numpy as np

from sim_bridge.art.canvas import Face, arc
from sim_bridge.art.clutter import random_color
from sim_bridge.art.lookalikes import draw_lookalike
from sim_bridge.art.signs import draw_sign
from sim_bridge.scene import ASSET_SIZE, SIGN_SIZE, SIGNS, Prop
from sim_bridge.shapes.mesh import Mesh, box, cylinder, lathe, polygons

_LARGEST_OTHER = 156.0  # an EyeBot's length
_WOOD = (215, 180, 115)
_DARK = (28, 28, 30)
_METAL = (185, 188, 192)
_CHASSIS = {"eyebot_green": (45, 150, 70), "eyebot_blue": (40, 90, 190)}


def sign_meshes(face: Face, size: float, pole_height: float) -> list[Mesh]:
    uv = face.outline[::-1]
    plate = np.column_stack(
        [0 * uv[:, 0], (uv[:, 0] - 0.5) * size, pole_height + (1 - uv[:, 1]) * size]
    )
    pole_radius = size / 20
    pole = cylinder(pole_radius, 0, pole_height + size / 2, _WOOD).moved((-pole_radius - 1.5, 0, 0))
    foot = box((-pole_radius, 0, size / 12), (0.55 * size, 0.55 * size, size / 6), _WOOD)
    return [
        replace(polygons([plate]), texture=face.image, uv=uv),
        polygons([plate[::-1]], (205, 205, 200)),
        replace(pole, boxed=False),
        replace(foot, boxed=False),
    ]


def _wheel(radius: float, half_width: float, side: float, color: tuple[int, int, int]) -> Mesh:
    upright = cylinder(radius, -half_width, half_width, color)
    return replace(upright, vertices=upright.vertices[:, [1, 2, 0]]).moved((0, side, 27))


def _eyebot(chassis: tuple[int, int, int]) -> list[Mesh]:
    """An S4: 156 long, 96 wide without its wheels, 83 high."""
    return [
        box((-10, 0, 30), (148, 96, 36), chassis),
        box((-22, 0, 55), (100, 70, 14), _DARK),
        box((-22, 0, 64), (110, 80, 4), _METAL),
        box((-30, 0, 74), (84, 58, 18), chassis),
        box((-30, 0, 82.5), (70, 48, 1), (15, 20, 35)),
        box((58, 0, 62), (14, 30, 28), _DARK),
        box((68, 0, 60), (8, 11, 11), _METAL),
        box((66, 0, 28), (8, 44, 13), _DARK),
        box((-70, 0, 6), (16, 16, 12), _METAL),
        *(_wheel(27, 6, side, _DARK) for side in (-55, 55)),
        *(_wheel(17, 7, side, _METAL) for side in (-55, 55)),
    ]


def _ball(diameter: float) -> list[Mesh]:
    texture = np.full((128, 256, 3), 238, np.uint8)
    texture[:13] = texture[-13:] = 25
    for patch in range(11):
        centre = (patch * 25.6, 45 + 38 * (patch % 2))
        pentagon = arc(*centre, 14, 13, 0, 360 * 27 / 5)[:5]
        cv2.fillPoly(texture, [pentagon.astype(np.int32)], (25, 25, 25), cv2.LINE_AA)
    latitude = np.linspace(-np.pi / 2, np.pi / 2, 17) * 0.999
    return [lathe(diameter / 2 * np.cos(latitude), diameter / 2 * (1 + np.sin(latitude)), texture)]


def _can() -> list[Mesh]:
    texture = np.full((128, 256, 3), (200, 25, 35), np.uint8)
    columns = np.arange(256)
    ribbon = np.column_stack([columns, 70 + 14 * np.sin(columns * np.pi / 64)])
    cv2.polylines(texture, [ribbon.astype(np.int32)], False, (240, 240, 240), 7, cv2.LINE_AA)
    texture[:28] = texture[-14:] = _METAL
    radii = [27, *[33.5] * 7, 27, 0.1]
    return [lathe(radii, [0, *np.linspace(7, 112, 7), 122, 122], texture)]


def prop_meshes(prop: Prop) -> list[Mesh]:
    if prop.shape and prop.is_asset:
        scale = (prop.size or ASSET_SIZE) / ASSET_SIZE
        return [replace(mesh, vertices=mesh.vertices * scale) for mesh in prop.shape.meshes]
    if prop.shape:
        return list(prop.shape.meshes)
    rng = np.random.default_rng(prop.style)
    if prop.kind in SIGNS or prop.kind == "lookalike":
        face = draw_sign(prop.kind, rng) if prop.kind in SIGNS else draw_lookalike(rng)
        return sign_meshes(face, prop.size or SIGN_SIZE, prop.pole_height)
    if prop.kind == "ball":
        return _ball(prop.size or 120)
    if prop.kind == "can":
        return _can()
    if prop.kind == "crate":
        edge = prop.size or 100
        return [box((0, 0, edge / 2), (edge, edge, edge), random_color(rng))]
    return _eyebot(_CHASSIS[prop.kind])


def extent(prop: Prop) -> tuple[float, float]:
    """Its width, at its widest, and its height, without making its meshes."""
    if prop.cutout:
        height = prop.size or ASSET_SIZE
        return height * prop.cutout.pixels.shape[1] / len(prop.cutout.pixels), height
    if prop.shape:
        scale = (prop.size or ASSET_SIZE) / ASSET_SIZE if prop.is_asset else 1
        return scale * max(prop.shape.sides[:2]), scale * prop.shape.sides[2]
    if prop.is_sign or prop.kind == "lookalike":
        return prop.size or SIGN_SIZE, (prop.size or SIGN_SIZE) + prop.pole_height
    side = max(prop.size or 0, _LARGEST_OTHER)
    return side, side

"""Each kind of object, as the parts that a camera sees of it from one place."""

import math
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from sim_bridge.builtin.layers.cards import UNDERSIDE_MARGIN, Card, blob, cutout_card, underside
from sim_bridge.builtin.layers.mesh_shadows import GroundShadow, ground_shadow
from sim_bridge.builtin.layers.solids import SolidPainter
from sim_bridge.builtin.layers.view import Paint
from sim_bridge.rays import Array
from sim_bridge.scene import ASSET_SIZE, Picture, Pose, Prop, shortest_turn
from sim_bridge.shapes.props import prop_meshes
from sim_bridge.shapes.room import Light

_BLOB_SPREAD = 1.5
_RECTANGLE = np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)])


class Eye(NamedTuple):
    place: Array
    turn: Array  # from the world's axes to the camera's

    def sees(self, points: Array) -> Array:
        return np.asarray((points - self.place) @ self.turn.T)


class Part(NamedTuple):
    corners: Array  # in the camera's axes; the part lies within them
    paint: Paint


class Appearance(NamedTuple):
    body: Part  # what the truth box holds
    view_angle: float
    pole: Part | None
    shadows: list[Part]


class Thing(Protocol):
    def seen(self, pose: Pose, eye: Eye) -> Appearance: ...


def _card(card: Card, centre: Array, across: Array, down: Array, eye: Eye) -> Part:
    """`across` and `down` reach from the centre to the edges."""
    corners = eye.sees(centre + _RECTANGLE @ np.array([across, down]))
    return Part(corners, partial(card.paint, corners))


class CutoutThing:
    """It stands square to the camera's heading, since its photo holds its perspective already."""

    def __init__(self, cutout: Picture, height: float, gains: Array) -> None:
        self._card, self._underside = cutout_card(cutout, gains), underside(cutout)
        self._height, self._width = height, height * cutout.pixels.shape[1] / len(cutout.pixels)

    def seen(self, pose: Pose, eye: Eye) -> Appearance:
        right, up, foot = eye.turn[0], np.array([0, 0, 1.0]), np.array([pose.x, pose.y, 0])
        half_width, half_height = self._width / 2, self._height / 2
        body = _card(
            self._card, foot + up * half_height, right * half_width, -up * half_height, eye
        )
        margin, half_depth = UNDERSIDE_MARGIN * self._height, 0.6 * min(half_width, half_height)
        forward = np.array([-right[1], right[0], 0])
        shadows = [
            _card(
                blob(),
                foot + forward * half_depth / 2,
                right * half_width * 1.15,
                forward * half_depth * _BLOB_SPREAD,
                eye,
            ),
            _card(
                self._underside,
                foot + up * (half_height - margin / 2),
                right * (half_width + margin),
                -up * (half_height + margin / 2),
                eye,
            ),
        ]
        return Appearance(body, 0, None, shadows)


class MeshThing:
    def __init__(self, prop: Prop, painter: SolidPainter, light: Light | None) -> None:
        """It casts a shadow where `light` is given."""
        self._painter, self._light = painter, light
        self._shadow: tuple[float, GroundShadow] | None = None  # at its last heading
        self._scale = (prop.size or ASSET_SIZE) / ASSET_SIZE if prop.is_asset else 1
        meshes = prop.shape.meshes if prop.shape else prop_meshes(prop)
        key = prop.shape.content if prop.shape else repr(prop)
        body, pole = ([one for one in meshes if one.boxed == boxed] for boxed in (True, False))
        self._solids = [
            painter.solid(f"{key} {prop.is_asset} {name}", part, prop.is_asset)
            for name, part in (("body", body), ("pole", pole))
            if part
        ]

    def seen(self, pose: Pose, eye: Eye) -> Appearance:
        cos, sin = math.cos(math.radians(pose.heading)), math.sin(math.radians(pose.heading))
        spin = self._scale * np.array([(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)])
        foot = np.array([pose.x, pose.y, 0])
        placing = np.column_stack([eye.turn @ spin, eye.sees(foot)])
        body, *pole = (
            Part(
                solid.corners @ placing[:, :3].T + placing[:, 3],
                partial(self._painter.paint, solid, placing),
            )
            for solid in self._solids
        )
        shadows = []
        if self._light:
            if self._shadow is None or self._shadow[0] != pose.heading:
                shadow = ground_shadow(self._painter, self._solids, spin, self._light)
                self._shadow = pose.heading, shadow
            card, centre, reach = self._shadow[1]
            across, down, _ = reach * np.eye(3)
            shadows.append(_card(card, foot + centre, across, down, eye))
        x, y, _ = -body.corners.mean(axis=0) @ eye.turn
        view_angle = abs(shortest_turn(math.degrees(math.atan2(y, x)) - pose.heading))
        return Appearance(body, view_angle, pole[0] if pole else None, shadows)

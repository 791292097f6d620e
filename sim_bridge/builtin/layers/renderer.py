"""Lays objects over the world by depth. Their truth is measured on the layers that are shown."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from sim_bridge.builtin.layers.outdoor import Outdoors, ground_depth
from sim_bridge.builtin.layers.solids import SolidPainter
from sim_bridge.builtin.layers.things import Appearance, CutoutThing, Eye, MeshThing, Part, Thing
from sim_bridge.builtin.layers.view import Layer, View, bounds_of
from sim_bridge.builtin.model import FAR
from sim_bridge.builtin.sensor import softened, with_grain
from sim_bridge.protocol import Observation, Sighting
from sim_bridge.rays import Array, camera_axes
from sim_bridge.scene import ASSET_SIZE, Pose, Prop, Scene
from sim_bridge.shapes.room import world_light, world_meshes

_OUTLINE_ALPHA = 20  # fainter pixels are outside the truth box
_LAMP_ON_CUTOUTS = 0.7
_FLOOR_MARGIN = 0.93  # what is nearer than this share of the floor's depth stands on the floor
_SHADOW_MARGIN = 0.8
_EVERYWHERE = (-100.0, -100.0, 100.0, 100.0)
_view = lru_cache(maxsize=2)(View)


class _Shown(NamedTuple):
    object_id: int
    layer: Layer
    appearance: Appearance | None  # None for a sign's pole


class _Background(NamedTuple):
    robot: Pose
    image: Array
    depth: Array
    walls: Array | None  # the depth of whatever in it can hide an object


def _edges(peaks: Array, start: int) -> tuple[float, float]:
    """From each row's or column's greatest alpha, to a fraction of a pixel."""
    solid = np.flatnonzero(peaks >= min(_OUTLINE_ALPHA, peaks.max()))
    first, last = int(solid[0]), int(solid[-1])
    # A faint end is either a partly covered pixel or a thin tip, so some of it always counts.
    before, after = (min(0.8, 1 - int(peaks[end]) / 255) for end in (first, last))
    shrink = 0.5 if first == last else 1
    return start + first + shrink * before, start + last + 1 - shrink * after


def _lit(layer: Layer, light: Array | None) -> Layer:
    return layer if light is None else replace(layer, rgba=cv2.transform(layer.rgba, light))


def _lay(image: Array, layer: Layer, is_shown: Array | None) -> Array:
    """Returns the alpha of what was laid."""
    rgba = layer.rgba
    if is_shown is not None:
        rgba = cv2.bitwise_and(rgba, rgba, mask=is_shown.view(np.uint8))
    alpha = cv2.extractChannel(rgba, 3)
    kept = cv2.cvtColor(cv2.bitwise_not(alpha), cv2.COLOR_GRAY2RGB)
    behind = cv2.multiply(image[layer.area], kept, scale=1 / 255)
    image[layer.area] = cv2.add(behind, cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB))
    return alpha


class LayerRenderer:
    @cached_property
    def _painter(self) -> SolidPainter:
        return SolidPainter()

    def close(self) -> None:
        if painter := vars(self).pop("_painter", None):
            painter.close()

    def load(self, scene: Scene) -> None:
        world = scene.world
        self._scene, self._view = scene, _view(scene.camera)
        self._outdoors = Outdoors(scene) if world.is_outdoor else None
        self._light = self._outdoors.light if self._outdoors else world_light(world)
        self._has_meshes = not (self._outdoors and all(prop.cutout for prop in scene.props))
        if self._has_meshes:
            self._painter.forget_old()
        if not self._outdoors:
            self._room = self._painter.solid(repr(world), world_meshes(world))
        self._things = [self._thing(prop) for prop in scene.props]
        self._background: _Background | None = None

    def observe(self, robot: Pose, props: Sequence[Pose]) -> Observation:
        eye = Eye(*camera_axes(self._scene.camera, robot))
        if self._has_meshes:
            self._painter.begin()
        if self._background is None or self._background.robot != robot:
            self._background = self._drawn_background(robot, eye)
        background = self._background
        image, depth, walls = background.image.copy(), background.depth.copy(), background.walls
        if self._has_meshes:
            self._painter.shine(self._light, eye.turn)
        shown = []
        for object_id, (thing, pose) in enumerate(zip(self._things, props, strict=True), 1):
            appearance = thing.seen(pose, eye)
            for part in appearance.shadows:
                if shade := self._layer(part, smooth=False):
                    is_open = (
                        None if walls is None else walls[shade.area] > _SHADOW_MARGIN * shade.depth
                    )
                    _lay(image, shade, is_open)
            size = float(np.ptp(appearance.body.corners[:, 1]))
            light = self._outdoors.light_on(pose, size, eye.place) if self._outdoors else None
            if appearance.pole and (layer := self._layer(appearance.pole)):
                shown.append(_Shown(object_id, _lit(layer, light), None))
            if layer := self._layer(appearance.body):
                shown.append(_Shown(object_id, _lit(layer, light), appearance))
        self._compose(image, depth, walls, [one.layer for one in shown])
        sightings = tuple(filter(None, (self._sight(one, shown, walls) for one in shown)))
        world = self._scene.world
        image = self._outdoors.exposed(image, eye.place) if self._outdoors else softened(image)
        grainy = with_grain(image, world.style, *robot)
        if world.backdrop:  # a photo has its own grain
            cv2.copyTo(image, (depth == background.depth).view(np.uint8), grainy)
        np.rint(depth, out=depth)
        if not self._outdoors:
            depth = np.minimum(depth, FAR).astype(np.uint16)
        return Observation(grainy, depth, sightings, robot)

    def _thing(self, prop: Prop) -> Thing:
        if prop.cutout:
            gains = np.add(self._light.ambient, np.multiply(_LAMP_ON_CUTOUTS, self._light.lamp))
            return CutoutThing(prop.cutout, prop.size or ASSET_SIZE, gains)
        has_shadow = prop.is_asset or self._scene.world.is_outdoor
        return MeshThing(prop, self._painter, self._light if has_shadow else None)

    def _layer(self, part: Part, smooth: bool = True) -> Layer | None:
        bounds = bounds_of(part.corners)
        return self._view.layer(bounds, part.paint, smooth) if bounds else None

    def _drawn_background(self, robot: Pose, eye: Eye) -> _Background:
        if self._outdoors:
            return _Background(robot, *self._outdoors.seen(eye.place, robot.heading), None)
        self._painter.shine(self._light, eye.turn, on_room=True)
        placing = np.column_stack([eye.turn, eye.sees(np.zeros(3))])
        room = self._view.layer(_EVERYWHERE, partial(self._painter.paint, self._room, placing))
        assert room is not None
        is_floor = room.depth > _FLOOR_MARGIN * ground_depth(self._scene.camera)
        walls = np.where(is_floor, np.float32(np.inf), room.depth)
        return _Background(robot, cv2.cvtColor(room.rgba, cv2.COLOR_RGBA2RGB), room.depth, walls)

    def _compose(
        self, image: Array, depth: Array, walls: Array | None, layers: list[Layer]
    ) -> None:
        nearest = np.full_like(depth, np.inf) if walls is None else walls.copy()
        for layer in sorted(layers, key=lambda one: -cv2.mean(one.depth)[0]):
            is_solid = _lay(image, layer, layer.depth < nearest[layer.area]) >= 128
            np.copyto(nearest[layer.area], layer.depth, where=is_solid)
            np.copyto(depth[layer.area], layer.depth, where=is_solid)

    def _sight(self, one: _Shown, shown: Sequence[_Shown], walls: Array | None) -> Sighting | None:
        prop, layer = self._scene.props[one.object_id - 1], one.layer
        if one.appearance is None or not prop.is_labelled:
            return None
        alpha = cv2.extractChannel(layer.rgba, 3)
        if not (whole := cv2.sumElems(alpha)[0]):
            return None
        x1, x2 = _edges(alpha.max(axis=0), layer.area[1].start)
        y1, y2 = _edges(alpha.max(axis=1), layer.area[0].start)
        if walls is not None:
            alpha[walls[layer.area] <= layer.depth] = 0
        for other in shown:
            if other.object_id != one.object_id and (area := layer.overlap(other.layer)):
                own, theirs = layer.within(area), other.layer.within(area)
                cover = other.layer.rgba[theirs][..., 3] * (
                    other.layer.depth[theirs] < layer.depth[own]
                )
                alpha[own] = cv2.multiply(alpha[own], ~cover, scale=1 / 255)
        share = cv2.sumElems(alpha)[0] / whole
        body, camera = one.appearance.body, self._scene.camera
        if min(x1, y1, camera.width - x2, camera.height - y2) < 1 and (
            bounds := bounds_of(body.corners)
        ):
            share *= self._view.share_in_picture(bounds, body.paint)
        distance = float(np.linalg.norm(body.corners.mean(axis=0)))
        box = (x1, y1, x2, y2)
        return Sighting(one.object_id, prop.kind, box, distance, share, one.appearance.view_angle)

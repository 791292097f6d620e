"""Open ground under a sky, or a photo in their place. The road runs along the x axis."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from sim_bridge.art.ground import (
    DASH_PERIOD,
    DASH_SHARE,
    GRAIN_TEXELS_MM,
    PAINT,
    PROFILE_TEXEL_MM,
    grain,
    ground_profile,
)
from sim_bridge.art.skyline import SKYLINES, skyline
from sim_bridge.builtin.layers.roadside import Roadside
from sim_bridge.builtin.layers.tiling import INSIDE, wrapped
from sim_bridge.rays import Array, camera_axes, pixel_rays
from sim_bridge.scene import OUTDOOR_REACH, Camera, Pose, Scene
from sim_bridge.shapes.room import Light

SKY_DEPTH = 1e6
_HAZE, _HAZE_AT_REACH = (165, 175, 180), 0.35
# Stray light takes contrast from an object that looks small. The amounts are fitted to real cars.
_VEIL, _MOST_VEIL = (100, 106, 112), 0.55
_VEIL_SIZES = 19  # how many times its own size away it has gained most of that
_GRAIN_STRENGTHS = (0.14, 0.1, 0.05, 0.13)
_SHARP_TEXELS = 2.5  # grain fades where a pixel covers more of its texels than this
_PAINT = np.array(PAINT, np.float32)
_MEAN_GREY = 115  # of a well exposed photo
_EXPOSURE = 1.15  # which makes up for the shade and the dark foliage
_HARD_CONTRAST = 28  # the width of full sun's tone curve, in pixel values


class _Sightlines(NamedTuple):
    """For a camera at the origin that heads along x. Only `rows` can show the ground."""

    depth: Array  # of the whole picture: the ground, and the skyline's where there is none
    rows: slice
    is_ground: Array
    ground: Array  # where on it each pixel lies
    grain_weights: list[Array]  # each only down from the first row that is sharp enough for it
    clearness: Array  # the share of the ground's light that the haze lets through
    haze: Array  # the light that it adds
    sky_rows: slice
    bearing: Array  # in turns, clockwise
    elevation: Array
    rays: list[Array]  # forward, left and up


def _level_rays(camera: Camera) -> Array:
    """Forward, left and up."""
    turn = camera_axes(camera, Pose(0, 0, 0))[1]
    return cv2.transform(cv2.merge(pixel_rays(camera)), turn.T)


@lru_cache(maxsize=2)
def ground_depth(camera: Camera) -> Array:
    """Vast where the pixel looks above the horizon."""
    down = np.maximum(-_level_rays(camera)[..., 2], 1e-9)
    return np.asarray(max(camera.up, 1) / down, np.float32)


def _rows_with(mask: Array) -> slice:
    rows = np.flatnonzero(mask.any(axis=1))
    return slice(int(rows[0]), int(rows[-1]) + 1) if len(rows) else slice(0, 0)


@lru_cache(maxsize=2)
def _sightlines(camera: Camera) -> _Sightlines:
    rays, depth = _level_rays(camera), np.minimum(ground_depth(camera), OUTDOOR_REACH)
    rows, sky_rows = _rows_with(rays[..., 2] < 0), _rows_with(rays[..., 2] >= 0)
    reach = np.minimum(ground_depth(camera)[rows], 4 * OUTDOOR_REACH)
    # A pixel covers far more ground along the view than across it. This lies between the two.
    footprint = reach / camera.focal_length * (reach / max(camera.up, 1)) ** 0.6
    weights = [
        strength * np.clip(1.4 - footprint / (_SHARP_TEXELS * texel), 0, 1)
        for texel, strength in zip(GRAIN_TEXELS_MM, _GRAIN_STRENGTHS, strict=True)
    ]
    forward, left, up = cv2.split(rays[sky_rows]) if sky_rows.stop else [depth[:0]] * 3
    haze = depth[rows] * np.float32(_HAZE_AT_REACH / OUTDOOR_REACH)
    return _Sightlines(
        depth,
        rows,
        (rays[rows, :, 2] < 0).view(np.uint8),
        rays[rows, :, :2] * reach[..., None],
        [one[_rows_with(one > 0).start :] if one.any() else one[:0] for one in weights],
        1 - haze,
        (haze[..., None] * np.array(_HAZE, np.float32)).astype(np.uint8),
        sky_rows,
        np.arctan2(-left, forward) / np.float32(2 * np.pi),
        np.arctan2(up, np.hypot(forward, left)) / np.float32(2 * np.pi),
        list(cv2.split(rays)),
    )


def _light(rng: np.random.Generator, backdrop: Array | None) -> Light:
    sun, warmth, bearing = rng.uniform(0.15, 0.5), rng.uniform(-0.03, 0.05), rng.uniform(0, 7)
    tint = rng.uniform(0.92, 1.08) * (1 + warmth * np.array([1, 0, -1]))
    if backdrop is not None:
        # Part of a photo's colour is its light, and the rest is the colour of what it shows.
        means = np.maximum(cv2.mean(backdrop)[:3], 1)
        tint = min(1.1, (means.mean() / _MEAN_GREY) ** 0.5) * (means / means.mean()) ** 0.3
    direction = (math.cos(bearing), math.sin(bearing), -rng.uniform(0.8, 2))
    return Light(tuple((1 - 0.7 * sun) * tint), tuple(sun * tint), direction)


class Outdoors:
    def __init__(self, scene: Scene) -> None:
        world, camera = scene.world, scene.camera
        rng = np.random.default_rng([world.style, 2])
        self._camera, self._lines = camera, _sightlines(camera)
        self._backdrop = world.backdrop.pixels if world.backdrop else None
        self.light = _light(rng, self._backdrop)
        if self._backdrop is None:
            gains = np.add(self.light.ambient, np.multiply(0.7, self.light.lamp))
            self._tint = np.diag([*gains, 1])
            self._profile = cv2.transform(ground_profile(world.ground, rng), self._tint)
            self._grain = grain(world.ground == "grass")
            self._skyline = skyline(int(rng.integers(SKYLINES)), 2 * math.pi * camera.focal_length)
            self._bearing, self._shift = rng.uniform(), rng.uniform(0, 1e5, 2)
            self._roadside = Roadside(world.ground, camera, scene.props, rng)
            self._far: tuple[float, Array, Array] | None = None  # at the last heading

    def light_on(self, pose: Pose, size: float, place: Array) -> Array:
        """What shade and stray light do to an object there, as a matrix for premultiplied RGBA."""
        shade = self._roadside.light_at(pose.x, pose.y) if self._backdrop is None else 1
        remoteness = math.dist(pose[:2], place[:2]) / max(size, 1)
        veil = _MOST_VEIL * (1 - math.exp(-((remoteness / _VEIL_SIZES) ** 3)))
        matrix = np.diag([*[shade * (1 - veil)] * 3, 1])
        matrix[:3, 3] = veil * np.array(_VEIL) / 255
        return matrix

    def exposed(self, image: Array, place: Array) -> Array:
        """By a camera at `place`. In full sun it loses both the shadows and the highlights."""
        if self._backdrop is not None:
            return image
        values = np.arange(256) * _EXPOSURE * self._roadside.exposure(place)
        hard = 255 / (1 + np.exp((_MEAN_GREY - values) / _HARD_CONTRAST))
        tones = values + self._roadside.sunshine * (hard - values)
        return cv2.LUT(image, np.minimum(tones, 255).astype(np.uint8))

    def seen(self, place: Array, heading: float) -> tuple[Array, Array]:
        """The image and its depth."""
        lines = self._lines
        if self._backdrop is not None:
            return self._backdrop, lines.depth.copy()
        if self._far is None or self._far[0] != heading:
            self._far = heading, *self._distance(heading)
        image, depth = self._far[1].copy(), self._far[2].copy()
        if lines.rows.stop:
            cv2.copyTo(self._ground(place, heading), lines.is_ground, image[lines.rows])
        self._roadside.paint(image, depth, lines.rays, place, heading)
        return image, depth

    def _distance(self, heading: float) -> tuple[Array, Array]:
        """The image and its depth, but for the ground. Only turning changes them."""
        lines, depth = self._lines, self._lines.depth.copy()
        image = np.empty((*depth.shape, 3), np.uint8)
        if lines.sky_rows.stop:
            far = self._sky(heading)
            image[lines.sky_rows] = cv2.transform(far, self._tint[:3])
            depth[lines.sky_rows][far[..., 3] < 128] = SKY_DEPTH
        return image, depth

    def _sky(self, heading: float) -> Array:
        bottom, right = (side - INSIDE for side in self._skyline.shape[:2])
        columns = wrapped(self._lines.bearing + float((self._bearing - heading / 360) % 1), right)
        rows = np.clip(bottom - self._lines.elevation * right, 0, bottom)
        return cv2.remap(self._skyline, columns, rows, cv2.INTER_LINEAR)

    def _ground(self, place: Array, heading: float) -> Array:
        cos, sin = math.cos(math.radians(heading)), math.sin(math.radians(heading))
        lines, to_world = self._lines, np.array([(cos, -sin, place[0]), (sin, cos, place[1])])
        ground = cv2.transform(lines.ground, to_world)
        x, y = cv2.split(ground)
        surface = self._surface(y)
        color = cv2.cvtColor(surface, cv2.COLOR_RGBA2RGB)
        _paint_dashes(color, cv2.extractChannel(surface, 3), x)
        sunlight = cv2.resize(self._roadside.light_on(ground[:, ::4].copy()), x.shape[::-1])
        light = self._shade(to_world) * sunlight
        shade = cv2.convertScaleAbs(light * lines.clearness, alpha=128)
        lit = cv2.multiply(color, cv2.cvtColor(shade, cv2.COLOR_GRAY2RGB), scale=1 / 128)
        return cv2.add(lit, lines.haze)

    def _surface(self, y: Array) -> Array:
        """Each row of the profile is twice as blurred as the last. A pixel takes one that fits."""
        bottom, right = (side - INSIDE for side in self._profile.shape[:2])
        columns = np.clip(y / PROFILE_TEXEL_MM + right / 2, 0, right)
        slopes = (cv2.Sobel(columns, -1, *axis, ksize=1, scale=0.5) for axis in ((1, 0), (0, 1)))
        levels = cv2.log(np.clip(cv2.magnitude(*slopes), 1, 2**bottom)) / math.log(2)
        return cv2.remap(self._profile, columns, levels, cv2.INTER_LINEAR)

    def _shade(self, to_world: Array) -> Array:
        ground = self._lines.ground
        shade = np.ones(ground.shape[:2], np.float32)
        layers = zip(GRAIN_TEXELS_MM, self._lines.grain_weights, self._grain, strict=True)
        for texel, weights, tile in layers:
            if rows := len(weights):
                to_tiles = to_world / (texel * len(tile))
                to_tiles[:, 2] = (to_tiles[:, 2] + self._shift / (texel * len(tile))) % 1
                places = wrapped(cv2.transform(ground[-rows:], to_tiles), len(tile) - INSIDE)
                noise = cv2.remap(tile, places, None, cv2.INTER_LINEAR)
                cv2.accumulateProduct(noise, weights, shade[-rows:])
        return shade


def _paint_dashes(color: Array, line: Array, x: Array) -> None:
    places = np.flatnonzero(line > 16)
    along = x.take(places)
    step = np.abs(along - x.take(places - line.shape[1], mode="clip")) + 1
    from_middle = np.abs(wrapped(along / DASH_PERIOD, DASH_PERIOD) - DASH_PERIOD / 2)
    cover = np.clip((DASH_SHARE * DASH_PERIOD / 2 - from_middle) / step + 0.5, 0, 1)
    cover[step > DASH_PERIOD / 2] = DASH_SHARE
    pixels = color.reshape(-1, 3)
    road = pixels.take(places, axis=0)
    pixels[places] = road + (cover * line.take(places) / 255)[:, None] * (_PAINT - road)

"""Two rows of clutter along the road, and their shade. They lie behind every object.

On bare ground in even light, detectors see far objects much better than they do in real streets.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sim_bridge.art.roadside import (
    BLUR_LEVELS,
    HEIGHT,
    LENGTH,
    ROADSIDES,
    SHADE_SIDE,
    SHADE_TEXEL_MM,
    TEXEL_MM,
    roadside,
    shade_pattern,
)
from sim_bridge.builtin.layers.tiling import INSIDE, wrapped
from sim_bridge.rays import Array
from sim_bridge.scene import OUTDOOR_REACH, Camera, Prop

_SETBACK_MM = {"road": (5000, 8000), "path": (4000, 10_000), "grass": (12_000, 30_000)}
_CLEARANCE_MM = 1500
_DEEPEST_SHADE = 0.6  # the share of a pixel's value that it takes
_EXPOSURE_MAKES_UP = 0.7  # of the shade that the camera stands in


class _Sightlines(NamedTuple):
    """They hold for as long as the camera drives along the road."""

    view: tuple[float, float]  # the camera's y and heading
    reach: Array
    laps: Array  # of the texture, from the camera's x
    rows: Array


class Roadside:
    def __init__(
        self, ground: str, camera: Camera, props: Sequence[Prop], rng: np.random.Generator
    ) -> None:
        self._camera, self._texture = camera, roadside(int(rng.integers(ROADSIDES)))
        ys = [0, *(prop.pose.y for prop in props)]
        left, right = rng.uniform(*_SETBACK_MM[ground], 2)
        self._left, self._right = (
            max(left, max(ys) + _CLEARANCE_MM),
            min(-right, min(ys) - _CLEARANCE_MM),
        )
        self._shift = rng.random(2)
        self._lines: _Sightlines | None = None
        self.sunshine = math.sqrt(rng.random())  # from 0, overcast, to 1

    def light_on(self, ground: Array) -> Array:
        """The share of full light at each x and y."""
        to_tiles = np.column_stack([np.eye(2) / (SHADE_TEXEL_MM * SHADE_SIDE), self._shift])
        texels = wrapped(cv2.transform(ground, to_tiles), SHADE_SIDE - INSIDE)
        shade = cv2.remap(shade_pattern(), texels, None, cv2.INTER_LINEAR)
        return np.asarray(1 - _DEEPEST_SHADE * self.sunshine * shade)

    def light_at(self, x: float, y: float) -> float:
        return float(self.light_on(np.array([[(x, y)]], np.float32)).item())

    def exposure(self, place: Array) -> float:
        """Of a camera that adapts to the light around it."""
        around = place[:2] + self._camera.up * np.mgrid[-2:3, -2:3].T
        return float(self.light_on(around.astype(np.float32)).mean() ** -_EXPOSURE_MAKES_UP)

    def _sightlines(self, rays: Sequence[Array], y: float, heading: float) -> _Sightlines:
        camera = self._camera
        to_left = float(max(self._left - y, _CLEARANCE_MM))
        to_right = float(min(self._right - y, -_CLEARANCE_MM))
        # Lower rows of the picture meet the ground first.
        longest = max(1, 2 * camera.width / camera.focal_length)
        steepest = -camera.up * longest / min(to_left, -to_right)
        count = 1 + np.flatnonzero(rays[2].max(axis=1) > steepest).max(initial=0)
        forward, left, up = (one[:count] for one in rays)
        cos, sin = math.cos(math.radians(heading)), math.sin(math.radians(heading))
        along = cv2.addWeighted(forward, cos, left, -sin, 0)
        across = cv2.addWeighted(forward, sin, left, cos, 0)
        reach = 1 / np.maximum(across / to_left, across / to_right).clip(0.25 / OUTDOOR_REACH)
        rows = HEIGHT - 1 - camera.up / TEXEL_MM - up * reach / TEXEL_MM
        # The texture's top rows are clear, and stand for all that is above it or below the ground.
        rows = np.maximum(rows, 0) * ((rows < HEIGHT - 1) & (reach < OUTDOOR_REACH))
        # A pixel covers more of a row the more nearly it looks along the road.
        covered = reach * reach / (camera.focal_length * TEXEL_MM * (to_left - to_right) / 2)
        levels = np.rint(cv2.log(np.clip(covered, 1, 2 ** (BLUR_LEVELS - 1))) / math.log(2))
        laps = along * reach / (TEXEL_MM * LENGTH) + np.sign(across) / 4
        return _Sightlines((y, heading), reach, laps, rows + levels * HEIGHT)

    def paint(
        self, image: Array, depth: Array, rays: Sequence[Array], place: Array, heading: float
    ) -> None:
        """`rays` are forward, left and up, for a camera that heads along x."""
        x, y = place[:2].tolist()
        if self._lines is None or self._lines.view != (y, heading):
            self._lines = self._sightlines(rays, y, heading)
        _, reach, laps, rows = self._lines
        columns = wrapped(laps + (x / (TEXEL_MM * LENGTH) + float(self._shift[0])), LENGTH - INSIDE)
        rgba = cv2.remap(self._texture, columns, rows, cv2.INTER_LINEAR)
        alpha, behind = cv2.extractChannel(rgba, 3), image[: len(rows)]
        kept = cv2.cvtColor(cv2.bitwise_not(alpha), cv2.COLOR_GRAY2RGB)
        cv2.multiply(behind, kept, behind, scale=1 / 255)
        cv2.add(behind, cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), behind)
        cv2.copyTo(reach, (alpha > 127).view(np.uint8), depth[: len(rows)])

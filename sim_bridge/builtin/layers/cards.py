"""Flat pictures in space: cut-outs that stand on the ground, and the shadows under objects."""

import math
from functools import cache, lru_cache

import cv2
import numpy as np

from sim_bridge.builtin.layers.view import Window
from sim_bridge.builtin.model import NEAR
from sim_bridge.rays import Array
from sim_bridge.scene import Picture

_BLOB_DARKNESS = 0.45
_UNDERSIDE_DARKNESS = 0.85
_UNDERSIDE_DIMMING, _SHADED = 0.7, 0.25  # of a cut-out, over this share of its height
_UNDERSIDE_ROWS = 48
_FEET = 0.3  # the share of a cut-out's height in which it may touch or overhang the ground
UNDERSIDE_MARGIN = 0.125  # of the cut-out's height, at each side and below


class Card:
    """Premultiplied RGBA on a parallelogram."""

    def __init__(self, rgba: Array) -> None:
        self._sizes = {0: rgba}

    def paint(self, corners: Array, window: Window) -> tuple[Array, Array]:
        """`corners` are in the camera's axes: top left, top right and bottom left come first."""
        origin, across, down = corners[0], corners[1] - corners[0], corners[2] - corners[0]
        matrix, size = window.matrix, (window.width, window.height)
        nearest = max(NEAR, float(corners[:, 2].min()))
        rgba = self._shrunk(float(np.linalg.norm(across)) * matrix[0, 0] / nearest)
        across, down = across / rgba.shape[1], down / rgba.shape[0]
        onto = matrix @ np.column_stack([across, down, origin + (across + down) / 2])
        is_solvable, back = cv2.invert(onto)
        if not is_solvable:  # seen exactly edge on
            return np.zeros((*size[::-1], 4), np.uint8), np.zeros(size[::-1], np.float32)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        painted = cv2.warpPerspective(rgba, back, size, flags=flags)
        by_column, by_row, constant = back[2].tolist()
        nearness = np.add.outer(
            np.arange(size[1], dtype=np.float32) * by_row + constant,
            np.arange(size[0], dtype=np.float32) * by_column,
        )
        if nearest == NEAR:
            painted[(nearness <= 0) | (nearness > 1 / NEAR)] = 0
        return painted, 1 / np.maximum(nearness, 1e-7)

    def _shrunk(self, width: float) -> Array:
        """Averaged down to a little over the width that it is seen at, so that nothing aliases."""
        whole = self._sizes[0]
        steps = max(0, math.floor(2 * math.log2(whole.shape[1] / max(width, 4))))
        if steps not in self._sizes:
            size = [max(2, round(side / 2 ** (steps / 2))) for side in whole.shape[1::-1]]
            self._sizes[steps] = cv2.resize(whole, size, interpolation=cv2.INTER_AREA)
        return self._sizes[steps]


def _breadth(cutout: Picture) -> float:
    """What is wide, like a car, keeps the sky from the ground under it. A person hardly does."""
    height, width = cutout.pixels.shape[:2]
    return float(min(1.0, width / height) ** 2)


def cutout_card(cutout: Picture, gains: Array) -> Card:
    rgba = cv2.cvtColor(np.ascontiguousarray(cutout.pixels), cv2.COLOR_RGBA2mRGBA)
    lit = cv2.transform(rgba, np.diag([*gains, 1]))
    # The sky hardly reaches the underside. This also sinks any ground that was cut out with it.
    lowness = np.clip(np.linspace(1 - 1 / _SHADED, 1, len(lit)), 0, 1)
    dimming = 1 - _UNDERSIDE_DIMMING * _breadth(cutout) * lowness
    lit[..., :3] = lit[..., :3] * dimming[:, None, None]
    # Interpolation fades an enlarged picture out at its edge, so that edge is made thin.
    scale = math.ceil(256 / max(lit.shape[:2]))
    if scale > 1:
        lit = cv2.resize(lit, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    return Card(np.minimum(lit, lit[..., 3:]))


def black_card(opacity: Array) -> Card:
    rgba = np.zeros((*opacity.shape, 4), np.uint8)
    rgba[..., 3] = 255 * np.clip(opacity, 0, 1)
    return Card(rgba)


@cache
def blob() -> Card:
    """The soft shadow on the ground. The object covers the middle two thirds of it."""
    y, x = np.ogrid[-1:1:64j, -1:1:64j]
    fade = np.clip((1 - (np.abs(x) ** 3 + np.abs(y) ** 3) ** (1 / 3)) / 0.55, 0, 1)
    return black_card(_BLOB_DARKNESS * fade * fade * (3 - 2 * fade))


@lru_cache(maxsize=256)
def underside(cutout: Picture) -> Card:
    """The darkness under a cut-out, in its own plane: it follows the wheels or the feet."""
    height, width = cutout.pixels.shape[:2]
    size = (min(1024, max(2, round(width * _UNDERSIDE_ROWS / height))), _UNDERSIDE_ROWS)
    solid = cv2.resize(cutout.pixels[..., 3], size, interpolation=cv2.INTER_AREA) > 100
    margin = round(UNDERSIDE_MARGIN * _UNDERSIDE_ROWS)
    solid = np.pad(solid, ((0, margin), (margin, margin)))
    breadth = _breadth(cutout)
    solid[: round((1 - _FEET * max(breadth, 0.15)) * _UNDERSIDE_ROWS)] = False
    shade = np.zeros(solid.shape, np.float32)
    if solid.any():
        hull = cv2.convexHull(np.argwhere(solid)[:, ::-1].astype(np.int32))
        cv2.fillConvexPoly(shade, hull + np.array([0, 1], np.int32), (1,))
    darkness = _UNDERSIDE_DARKNESS * (0.5 + 0.5 * breadth)
    return black_card(darkness * cv2.GaussianBlur(shade, (0, 0), sigmaX=2, sigmaY=1.2))

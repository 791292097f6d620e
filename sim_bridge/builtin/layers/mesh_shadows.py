"""The shadow that a mesh casts on the ground, and the darkness where it touches."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sim_bridge.builtin.layers.cards import Card, black_card
from sim_bridge.builtin.layers.solids import Solid, SolidPainter
from sim_bridge.builtin.layers.view import Window
from sim_bridge.rays import Array
from sim_bridge.shapes.room import Light

_SIDE = 96
_MARGIN = 0.2
_FAR_OFF = 100  # times the shadow's size, from where lines of sight are as good as parallel
# For parts up to each height, in texels: how far their shade spreads, and how dark it is.
_BANDS = ((1.5, 1.0, 0.6), (5, 2.5, 0.5), (20, 6, 0.3))


class GroundShadow(NamedTuple):
    card: Card
    centre: Array  # from the object's foot
    reach: float


def ground_shadow(
    painter: SolidPainter, solids: Sequence[Solid], spin: Array, light: Light
) -> GroundShadow:
    """`spin` turns and scales the solids into the world's axes."""
    x, y, z = light.direction
    along_light = np.array([(1, 0, -x / z), (0, 1, -y / z), (0, 0, 1)]) @ spin
    corners = np.vstack([solid.corners @ way.T for solid in solids for way in (spin, along_light)])
    low, high = corners.min(axis=0), corners.max(axis=0)
    centre, reach = (low + high) / 2 * (1, 1, 0), (0.5 + _MARGIN) * float((high - low)[:2].max())
    distance, texel = _FAR_OFF * max(reach, high[2]), 2 * reach / _SIDE
    edge = reach / distance
    window = Window((-edge, -edge, edge, edge), _SIDE, _SIDE)

    def heights(way: Array) -> Array:
        """Of the lowest surface over each texel, seen from underground. Endless where none is."""
        placing = np.column_stack([way, (0, 0, distance) - centre])
        views = (painter.paint(solid, placing, window) for solid in solids)
        return np.asarray(
            np.min([np.where(rgba[..., 3], z - distance, np.inf) for rgba, z in views], axis=0)
        )

    def blurred(mask: Array, spread: float) -> Array:
        return cv2.GaussianBlur(mask.astype(np.float32), (0, 0), spread)

    lamp_share = sum(light.lamp) / (sum(light.lamp) + sum(light.ambient))
    lit, lowest = 1 - lamp_share * blurred(heights(along_light) < np.inf, 1.2), heights(spin)
    for top, spread, darkness in _BANDS:
        lit *= 1 - darkness * blurred(lowest < top * texel, spread)
    return GroundShadow(black_card(1 - lit), centre, reach)

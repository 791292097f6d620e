"""Anti-aliased drawing on a unit square, with y running down."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Color = Sequence[float]
Points = NDArray[np.float64]
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Face:
    """The printed side of a plate: a square RGB picture and the convex outline cut from it."""

    image: NDArray[Any]
    outline: Points


def arc(x: float, y: float, rx: float, ry: float, start: float = 0, end: float = 360) -> Points:
    angles = np.radians(np.linspace(start, end, 28))
    return np.column_stack([x + rx * np.cos(angles), y + ry * np.sin(angles)])


def shrunk(outline: Points, factor: float) -> Points:
    centre = outline.mean(axis=0)
    return np.asarray(centre + (outline - centre) * factor)


class Canvas:
    def __init__(self, color: Color, size: int = 256) -> None:
        self.size = size
        self.image = np.full((size, size, 3), np.clip(color, 0, 255), np.uint8)

    def fill(self, points: ArrayLike, color: Color) -> None:
        cv2.fillPoly(self.image, [self._fixed(points)], tuple(color), cv2.LINE_AA, _SUBPIXEL_BITS)

    def stroke(self, points: ArrayLike, color: Color, width: float, closed: bool = False) -> None:
        thickness = max(1, round(width * self.size))
        lines = [self._fixed(points)]
        cv2.polylines(
            self.image, lines, closed, tuple(color), thickness, cv2.LINE_AA, _SUBPIXEL_BITS
        )

    def _fixed(self, points: ArrayLike) -> NDArray[np.int32]:
        pixels = np.asarray(points, float) * self.size - 0.5
        return np.asarray(np.round(pixels * 2**_SUBPIXEL_BITS), np.int32)

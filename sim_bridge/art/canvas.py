"""Anti-aliased drawing and lettering on a unit square, with y running down."""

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


# Road-sign letters as strokes, so that signs depend on no installed font.
_OVAL = np.vstack(
    [arc(0.5, 0.27, 0.5, 0.27, 180, 360), arc(0.5, 0.73, 0.5, 0.27, 0, 180), [0, 0.27]]
)
_BOWL = np.vstack([[0, 1], [0, 0], arc(0.55, 0.28, 0.45, 0.28, -90, 90), [0, 0.56]])
GLYPHS: dict[str, list[ArrayLike]] = {
    "S": [np.vstack([arc(0.5, 0.24, 0.47, 0.24, -25, -250), arc(0.5, 0.75, 0.5, 0.25, -70, 160)])],
    "T": [[(0, 0), (1, 0)], [(0.5, 0), (0.5, 1)]],
    "O": [_OVAL],
    "P": [_BOWL],
    "Z": [[(0, 0), (1, 0), (0, 1), (1, 1)]],
    "N": [[(0, 1), (0, 0), (1, 1), (1, 0)]],
    "E": [[(1, 0), (0, 0), (0, 1), (1, 1)], [(0, 0.5), (0.85, 0.5)]],
    "H": [[(0, 0), (0, 1)], [(1, 0), (1, 1)], [(0, 0.5), (1, 0.5)]],
    "A": [[(0, 1), (0.5, 0), (1, 1)], [(0.2, 0.68), (0.8, 0.68)]],
    "L": [[(0, 0), (0, 1), (1, 1)]],
    "X": [[(0, 0), (1, 1)], [(1, 0), (0, 1)]],
    "M": [[(0, 1), (0, 0), (0.5, 0.7), (1, 0), (1, 1)]],
    "C": [arc(0.55, 0.5, 0.55, 0.5, 45, 315)],
    "0": [_OVAL],
    "3": [arc(0.48, 0.24, 0.46, 0.24, -165, 100), arc(0.5, 0.74, 0.5, 0.26, -100, 165)],
    "7": [[(0, 0), (1, 0), (0.35, 1)]],
}


def write(
    canvas: Canvas,
    text: str,
    centre: tuple[float, float],
    size: tuple[float, float],
    color: Color,
    weight: float,
) -> None:
    """Fits `text` to `size`, with strokes `weight` wide."""
    width, height = size[0] - weight, size[1] - weight
    gap = weight + 0.1 * width / len(text)
    letter = (width - gap * (len(text) - 1)) / len(text)
    for place, character in enumerate(text):
        corner = (centre[0] - width / 2 + place * (letter + gap), centre[1] - height / 2)
        for line in GLYPHS[character]:
            canvas.stroke(np.asarray(line) * (letter, height) + corner, color, weight)

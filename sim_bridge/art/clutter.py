"""Busy pictures of nothing in particular: a laboratory's walls, and training backgrounds."""

import string
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_CHARACTERS = list(string.ascii_uppercase * 2 + string.ascii_lowercase + string.digits + "    ")
# Sign colours come up often, so that colour alone never gives a sign away.
_FAMILIAR = np.array(
    [(200, 30, 40), (120, 25, 25), (30, 65, 150), (240, 240, 235), (240, 240, 235), (20, 20, 20)]
)
_WALL_WIDTH, _WALL_HEIGHT = 768, 384


def random_color(rng: np.random.Generator) -> tuple[float, ...]:
    choice = rng.random()
    if choice < 0.3:
        color = _FAMILIAR[rng.integers(len(_FAMILIAR))] + rng.normal(0, 14, 3)
    elif choice < 0.8:
        grey, warmth = rng.uniform(10, 245), rng.normal(0, 18)
        color = grey + warmth * np.array([1, 0.2, -1]) + rng.normal(0, 6, 3)
    else:
        color = rng.uniform(0, 255, 3)
    return tuple(np.clip(color, 0, 255).tolist())


def cloud(
    rng: np.random.Generator, width: int, height: int, cells: int, channels: int = 1
) -> NDArray[Any]:
    """Smooth noise of about unit spread, with `cells` bumps across."""
    coarse = rng.standard_normal((max(2, cells * height // width), cells, channels), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def draw_clutter(rng: np.random.Generator, width: int, height: int, shapes: int) -> NDArray[Any]:
    """Overlapping shapes whose sizes follow a power law, as in natural scenes."""
    image = np.full((height, width, 3), random_color(rng), np.uint8)
    palette = [random_color(rng) for _ in range(rng.integers(4, 24))]
    longest = max(width, height)
    radii = np.sort(0.015 * longest / rng.uniform(0.03, 1, shapes) ** rng.uniform(0.8, 1.1))[::-1]
    for radius in radii:
        color = tuple((palette[rng.integers(len(palette))] + rng.normal(0, 12, 1)).tolist())
        _draw_shape(image, rng, rng.uniform(0, (width, height)), radius, color)
    return image


def _draw_shape(
    image: NDArray[Any],
    rng: np.random.Generator,
    centre: NDArray[Any],
    radius: float,
    color: tuple[float, ...],
) -> None:
    x, y = centre.astype(int).tolist()
    rx, ry = (1 + radius * rng.uniform(0.3, 1.2, 2)).astype(int).tolist()
    line = int(rng.integers(1, int(2 + radius / 6)))
    thickness = line if rng.random() < 0.25 else cv2.FILLED
    choice = rng.random()
    if choice < 0.25:
        cv2.rectangle(image, (x - rx, y - ry), (x + rx, y + ry), color, thickness)
    elif choice < 0.48:
        angle = rng.uniform(0, 180)
        cv2.ellipse(image, (x, y), (rx, ry), angle, 0, 360, color, thickness, cv2.LINE_AA)
    elif choice < 0.82:
        corners = [(centre + radius * rng.normal(0, 0.8, (rng.integers(3, 6), 2))).astype(np.int32)]
        if choice < 0.7:
            cv2.fillPoly(image, corners, color, cv2.LINE_AA)
        else:
            cv2.polylines(image, corners, False, color, line, cv2.LINE_AA)
    elif choice < 0.93:
        text = "".join(rng.choice(_CHARACTERS, rng.integers(1, 9)))
        font, scale = int(rng.integers(5)), min(0.25 + radius / 30, 2)
        cv2.putText(image, text, (x - rx, y), font, scale, color, min(line, 3), cv2.LINE_AA)
    else:
        along, across = rng.normal(0, radius, 2), rng.normal(0, 2 + radius / 8, 2)
        first = np.array([centre, centre + along])
        stripes = [(first + n * across).astype(np.int32) for n in range(rng.integers(3, 9))]
        cv2.polylines(image, stripes, False, color, min(line, 3), cv2.LINE_AA)


def _window(panel: NDArray[Any], rng: np.random.Generator) -> None:
    panel[:] = 35
    glass = panel[5:-5, 5:-5]
    glass[:] = rng.uniform((170, 225, 235), 255)
    glass[: int(len(glass) * rng.random()) : 4] = rng.uniform((60, 140, 170), (150, 190, 215))


def _whiteboard(panel: NDArray[Any], rng: np.random.Generator) -> None:
    panel[:] = (85, 50, 35)
    panel[3:-3, 3:-3] = 232
    for _ in range(40):
        steps = rng.normal((2, 0), 2.5, (rng.integers(4, 16), 2))
        scribble = rng.uniform(0, panel.shape[1::-1]) + steps.cumsum(axis=0)
        cv2.polylines(panel, [scribble.astype(np.int32)], False, random_color(rng), 1, cv2.LINE_AA)


def _shelves(panel: NDArray[Any], rng: np.random.Generator) -> None:
    panel[:] = draw_clutter(rng, panel.shape[1], panel.shape[0], 70) * 0.7
    rows, columns = int(rng.integers(34, 60)), int(rng.integers(45, 90))
    for offset in range(rows // 3):
        panel[offset::rows] = 215 if offset < 4 else 105
    for offset in range(3):
        panel[:, offset::columns] = 205


def _poster(panel: NDArray[Any], rng: np.random.Generator) -> None:
    panel[:] = draw_clutter(rng, panel.shape[1], panel.shape[0], 30)


def draw_wall(rng: np.random.Generator, paint: NDArray[np.float64]) -> NDArray[Any]:
    wall = np.full((_WALL_HEIGHT, _WALL_WIDTH, 3), paint, np.uint8)
    left = int(rng.integers(5, 50))
    while left < _WALL_WIDTH - 60:
        furnish = (_window, _whiteboard, _shelves, _shelves, _poster, _poster)[rng.integers(6)]
        width = int(rng.integers(45, 90) if furnish is _poster else rng.integers(110, 260))
        bottom = int(rng.integers(270, 350))
        furnish(wall[bottom - int(rng.integers(80, 200)) : bottom, left : left + width], rng)
        left += width + int(rng.integers(8, 70))
    return wall

"""The walls of a laboratory: windows, whiteboards, shelves and posters."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sim_bridge.art.clutter import draw_clutter, random_color

_WIDTH, _HEIGHT = 768, 384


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
    wall = np.full((_HEIGHT, _WIDTH, 3), paint, np.uint8)
    left = int(rng.integers(5, 50))
    while left < _WIDTH - 60:
        furnish = (_window, _whiteboard, _shelves, _shelves, _poster, _poster)[rng.integers(6)]
        width = int(rng.integers(45, 90) if furnish is _poster else rng.integers(110, 260))
        bottom = int(rng.integers(270, 350))
        furnish(wall[bottom - int(rng.integers(80, 200)) : bottom, left : left + width], rng)
        left += width + int(rng.integers(8, 70))
    return wall

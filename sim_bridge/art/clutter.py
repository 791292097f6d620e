"""Busy pictures of nothing in particular: posters, shelves and training backgrounds."""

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


def random_color(rng: np.random.Generator) -> tuple[float, ...]:
    choice = rng.random()
    if choice < 0.3:
        color = _FAMILIAR[rng.integers(len(_FAMILIAR))] + rng.normal(0, 14, 3)
    elif choice < 0.8:
        color = (
            rng.uniform(10, 245) + rng.normal(0, 18) * np.array([1, 0.2, -1]) + rng.normal(0, 6, 3)
        )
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
        cv2.ellipse(
            image, (x, y), (rx, ry), rng.uniform(0, 180), 0, 360, color, thickness, cv2.LINE_AA
        )
    elif choice < 0.82:
        corners = [(centre + radius * rng.normal(0, 0.8, (rng.integers(3, 6), 2))).astype(np.int32)]
        if choice < 0.7:
            cv2.fillPoly(image, corners, color, cv2.LINE_AA)
        else:
            cv2.polylines(image, corners, False, color, line, cv2.LINE_AA)
    elif choice < 0.93:
        text = "".join(rng.choice(_CHARACTERS, rng.integers(1, 9)))
        scale = min(0.25 + radius / 30, 2)
        cv2.putText(
            image, text, (x - rx, y), int(rng.integers(5)), scale, color, min(line, 3), cv2.LINE_AA
        )
    else:
        along, across = rng.normal(0, radius, 2), rng.normal(0, 2 + radius / 8, 2)
        stripes = [
            np.array([centre, centre + along]) + n * across for n in range(rng.integers(3, 9))
        ]
        cv2.polylines(
            image, list(np.array(stripes, np.int32)), False, color, min(line, 3), cv2.LINE_AA
        )

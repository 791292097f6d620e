"""The sky, and the trees and buildings that stand far off all round."""

from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sim_bridge.art.clutter import cloud

SKYLINES = 6
_WIDTH = 4096  # a full turn. Rows have the same angle, up to a sixth of a turn
_HEIGHT, _LAND_HEIGHT = 680, 160
_WALLS = np.array(
    [(205, 198, 182), (170, 110, 88), (150, 150, 152), (222, 218, 210), (190, 170, 130)]
)
_LEAVES = np.array([(52, 76, 42), (70, 92, 48), (40, 60, 42), (88, 100, 56)])
_HAZE = np.array([165, 175, 180])


def _sky(rng: np.random.Generator, overcast: float) -> NDArray[Any]:
    width, height = _WIDTH // 4, _HEIGHT // 4
    rise = np.linspace(1, 0, height)[:, None, None] ** 0.6
    clear = (1 - rise) * (208, 220, 232) + rise * (92, 142, 215)
    noise = sum(
        cv2.resize(cloud(rng, width, 3 * height, cells), (width, height)) * strength
        for cells, strength in ((14, 1), (36, 0.5), (90, 0.25), (220, 0.12))
    )
    blend = np.clip(np.linspace(-15, 1, width), 0, 1) / 2  # so that the two ends meet
    noise = noise * (1 - blend - blend[::-1]) + np.fliplr(noise) * (blend + blend[::-1])
    cover = np.clip(0.6 * noise + 2 * overcast - 0.5, 0, 1)[..., None]
    clouds = (236 - 14 * np.clip(noise, 0, 3))[..., None] + np.array([0, 1, 4])
    sky = (clear * (1 - cover) + clouds * cover).astype(np.uint8)
    return cv2.resize(np.dstack([sky, 0 * sky[..., 0]]), (_WIDTH, _HEIGHT))


def _hazy(color: Any, haze: float) -> tuple[float, ...]:
    return (*np.clip(color * (1 - haze) + _HAZE * haze, 0, 255).tolist(), 255)


def draw_tree(
    land: NDArray[Any], rng: np.random.Generator, x: int, height: float, haze: float
) -> None:
    leaves, radius = _LEAVES[rng.integers(len(_LEAVES))], height * rng.uniform(0.3, 0.45)
    trunk = _hazy(np.array([50, 42, 34]), haze)
    cv2.line(land, (x, len(land)), (x, int(len(land) - height / 2)), trunk, 1 + int(height / 30))
    count = 20 + int(1.6 * height)
    angles, reaches = rng.uniform(0, 2 * np.pi, count), np.sqrt(rng.random(count))
    across, up = reaches * np.cos(angles), np.sort(reaches * np.sin(angles))
    lights = 0.9 + 0.3 * up + rng.normal(0, 0.2, count)
    colors = np.clip(leaves * lights[:, None] * (1 - haze) + _HAZE * haze, 0, 255).tolist()
    columns, rows = x + across * radius, len(land) - height * (0.55 + 0.42 * up)
    sizes = rng.uniform(1, 2 + radius / 5, count)
    for (column, row, size), color in zip(
        np.column_stack([columns, rows, sizes]).astype(int).tolist(), colors, strict=True
    ):
        cv2.circle(land, (column, row), size, (*color, 255), cv2.FILLED)


def draw_building(
    land: NDArray[Any], rng: np.random.Generator, x: int, height: float, haze: float
) -> None:
    wall = _WALLS[rng.integers(len(_WALLS))] * rng.uniform(0.7, 1.05)
    width, top, floor = int(rng.uniform(35, 110)), int(len(land) - height * 0.75), len(land)
    side = x + int(width * rng.uniform(0.6, 0.9))
    cv2.rectangle(land, (x, top), (x + width, floor), _hazy(wall, haze), cv2.FILLED)
    cv2.rectangle(land, (side, top), (x + width, floor), _hazy(wall * 0.65, haze), cv2.FILLED)
    ridge = top - int(rng.choice([2, 10, 15]))
    roof = np.array([(x - 2, top), (x + 9, ridge), (x + width - 9, ridge), (x + width + 2, top)])
    tiles = np.array([(120, 66, 52), (70, 70, 76)])[rng.integers(2)]
    cv2.fillConvexPoly(land, roof.astype(np.int32), _hazy(tiles, haze))
    glass, step = _hazy(wall * 0.25 + 15, haze), int(rng.integers(8, 13))
    for row in range(top + 4, floor - 6, 11):
        for column in range(x + 4, x + width - 5, step):
            cv2.rectangle(land, (column, row), (column + 3, row + 4), glass, cv2.FILLED)


@cache
def _drawn(number: int) -> NDArray[Any]:
    rng = np.random.default_rng([number, 3])
    picture, built_up = _sky(rng, number / (SKYLINES - 1)), rng.uniform(0.1, 0.45)
    land = picture[-_LAND_HEIGHT:]
    land[-6:] = _hazy(_LEAVES[0], 0.5)
    for count, tallest, haze in ((110, 50, 0.45), (90, 95, 0.25), (130, 22, 0.15)):
        for x in rng.integers(tallest // 2, _WIDTH - tallest, count).tolist():
            is_built = tallest > 30 and rng.random() < built_up
            (draw_building if is_built else draw_tree)(
                land, rng, x, tallest * rng.uniform(0.4, 1), haze
            )
    land[:] = cv2.GaussianBlur(land, (3, 3), 0.6)
    return picture


@lru_cache(maxsize=SKYLINES)
def skyline(number: int, width: float) -> NDArray[Any]:
    """A full turn, at no more than `width` pixels. Alpha is 0 for the sky."""
    scale = min(1, max(width, 64) / _WIDTH)
    return cv2.resize(_drawn(number), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)

"""Synthetic backgrounds with the textures, shading and ragged edges of photographs."""

import cv2
import numpy as np

from harness.core.boxes import Array
from sim_bridge.art.clutter import cloud, draw_clutter

_WIDTH, _HEIGHT = 320, 240
_GRID = np.dstack(np.meshgrid(np.arange(_WIDTH), np.arange(_HEIGHT))).astype(np.float32)


def _layer(rng: np.random.Generator) -> Array:
    image = draw_clutter(rng, _WIDTH, _HEIGHT, int(rng.integers(25, 220)))
    if rng.random() < 0.6:
        cells = int(rng.integers(4, 50))
        warp = cloud(rng, _WIDTH, _HEIGHT, cells, 2) * rng.uniform(15, 110) / cells
        image = cv2.remap(
            image,
            (_GRID + warp).astype(np.float32),
            None,
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REFLECT,
        )
    shading = 1 + sum(
        cloud(rng, _WIDTH, _HEIGHT, cells) * 0.2 * rng.random() ** 2 for cells in (4, 14, 45, 140)
    )
    return np.asarray(image * np.asarray(shading)[..., None], np.float32)


def draw_background(rng: np.random.Generator) -> Array:
    image = _layer(rng)
    if rng.random() < 0.5:
        patches = cloud(rng, _WIDTH, _HEIGHT, int(rng.integers(3, 12))) + 0.2 * cloud(
            rng, _WIDTH, _HEIGHT, 50
        )
        mask = np.clip(patches * rng.uniform(2, 30), 0, 1).astype(np.float32)
        image = cv2.blendLinear(image, _layer(rng), mask, 1 - mask)
    return np.asarray(np.clip(image, 0, 255), np.uint8)


def distorted(background: Array, side: int, rng: np.random.Generator) -> Array:
    """Turned, and stretched into what photographs have: large soft shapes, stripes and grain."""
    angle = rng.uniform(0, np.pi)
    turn = np.array([(np.cos(angle), -np.sin(angle)), (np.sin(angle), np.cos(angle))])
    shrink = np.exp(rng.uniform(-1.5, 0.4)) * np.array([1, np.exp(-3.5 * rng.random() ** 2)])
    matrix = np.column_stack([shrink[:, None] * turn, rng.uniform(0, (_WIDTH, _HEIGHT))])
    image = cv2.warpAffine(
        background,
        matrix,
        (side, side),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT,
    )
    if rng.random() < 0.6:
        # A patch with edges of its own, about the size of an object.
        left, top = rng.integers(0, side * 2 // 3, 2)
        width, height = rng.integers(side // 12, side * 2 // 3, 2)
        around = cv2.resize(
            background[:, : rng.integers(40, _WIDTH)][: rng.integers(30, _HEIGHT)], (side, side)
        )
        around[top : top + height, left : left + width] = image[
            top : top + height, left : left + width
        ]
        image = around
    saturation = rng.uniform(0.1, 1.2)
    return cv2.transform(image, saturation * np.eye(3) + (1 - saturation) / 3)

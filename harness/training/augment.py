"""Random crops, synthetic backgrounds, conditions, and camera faults that are milder than those."""

from dataclasses import replace

import cv2
import numpy as np

from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.core.frames import Frame, FrameInfo, Truth
from harness.training.examples import DOUBTFUL, Example
from sim_bridge.art.clutter import cloud, draw_clutter

_LEVELS = np.linspace(0, 1, 256)[:, None]
_GRAIN = np.random.default_rng(0).normal(0, 16, (768, 768, 3)).astype(np.int8)
_WIDTH, _HEIGHT = 320, 240
_GRID = np.dstack(np.meshgrid(np.arange(_WIDTH), np.arange(_HEIGHT))).astype(np.float32)


def random_crop(example: Example, side: int, mirror: bool, rng: np.random.Generator) -> Example:
    """A square of `side` pixels, at about the same scale; an object is usually in it."""
    size = np.array(example.image.shape[1::-1])
    scale = np.exp(rng.uniform(-0.25, 0.35) + rng.normal(0, 0.05, 2))
    centre = rng.uniform(0, size)
    if len(example.boxes) and rng.random() < 0.7:
        box = example.boxes[rng.integers(len(example.boxes))]
        centre = (box[:2] + box[2:]) / 2 + rng.uniform(-0.45, 0.45, 2) * side / scale
    slack = size * scale - side
    shift = -np.clip(centre * scale - side / 2, np.minimum(slack, 0), np.maximum(slack, 0))
    matrix = np.column_stack([np.diag(scale), shift + (scale - 1) / 2])
    image = cv2.warpAffine(example.image, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
    boxes = example.boxes * np.tile(scale, 2) + np.tile(shift, 2)
    if mirror and rng.random() < 0.5:
        image = cv2.flip(image, 1)
        boxes = boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (side, 0, side, 0)
    return Example(image, boxes, example.labels, example.visible)


def under_condition(
    example: Example, variant: Variant, size: tuple[int, int], rng: np.random.Generator
) -> Example:
    """A crop is set into a frame of `size` first, since a condition grows with the picture."""
    height, width = example.image.shape[:2]
    spare = np.maximum(np.subtract(size, (width, height)), 0)
    left, top = rng.integers(spare + 1).tolist()
    borders = top, spare[1] - top, left, spare[0] - left
    image = cv2.copyMakeBorder(example.image, *map(int, borders), cv2.BORDER_REFLECT)  # type: ignore[call-overload]
    boxes = example.boxes[example.visible > DOUBTFUL] + (left, top) * 2
    truth = tuple(Truth("", *box) for box in boxes.tolist())
    frame = Frame(FrameInfo("", "", 0, str(rng.integers(2**62)), truth), image)
    degraded = variant.apply(frame, 0)[top : top + height, left : left + width]
    return replace(example, image=np.ascontiguousarray(degraded))


def _saturated(image: Array, saturation: float) -> Array:
    return cv2.transform(image, saturation * np.eye(3) + (1 - saturation) / 3)


def camera_faults(image: Array, rng: np.random.Generator) -> Array:
    if rng.random() < 0.55:
        across, down = rng.uniform(0.4, 1.25), rng.uniform(0.4, 1.1)
        image = cv2.GaussianBlur(image, (7, 7), across, sigmaY=down)
    if rng.random() < 0.25:
        # The Pi camera sharpens, which rings every edge.
        amount = rng.uniform(0.3, 1.2)
        image = cv2.addWeighted(image, 1 + amount, cv2.blur(image, (3, 3)), -amount, 0)
    if rng.random() < 0.4:
        image = _saturated(image, rng.uniform(0.55, 1.3))
    if rng.random() < 0.85:
        gains = np.exp(rng.normal(-0.05, 0.28) + rng.normal(0, (0.11, 0.06, 0.18)))
        lift = 0.2 * rng.random() ** 4
        curve = lift + (1 - lift) * gains * _LEVELS ** np.exp(rng.normal(0, 0.2))
        image = cv2.LUT(image, np.clip(255 * curve, 0, 255).astype(np.uint8)[None])
    if rng.random() < 0.6:
        top, left = rng.integers(0, np.subtract(_GRAIN.shape[:2], image.shape[:2]))
        grain = _GRAIN[top : top + image.shape[0], left : left + image.shape[1]]
        image = cv2.addWeighted(image, 1, grain, 0.5 * rng.random() ** 2, 0, dtype=cv2.CV_8U)
    if rng.random() < 0.35:
        quality = int(rng.integers(35, 95))
        _, encoded = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return image


def _cloud(rng: np.random.Generator, cells: int, channels: int = 1) -> Array:
    return cloud(rng, _WIDTH, _HEIGHT, cells, channels)


def _layer(rng: np.random.Generator) -> Array:
    image = draw_clutter(rng, _WIDTH, _HEIGHT, int(rng.integers(25, 220)))
    if rng.random() < 0.6:
        cells = int(rng.integers(4, 50))
        warp = _cloud(rng, cells, 2) * rng.uniform(15, 110) / cells
        sources = (_GRID + warp).astype(np.float32)
        image = cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    shading = 1 + sum(_cloud(rng, cells) * 0.2 * rng.random() ** 2 for cells in (4, 14, 45, 140))
    return np.asarray(image * np.asarray(shading)[..., None], np.float32)


def draw_background(rng: np.random.Generator) -> Array:
    image = _layer(rng)
    if rng.random() < 0.5:
        patches = _cloud(rng, int(rng.integers(3, 12))) + 0.2 * _cloud(rng, 50)
        mask = np.clip(patches * rng.uniform(2, 30), 0, 1).astype(np.float32)
        image = cv2.blendLinear(image, _layer(rng), mask, 1 - mask)
    return np.asarray(np.clip(image, 0, 255), np.uint8)


def distorted(background: Array, side: int, rng: np.random.Generator) -> Array:
    """Turned, and stretched into what photographs have: large soft shapes, stripes and grain."""
    size, angle = (side, side), rng.uniform(0, np.pi)
    turn = np.array([(np.cos(angle), -np.sin(angle)), (np.sin(angle), np.cos(angle))])
    shrink = np.exp(rng.uniform(-1.5, 0.4)) * np.array([1, np.exp(-3.5 * rng.random() ** 2)])
    matrix = np.column_stack([shrink[:, None] * turn, rng.uniform(0, (_WIDTH, _HEIGHT))])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    image = cv2.warpAffine(background, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT)
    if rng.random() < 0.6:
        # A patch with edges of its own, about the size of an object.
        left, top = rng.integers(0, side * 2 // 3, 2)
        width, height = rng.integers(side // 12, side * 2 // 3, 2)
        patch = np.s_[top : top + height, left : left + width]
        corner = background[:, : rng.integers(40, _WIDTH)][: rng.integers(30, _HEIGHT)]
        around = cv2.resize(corner, size)
        around[patch] = image[patch]
        image = around
    return _saturated(image, rng.uniform(0.1, 1.2))

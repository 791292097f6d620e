"""Random crops and camera faults. They are milder than, and separate from, the conditions."""

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.training.examples import Example

_LEVELS = np.linspace(0, 1, 256)[:, None]
_GRAIN = np.random.default_rng(0).normal(0, 16, (768, 768, 3)).astype(np.int8)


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
        image, boxes = (
            cv2.flip(image, 1),
            boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (side, 0, side, 0),
        )
    return Example(image, boxes, example.labels, example.visible)


def camera_faults(image: Array, rng: np.random.Generator) -> Array:
    if rng.random() < 0.55:
        image = cv2.GaussianBlur(
            image, (7, 7), rng.uniform(0.4, 1.25), sigmaY=rng.uniform(0.4, 1.1)
        )
    if rng.random() < 0.25:
        # The Pi camera sharpens, which rings every edge.
        amount = rng.uniform(0.3, 1.2)
        image = cv2.addWeighted(image, 1 + amount, cv2.blur(image, (3, 3)), -amount, 0)
    if rng.random() < 0.4:
        saturation = rng.uniform(0.55, 1.3)
        image = cv2.transform(image, saturation * np.eye(3) + (1 - saturation) / 3)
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
        _, encoded = cv2.imencode(
            ".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95)))
        )
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return image

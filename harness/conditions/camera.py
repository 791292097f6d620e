"""Faults of the camera itself."""

import math
from functools import lru_cache

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.core.frames import Frame
from harness.core.images import encode_image
from harness.core.optics import scale_of, size_of, with_sensor_noise
from harness.core.randomness import Randomness

_LARGEST_DISC = 3.4


def motion_blur(frame: Frame, pixels: float, randomness: Randomness) -> Array:
    """A ground robot turns about the vertical, so its picture smears sideways."""
    reach, part = divmod((max(1, pixels * scale_of(frame.image)) - 1) / 2, 1)
    shorter = cv2.blur(frame.image, (2 * int(reach) + 1, 1))
    if not part:
        return shorter
    longer = cv2.blur(frame.image, (2 * int(reach) + 3, 1))
    return cv2.addWeighted(shorter, 1 - part, longer, part, 0, shorter)


@lru_cache(maxsize=32)
def _disc(radius: float) -> Array:
    offsets = np.arange(-math.ceil(radius - 0.5), math.ceil(radius - 0.5) + 1)
    disc = np.clip(radius + 0.5 - np.hypot(offsets, offsets[:, None]), 0, 1)
    return np.asarray(disc / disc.sum(), np.float32)


def defocus(frame: Frame, pixels: float, randomness: Randomness) -> Array:
    """Spreads each point over a disc. A wide disc leaves no fine detail, so it is drawn small."""
    image, radius = frame.image, pixels * scale_of(frame.image)
    while radius > _LARGEST_DISC and min(image.shape[:2]) > 8:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image, radius = cv2.resize(image, half, interpolation=cv2.INTER_LINEAR), radius / 2
    return cv2.resize(cv2.filter2D(image, -1, _disc(radius)), size_of(frame.image))


def noise(frame: Frame, electrons: float, randomness: Randomness) -> Array:
    return with_sensor_noise(frame.image, electrons, 1, randomness.frame)


def jpeg(frame: Frame, quality: float, randomness: Randomness) -> Array:
    content = encode_image(frame.image, ".jpg", cv2.IMWRITE_JPEG_QUALITY, round(quality))
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)  # type: ignore[return-value]

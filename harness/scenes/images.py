"""Image files to RGB arrays and back."""

from pathlib import Path

import cv2
import numpy as np

from harness.boxes import Array
from harness.errors import InputError
from harness.files import read_bytes

IMAGE_SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm")
)


def decode_image(content: bytes, name: object) -> Array:
    """Any channels and bit depth become 8-bit RGB, turned upright by their EXIF tag."""
    try:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{name}: not a readable image. Replace it, or take it out of the labels.")
    return image


def read_image(path: Path) -> Array:
    return decode_image(read_bytes(path), path)


def encode_image(image: Array, suffix: str, *options: int) -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()

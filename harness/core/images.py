"""Image files to RGB arrays and back."""

from pathlib import Path

import cv2

from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.core.files import read_bytes
from sim_bridge.pictures import MOST_PICTURE_BYTES, TooManyPixels, decoded

IMAGE_SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm", ".gif")
) | {".avif", ".heic", ".heif"}  # OpenCV may lack these; listed, they are named and not skipped


def decode_as(content: bytes, name: object, flags: int) -> Array:
    try:
        image = decoded(content, flags)
    except TooManyPixels as error:
        raise InputError(f"{name}: {error}") from error
    if image is None:
        raise InputError(
            f"{name}: not a readable image. Save it again as JPEG or PNG, or take it out."
        )
    return image


def decode_image(content: bytes, name: object, upright: bool = True) -> Array:
    """Any channels and bit depth become 8-bit RGB, turned upright by their EXIF tag."""
    flags = cv2.IMREAD_COLOR_RGB | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    return decode_as(content, name, flags)


def read_image(path: Path, upright: bool = True) -> Array:
    return decode_image(read_bytes(path, MOST_PICTURE_BYTES), path, upright)


def encode_image(image: Array, suffix: str, *options: int) -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()

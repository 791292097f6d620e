"""Decodes picture files, whose few bytes can claim any number of pixels."""

import io
import warnings
from contextlib import suppress

import cv2
import numpy as np
from PIL import Image

MOST_PIXELS = 250_000_000  # the largest phone cameras give 200 million
MOST_PICTURE_BYTES = 10**9


class TooManyPixels(ValueError):
    pass


def _stated_size(content: bytes) -> tuple[int, int]:
    """From the header, which OpenCV cannot read alone. Zeros leave the verdict to OpenCV."""
    own_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            return Image.open(io.BytesIO(content)).size
        return 0, 0
    finally:
        Image.MAX_IMAGE_PIXELS = own_limit


def decoded(content: bytes, flags: int) -> cv2.typing.MatLike | None:
    """None for what is not a picture."""
    width, height = _stated_size(content)
    if width * height > MOST_PIXELS:
        raise TooManyPixels(
            f"{width}×{height} is over the limit of {MOST_PIXELS // 10**6} megapixels. "
            "Scale it down."
        )
    try:
        return cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except cv2.error:
        return None

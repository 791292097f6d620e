"""What a run has its workers do besides running networks.

These are here and not with their callers, whose libraries would take a worker a second to load.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from harness.conditions.custom import CustomCondition
from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.core.digests import digest
from harness.core.drawing import Mark, annotated, shrunk
from harness.core.frames import Frame
from harness.core.images import encode_image
from harness.inference import timing
from harness.inference.monitor import Reading
from harness.networks.network import Network
from harness.runner.keys import monitor_for
from harness.runner.units import FrameView

CUSTOM_PIXELS = "custom_pixels"
_PICTURE_WIDTH = 640
_PLAIN_PIXELS = 640 * 480


def custom_pixels(view: FrameView) -> dict[str, Array]:
    """A user's own condition is known by what it makes of each frame, and not by its text."""
    is_custom = isinstance(view.variant.condition, CustomCondition)
    return {CUSTOM_PIXELS: np.array([digest(view.image)] if is_custom else [], str)}


def image_of(view: FrameView) -> dict[str, Array]:
    return {"image": view.image}


def _plain_jpeg(image: Array) -> bytes:
    picture = shrunk(image, (_PLAIN_PIXELS / (image.shape[0] * image.shape[1])) ** 0.5)
    return encode_image(picture, ".jpg", cv2.IMWRITE_JPEG_QUALITY, 75, cv2.IMWRITE_JPEG_OPTIMIZE, 1)


def plain_pictures(
    variants: Sequence[Sequence[Variant]], seed: int, view: FrameView
) -> dict[str, Array]:
    """Each frame of the clip has `variants` of its own. Their JPEGs come end to end."""
    jpegs = [_plain_jpeg(variant.apply(view.frame, seed)) for variant in variants[view.place]]
    return {"jpeg": np.frombuffer(b"".join(jpegs), np.uint8), "ends": np.cumsum([*map(len, jpegs)])}


def draw(drawings: Sequence[tuple[list[Mark], str]], view: FrameView) -> dict[str, Array]:
    """`drawings` has the marks and the caption of each frame of the clip."""
    picture = annotated(view.image, *drawings[view.place], _PICTURE_WIDTH)
    jpeg = encode_image(picture, ".jpg", cv2.IMWRITE_JPEG_QUALITY, 88)
    return {"jpeg": np.frombuffer(jpeg, np.uint8)}


def lossless_picture(view: FrameView) -> dict[str, Array]:
    return {"png": np.frombuffer(encode_image(view.image, ".png"), np.uint8)}


def swap_red_and_blue(frame: Frame, *_: object) -> Array:
    return cv2.cvtColor(frame.image, cv2.COLOR_RGB2BGR)


def time_round(network: Network, images: Sequence[Array]) -> list[tuple[float, ...]]:
    return timing.time_round(monitor_for(network, network.threads), images)


def answers(network: Network, images: Sequence[Array]) -> list[Reading]:
    return [monitor_for(network).read(image).without_features() for image in images]

"""A cheap colour camera in place of the simulator's ideal one. It suits any simulator.

Its ranges follow the exposure, colour, contrast, sharpness and noise of real EyeBot photos.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from harness.core.frames import Frame
from harness.core.optics import with_sensor_noise
from harness.core.randomness import Randomness
from sim_bridge.scene import Camera

_MEAN_GREY = (95, 120)
_WHITE_BALANCE = ((0.9, 1, 0.7), (0.98, 1, 0.9))  # red, green and blue
_CONTRAST = (0.95, 1.25)
_SATURATION = (0.5, 0.8)
_LUMA = np.array([0.299, 0.587, 0.114])
_SHARPENING = 0.4
_ELECTRONS_AT_WHITE = 30_000


@dataclass(frozen=True, repr=False)
class Webcam(Camera):
    """Marks a scene whose frames go through `through_webcam`."""


def through_webcam(frame: Frame) -> Frame:
    """Like a photo, it has no depth, so conditions treat the two alike. Outdoors it keeps it."""
    randomness = Randomness(0, frame.info, "webcam")
    rng = randomness.episode
    saturation = rng.uniform(*_SATURATION)
    image = cv2.transform(frame.image, saturation * np.eye(3) + (1 - saturation) * _LUMA)
    soft = cv2.GaussianBlur(image, (0, 0), 1)
    image = cv2.addWeighted(image, 1 + _SHARPENING, soft, -_SHARPENING, 0)
    means = np.maximum(cv2.mean(image)[:3], 1)
    grey, balance = rng.uniform(*_MEAN_GREY), rng.uniform(*_WHITE_BALANCE)
    # Automatic exposure and white balance bring each channel's mean to its target.
    targets = grey * balance / (balance @ _LUMA)
    tones = targets * (1 + rng.uniform(*_CONTRAST) * (np.arange(256)[:, None] / means - 1))
    image = cv2.LUT(image, np.clip(tones, 0, 255).round().astype(np.uint8)[None])
    image = with_sensor_noise(image, _ELECTRONS_AT_WHITE, 1, randomness.frame)
    return replace(frame, image=image, depth=None if frame.world_scale == 1 else frame.depth)

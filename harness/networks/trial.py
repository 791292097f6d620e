"""Runs somebody else's model for the first time in a worker, since it may crash its runtime."""

from functools import partial

import cv2
import numpy as np

from harness.core.boxes import Array, Tensor
from harness.core.workers import isolated
from harness.inference.card import Preprocessing
from harness.inference.prepare import Preparer
from harness.inference.runtimes import runtimes

_SECONDS = 120
_WHITE, _BLACK, _RED = (245, 245, 245), (20, 20, 20), (200, 20, 30)


def _picture() -> Array:
    """A stop sign and a clock: a model that does its own NMS shows nothing for a blank picture."""
    image = np.full((320, 320, 3), (150, 190, 230), np.uint8)
    image[230:] = (90, 130, 70)
    cv2.line(image, (100, 120), (100, 300), (110, 110, 110), 8)
    angles = np.radians(np.arange(22.5, 360, 45))
    for radius, colour in ((78, _WHITE), (72, _RED)):
        octagon = (100, 110) + radius * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        cv2.fillPoly(image, [octagon.astype(np.int32)], colour, cv2.LINE_AA)
    cv2.putText(image, "STOP", (44, 126), cv2.FONT_HERSHEY_SIMPLEX, 1.5, _WHITE, 4, cv2.LINE_AA)
    cv2.circle(image, (250, 160), 54, _BLACK, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(image, (250, 160), 48, _WHITE, cv2.FILLED, cv2.LINE_AA)
    for hour in range(12):
        x, y = np.sin(hour * np.pi / 6), -np.cos(hour * np.pi / 6)
        inner = 0 if hour in (2, 10) else 36  # two of the marks are its hands
        start, end = ((round(250 + reach * x), round(160 + reach * y)) for reach in (inner, 43))
        cv2.line(image, start, end, _BLACK, 2, cv2.LINE_AA)
    return image


def _invoke(
    runtime: str, model: bytes, names: tuple[str, ...], spec: Preprocessing
) -> list[Tensor]:
    session = runtimes()[runtime].open(model, 1, names)
    return session.invoke(Preparer(spec, session.input, session.channels_first)(_picture()))


def trial_outputs(
    runtime: str, model: bytes, names: tuple[str, ...], spec: Preprocessing
) -> list[Tensor]:
    return isolated(partial(_invoke, runtime, model, names, spec), _SECONDS)

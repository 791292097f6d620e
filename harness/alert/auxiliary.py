"""One of an alert's own networks: a TFLite model that takes standardised pixels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.core.digests import digest
from harness.inference.runtimes.litert import TfliteRuntime

_LEAST_CONTRAST = 2.0


def standardised(pixels: Array) -> Array:
    """Takes out brightness, tint and lost contrast."""
    mean, spread = cv2.meanStdDev(pixels)
    ((red,), (green,), (blue,)), ((a,), (b,), (c,)) = mean.tolist(), spread.tolist()
    gain = 1 / ((a + b + c) / 3 + _LEAST_CONTRAST)
    affine = (gain, 0, 0, -red * gain, 0, gain, 0, -green * gain, 0, 0, gain, -blue * gain)
    return cv2.transform(pixels.astype(np.float32), np.array(affine).reshape(3, 4))


@dataclass(frozen=True, eq=False)
class AuxiliaryNetwork:
    model: bytes

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "runtime"}

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.model)

    @cached_property
    def runtime(self) -> TfliteRuntime:
        return TfliteRuntime(self.model)

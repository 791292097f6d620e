"""An alert's own two tiny networks, the spotter and the verifier.

A detector that misses an object leaves little trace of it in its own layers. So these look at the
pixels again, with their contrast restored.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from harness.core.boxes import Array
from harness.core.digests import digest
from harness.inference.runtimes.litert import TfliteRuntime

_LEAST_CONTRAST = 2.0
ROWS, COLUMNS = 15, 20  # cells over the whole picture, whatever its size
CELL_PIXELS = 8
COUNTED, EXCUSED = 0, 1  # the outputs: an object to find, and one that may be missed
CROP_SIDE = 20
MOST_BOXES = 4
_CONTEXT = 1.2  # the crop's size, in boxes


def standardised(pixels: Array) -> Array:
    """Takes out brightness, tint and lost contrast."""
    mean, spread = cv2.meanStdDev(pixels)
    ((red,), (green,), (blue,)), ((a,), (b,), (c,)) = mean.tolist(), spread.tolist()
    gain = 1 / ((a + b + c) / 3 + _LEAST_CONTRAST)
    affine = (gain, 0, 0, -red * gain, 0, gain, 0, -green * gain, 0, 0, gain, -blue * gain)
    return cv2.transform(pixels.astype(np.float32), np.array(affine).reshape(3, 4))


@dataclass(frozen=True, eq=False)
class AuxiliaryNetwork:
    """A TFLite model that takes standardised pixels."""

    model: bytes

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "runtime"}

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.model)

    @cached_property
    def runtime(self) -> TfliteRuntime:
        return TfliteRuntime(self.model)


class Band(NamedTuple):
    """The rows of cells that are searched. A level camera has its objects near the horizon."""

    top: int = 0
    bottom: int = ROWS

    def of(self, image: Array) -> Array:
        """Its part of the picture, at CELL_PIXELS to a cell."""
        top, bottom = (len(image) * row // ROWS for row in self)
        part = image[top : max(bottom, top + 1)]
        size = (COLUMNS * CELL_PIXELS, (self.bottom - self.top) * CELL_PIXELS)
        if part.shape[1::-1] != (2 * size[0], 2 * size[1]):
            part = cv2.resize(part, (2 * size[0], 2 * size[1]))
        return cv2.resize(part, size, interpolation=cv2.INTER_AREA)


class SpotterOutput(NamedTuple):
    band: Band
    logits: Array  # (rows, COLUMNS, 2): that an object's centre is in the cell
    hidden: Array  # (rows, COLUMNS, channels): the last layer before them


# What each spotter saw in one picture. Networks of a family share theirs.
SpotterCache = dict[tuple[str, Band], SpotterOutput]


@dataclass(frozen=True, eq=False)
class Spotter(AuxiliaryNetwork):
    """Says where objects are, but not what they are. It was trained on the worst frames too."""

    band: Band

    def look(self, image: Array, spotter_cache: SpotterCache | None) -> SpotterOutput:
        spotter_cache = {} if spotter_cache is None else spotter_cache
        key = self.fingerprint, self.band
        if key not in spotter_cache:
            logits, hidden = self.runtime.invoke(standardised(self.band.of(image)))
            spotter_cache[key] = SpotterOutput(self.band, logits.values, hidden.values)
        return spotter_cache[key]


def crop(image: Array, box: Sequence[float]) -> Array:
    x1, y1, x2, y2 = box
    across, down = (x2 - x1) * _CONTEXT / CROP_SIDE, (y2 - y1) * _CONTEXT / CROP_SIDE
    middle = (CROP_SIDE - 1) / 2
    left, top = (x1 + x2 - 1) / 2 - across * middle, (y1 + y2 - 1) / 2 - down * middle
    return cv2.warpAffine(
        image,
        np.array([[across, 0, left], [0, down, top]]),
        (CROP_SIDE, CROP_SIDE),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


class Verifier(AuxiliaryNetwork):
    """Classifies the detector's boxes again. It takes MOST_BOXES crops, one below the other."""

    def probabilities(self, image: Array, boxes: Sequence[Sequence[float]]) -> list[list[float]]:
        """For each box, of each class and then of no object."""
        if not boxes:
            return []
        crops = np.zeros((MOST_BOXES * CROP_SIDE, CROP_SIDE, 3), np.float32)
        for top, box in zip(range(0, len(crops), CROP_SIDE), boxes, strict=False):
            crops[top : top + CROP_SIDE] = standardised(crop(image, box))
        logits = self.runtime.invoke(crops)[0].values.tolist()
        return [_softmax(own) for (own,) in logits[: len(boxes)]]


class AuxiliaryNetworks(NamedTuple):
    spotter: Spotter
    verifier: Verifier


def _softmax(logits: list[float]) -> list[float]:
    highest = max(logits)
    odds = [math.exp(logit - highest) for logit in logits]
    total = sum(odds)
    return [one / total for one in odds]

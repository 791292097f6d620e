"""The spotter: a tiny convolutional network that says where objects are, but not what they are.

A detector that misses an object leaves little trace of it in its own layers. The spotter looks at
the pixels again, with their contrast restored, and was trained on frames as bad as they get.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2

from harness.alert.convnet import Layers, Shape, forward, standardised
from harness.boxes import Array
from harness.digests import digest

ROWS, COLUMNS = 15, 20  # cells over the whole picture, whatever its size
CELL_PIXELS = 8
SHAPES = (  # the strides multiply to CELL_PIXELS
    Shape(4, 4, 32),
    Shape(1, 1, 16),
    Shape(4, 2, 48),
    Shape(1, 1, 16),
    Shape(3, 1, 48),
    Shape(1, 1, 16),
    Shape(3, 1, 48),
    Shape(1, 1, 2),
)
COUNTED, EXCUSED = 0, 1  # the outputs: an object to find, and one that may be missed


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


class Spots(NamedTuple):
    band: Band
    logits: Array  # (rows, COLUMNS, 2): that an object's centre is in the cell
    hidden: Array  # (rows, COLUMNS, channels): the last layer before them


# What each spotter saw in one picture, by fingerprint. Networks of a family share theirs.
Looks = dict[str, Spots]


@dataclass(frozen=True, eq=False)
class Spotter:
    band: Band
    layers: Layers

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.band, *(part.tobytes() for layer in self.layers for part in layer))

    def look(self, image: Array) -> Spots:
        logits, inputs = forward(SHAPES, self.layers, standardised(self.band.of(image))[None])
        return Spots(self.band, logits[0], inputs[-1][0])

    def look_once(self, image: Array, looks: Looks) -> Spots:
        if self.fingerprint not in looks:
            looks[self.fingerprint] = self.look(image)
        return looks[self.fingerprint]

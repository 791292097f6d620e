"""The spotter: a tiny convolutional network that says where objects are, but not what they are.

A detector that misses an object leaves little trace of it in its own layers. The spotter looks at
the pixels again, with their contrast restored, and was trained on frames as bad as they get.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2

from harness.alert.auxiliary import AuxiliaryNetwork, standardised
from harness.core.boxes import Array

ROWS, COLUMNS = 15, 20  # cells over the whole picture, whatever its size
CELL_PIXELS = 8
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


class SpotterOutput(NamedTuple):
    band: Band
    logits: Array  # (rows, COLUMNS, 2): that an object's centre is in the cell
    hidden: Array  # (rows, COLUMNS, channels): the last layer before them


# What each spotter saw in one picture. Networks of a family share theirs.
SpotterCache = dict[tuple[str, Band], SpotterOutput]


@dataclass(frozen=True, eq=False)
class Spotter(AuxiliaryNetwork):
    band: Band

    def look(self, image: Array, spotter_cache: SpotterCache) -> SpotterOutput:
        key = self.fingerprint, self.band
        if key not in spotter_cache:
            logits, hidden = self.runtime.invoke(standardised(self.band.of(image)))
            spotter_cache[key] = SpotterOutput(self.band, logits.values, hidden.values)
        return spotter_cache[key]

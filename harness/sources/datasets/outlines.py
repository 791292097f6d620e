"""Objects' outlines, as label files give them. Only cutting objects out decodes them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from harness.core.boxes import Array

_MOST_MASK_PIXELS = 10**8
_SUBPIXEL_BITS = 4


class Polygons(NamedTuple):
    parts: Sequence[Any]  # each is x, y, x, y…, or pairs, or text with the same numbers

    def mask(self, size: tuple[int, int]) -> Array:
        parts = [_points(part) for part in self.parts]
        low, high = np.vstack(parts).min(axis=0), np.vstack(parts).max(axis=0)
        if not (np.isfinite(high - low).all() and (high > low).all()):
            raise ValueError("it encloses no area")
        mask = np.zeros(size[::-1], np.uint8)
        for part in parts:
            corners = (part - low) / (high - low) * (np.array(size) - 1) * 2**_SUBPIXEL_BITS
            cv2.fillPoly(mask, [corners.round().astype(np.int32)], 255, shift=_SUBPIXEL_BITS)
        return mask


class Runs(NamedTuple):
    """Run lengths of background and object in turn."""

    counts: Any  # numbers, or text: CVAT's, with commas, or COCO's compressed form
    shape: Any  # rows and columns
    by_column: bool

    def mask(self, size: tuple[int, int]) -> Array:
        counts, (rows, columns) = self.counts, map(int, self.shape)
        if isinstance(counts, str):
            counts = _expanded(counts) if self.by_column else counts.split(",")
        lengths = [int(count) for count in counts]
        if not (min(lengths) >= 0 and sum(lengths) == rows * columns <= _MOST_MASK_PIXELS):
            raise ValueError("its run lengths do not add up to its size")
        flat = np.repeat((np.arange(len(lengths)) % 2 * 255).astype(np.uint8), lengths)
        mask = flat.reshape((rows, columns), order="F" if self.by_column else "C").copy()
        x, y, width, height = cv2.boundingRect(mask)
        if not width:
            raise ValueError("it encloses no area")
        return cv2.resize(mask[y : y + height, x : x + width], size, interpolation=cv2.INTER_AREA)


class Outline(NamedTuple):
    """It is stretched over its object's box, so it follows whatever resizes the box."""

    shape: Polygons | Runs
    turn: tuple[bool, bool, bool] = (False, False, False)  # transposed, mirrored in x, and in y

    def mask(self, size: tuple[int, int]) -> Array:
        """Opacity from 0 to 255. A malformed outline raises ValueError or TypeError."""
        is_transposed, mirrors_x, mirrors_y = self.turn
        mask = self.shape.mask(size[::-1]).T if is_transposed else self.shape.mask(size)
        return np.ascontiguousarray(mask[:: -1 if mirrors_y else 1, :: -1 if mirrors_x else 1])


def _points(part: Any) -> Array:
    numbers = part.replace(";", " ").replace(",", " ").split() if isinstance(part, str) else part
    return np.asarray(numbers, float).reshape(-1, 2)


def _expanded(text: str) -> list[int]:
    """COCO packs five bits into a letter. From the fourth, a run is relative to two before."""
    counts: list[int] = []
    value = bits = 0
    for code in (ord(letter) - 48 for letter in text):
        value, bits = value | (code & 31) << bits, bits + 5
        if bits > 40:
            raise ValueError("a run is too long")
        if not code & 32:
            value -= (code & 16) << (bits - 4)
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = bits = 0
    return counts


def coco_outline(segmentation: Any) -> Outline | None:
    if isinstance(segmentation, dict):
        return Outline(Runs(segmentation.get("counts"), segmentation.get("size"), by_column=True))
    if not (segmentation and isinstance(segmentation, list)):
        return None
    return Outline(Polygons(segmentation if isinstance(segmentation[0], list) else [segmentation]))

"""`harness.degrade`: one condition on one image, for a training loop."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from harness.conditions.variants import Variant, parse_conditions
from harness.core.boxes import Array
from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.frames import Frame, FrameInfo, Truth
from harness.core.optics import BACKDROP_MM
from harness.core.randomness import generator

_FARTHEST_MM = 1e7


@lru_cache(maxsize=64)
def _variants(conditions: str) -> tuple[Variant, ...]:
    return parse_conditions([conditions])


def _truth(boxes: ArrayLike | None) -> tuple[Truth, ...]:
    rows = np.asarray([] if boxes is None else boxes, float)
    rows = rows.reshape(-1, 4) if rows.size in (0, 4) else rows
    if rows.shape[1:] != (4,) or not np.isfinite(rows).all() or (rows[:, 2:] < rows[:, :2]).any():
        raise InputError("degrade: `boxes` are rows of x1, y1, x2, y2, in the image's pixels.")
    if rows.size and rows.max() <= 1:
        raise InputError("degrade: `boxes` run from 0 to 1. Give them in the image's pixels.")
    return tuple(Truth("", *row) for row in rows.tolist())


def _with_depth(frame: Frame, depth: ArrayLike) -> Frame:
    """Weather grows with the scene, whose middling depth stands for the track's backdrop."""
    metres = np.asarray(depth)
    if metres.shape != frame.image.shape[:2] or metres.dtype.kind != "f":
        raise InputError("degrade: `depth` is in metres, as a float for each pixel of the image.")
    is_known = np.isfinite(metres) & (metres > 0)
    if not is_known.any():
        return frame
    millimetres = np.where(is_known, 1000 * metres.astype(np.float32), np.float32(_FARTHEST_MM))
    scale = float(np.median(millimetres[is_known])) / BACKDROP_MM
    return Frame(frame.info, frame.image, millimetres, scale)


def degrade(
    image: ArrayLike,
    conditions: str,
    seed: int = 0,
    *,
    boxes: ArrayLike | None = None,
    depth: ArrayLike | None = None,
) -> Array:
    """A degraded copy of an RGB uint8 image, as a run with this seed would show it to a network.

    Where `conditions` names several, such as "weather:1..5", the seed and the image choose one.
    `occluder` needs `boxes`, and weather uses `depth`. No condition moves a box.
    """
    pixels = np.ascontiguousarray(image)
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
        raise InputError(
            f"degrade: an image is RGB, uint8 and shaped (rows, columns, 3), not {pixels.dtype} "
            f"{pixels.shape}."
        )
    key, variants, seed = digest(pixels), _variants(conditions), int(seed)
    frame = Frame(FrameInfo("", "", 0, key, _truth(boxes), pixel_key=key), pixels)
    frame = frame if depth is None else _with_depth(frame, depth)
    degraded = variants[generator((seed, key)).integers(len(variants))].apply(frame, seed)
    return degraded.copy() if degraded is pixels else degraded

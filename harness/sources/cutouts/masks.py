"""Tells an object from its background inside its box, and judges how cleanly that went."""

import cv2
import numpy as np

from harness.core.boxes import Array

Window = tuple[slice, slice]
# GrabCut works on a copy in which the box has about this many pixels.
_WORKING_PIXELS = 6000
_ROUNDS = 3
_SHAPE_SIDE = 24


def _grab_cut(image: Array, labels: Array) -> Array:
    is_object = labels % 2 == 1
    if min(is_object.sum(), (~is_object).sum()) < 10:
        return np.asarray(is_object)
    cv2.setRNGSeed(0)  # it starts from k-means
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cut = cv2.grabCut(image, labels.copy(), (0, 0, 1, 1), *models, _ROUNDS, cv2.GC_INIT_WITH_MASK)
    return np.asarray(cut[0] % 2 == 1)


def _solid(mask: Array) -> Array:
    """The largest piece, with its holes filled: windows show the background, but belong."""
    pieces = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    largest = sorted(pieces, key=cv2.contourArea)[-1:]
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), largest, -1, (255,), cv2.FILLED)


def is_blocky(usual: Array) -> bool:
    """As a vehicle or a crate is, and as something on legs is not."""
    return bool(usual[len(usual) // 3 : -len(usual) // 4].mean() > 0.73)


def _complete_underside(mask: Array, image: Array, columns: slice) -> None:
    """Tyres are darker than the ground, which `image` shows beneath the box that `mask` is of."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[:, columns]
    if len(grey) > len(mask):
        mask |= grey[: len(mask)] < 0.6 * np.median(grey[len(mask) :])


def _seeded_top(labels: Array, shoulders: Array, top: int) -> Array:
    """Takes the object to go on upwards from the middle of its row of `shoulders`."""
    seeded, columns = labels.copy(), np.flatnonzero(shoulders)
    if len(columns):
        left, right = np.quantile(columns, (0.3, 0.7)).astype(int)
        seeded[top:, left : right + 1] = cv2.GC_PR_FGD
        seeded[(2 * top + len(labels)) // 3 :, (left + right) // 2] = cv2.GC_FGD
    return seeded


def mask_in_box(image: Array, box: Window, usual: Array | None = None) -> Array:
    """The opacity of `image[box]`. The rest of `image` is a margin of background.

    `usual` is the mean `shape_of` the class's other objects.
    """
    height, width = image[box].shape[:2]
    scale = min(2, (_WORKING_PIXELS / (height * width)) ** 0.5)
    size = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    rows, columns = (slice(int(one.start * scale), int(one.stop * scale) + 1) for one in box)
    labels = np.full(small.shape[:2], cv2.GC_BGD, np.uint8)
    inside = labels[rows, columns]
    inside[:], blocky = cv2.GC_PR_FGD, usual is not None and is_blocky(usual)
    if usual is None:
        middle, centre = len(inside) // 2, inside.shape[1] // 2
        inside[middle // 2 : middle + middle // 4, centre : centre + 1] = cv2.GC_FGD
    else:
        likely = cv2.resize(usual, inside.shape[::-1])
        inside[likely < 0.3] = cv2.GC_PR_BGD
        inside[likely > (0.7 if blocky else 0.93)] = cv2.GC_FGD
    mask = _grab_cut(small, labels)
    # Wheels and shoes are as dark as the trees behind a roof or a head, and are lost with them.
    # So the lowest part is cut again, against the ground alone.
    low = rows.start + round(0.6 * len(inside))
    mask[low:] |= _grab_cut(small[low:], labels[low:])
    if blocky:
        _complete_underside(mask[low : rows.stop, columns], small[low:], columns)
    elif not _solid(mask)[: rows.start + round(0.08 * len(inside))].any():
        # A head is lost in the same way, and shows as a gap at the top of the box.
        high = rows.start + round(0.25 * len(inside))
        mask[:high] |= _grab_cut(small[:high], _seeded_top(labels[:high], mask[high], rows.start))
    tidy = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    smooth = cv2.GaussianBlur(_solid(tidy), (0, 0), 0.8)
    full = cv2.resize(smooth, image.shape[1::-1])[box].astype(np.float32)
    return np.asarray(np.clip((full - 128) * 2 / min(1, scale) + 128, 0, 255), np.uint8)


def _hull(mask: Array) -> Array:
    corners = cv2.convexHull(np.argwhere(mask > 127)[:, ::-1].astype(np.int32))
    return cv2.fillConvexPoly(np.zeros_like(mask), corners, (255,))


def filled_out(mask: Array, usual: Array) -> Array:
    """Of a blocky object. A little background harms it far less than a lost window or corner."""
    likely = cv2.resize(usual, mask.shape[::-1])
    mask = np.maximum(mask, np.clip(12 * (likely - 0.45) * 255, 0, 255).astype(np.uint8))
    upper = slice(4 * len(mask) // 5)  # below it, the ground shows between the wheels
    mask[upper] = np.maximum(mask, cv2.GaussianBlur(_hull(mask), (0, 0), 1))[upper]
    return np.asarray(mask)


def shape_of(mask: Array) -> Array:
    """The mask, small and square, from 0 to 1."""
    side = _SHAPE_SIDE, _SHAPE_SIDE
    return cv2.resize(mask.astype(np.float32) / 255, side, interpolation=cv2.INTER_AREA)


def likeness(shape: Array, other: Array) -> float:
    return float(np.minimum(shape, other).sum() / max(np.maximum(shape, other).sum(), 1e-6))


def span(mask: Array) -> float:
    """How far the object reaches across its box, in the direction that it reaches least.

    Width counts for less, since a box drawn round something in three dimensions is often too wide.
    """
    _, _, width, height = cv2.boundingRect((mask > 127).astype(np.uint8))
    return float(min((width / mask.shape[1]) ** 0.5, height / mask.shape[0]))


def in_one_piece(mask: Array) -> bool:
    """Something in front of an object often parts its outline."""
    areas = cv2.connectedComponentsWithStats((mask > 127).astype(np.uint8))[2][1:, -1]
    return bool(len(areas) and areas.max() > 0.97 * areas.sum())


def sharpness(image: Array) -> float:
    """Fine detail against coarse, at one size and in the direction that has less of it."""
    scale = 128 / max(image.shape)
    size = max(4, round(image.shape[1] * scale)), max(4, round(image.shape[0] * scale))
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size, interpolation=method)
    fine = min(np.abs(np.diff(grey.astype(int), 2, axis)).mean() for axis in (0, 1))
    return float(fine / (grey.std() + 1))


def deepest_notch(mask: Array) -> float:
    """In the upper outline, as a share of the height. A lost window or roof leaves a deep one."""
    gaps = cv2.distanceTransform(_hull(mask) * (mask <= 127), cv2.DIST_L2, 3)
    return float(2 * gaps[: 3 * len(mask) // 4].max() / len(mask))


def smoothness(mask: Array) -> float:
    """1 for a convex outline, and less for a ragged one."""
    pieces = cv2.findContours((mask > 127).astype(np.uint8), cv2.RETR_EXTERNAL, 1)[0]
    if not pieces:
        return 0
    outline = max(pieces, key=cv2.contourArea)
    return cv2.arcLength(cv2.convexHull(outline), True) / max(cv2.arcLength(outline, True), 1)

"""Takes a pinhole picture of one thing through the real lens, into the pixels that it covers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sim_bridge.builtin.model import NEAR
from sim_bridge.rays import (
    Array,
    border_rays,
    focal_lengths,
    is_distorted,
    pixel_rays,
    principal_point,
)
from sim_bridge.scene import Camera

# A layer of fewer pixels is drawn at twice the size and averaged down, which smooths its edges.
_MOST_SUPERSAMPLED = 40_000
LONGEST_WINDOW = 4096
_COARSE_SIDE = 96
_STRIDE = 16  # a lens bends slowly, so rows or columns this far apart stand for all between
_FARTHEST_RAY = 20.0

Bounds = tuple[float, float, float, float]  # of rays: left, top, right, bottom
Area = tuple[slice, slice]  # of pixels: rows, columns


class Window(NamedTuple):
    """A pinhole picture of part of the view."""

    bounds: Bounds
    width: int
    height: int
    samples: int = 2  # across each pixel of the camera's picture

    @property
    def matrix(self) -> Array:
        """From the camera's axes to its pixels, where the first pixel's centre is at 0."""
        left, top, right, bottom = self.bounds
        fx, fy = self.width / (right - left), self.height / (bottom - top)
        return np.array([(fx, 0, -left * fx - 0.5), (0, fy, -top * fy - 0.5), (0, 0, 1)])


# Gives RGBA with premultiplied alpha, and depth, which means nothing where alpha is 0.
Paint = Callable[[Window], tuple[Array, Array]]


@dataclass(frozen=True)
class Layer:
    area: Area
    rgba: Array
    depth: Array

    def within(self, area: Area) -> Area:
        """The same pixels, counted from the layer's corner."""
        rows, columns = (
            slice(part.start - whole.start, part.stop - whole.start)
            for part, whole in zip(area, self.area, strict=True)
        )
        return rows, columns

    def overlap(self, other: "Layer") -> Area | None:
        rows, columns = (
            slice(max(one.start, two.start), min(one.stop, two.stop))
            for one, two in zip(self.area, other.area, strict=True)
        )
        return (rows, columns) if rows.start < rows.stop and columns.start < columns.stop else None


def bounds_of(corners: Array) -> Bounds | None:
    """Of the convex solid that these points span in the camera's axes. None if it is behind."""
    is_ahead = corners[:, 2] >= NEAR
    if not is_ahead.any():
        return None
    if not is_ahead.all():
        ahead, behind = corners[is_ahead][:, None], corners[~is_ahead][None]
        shares = (ahead[..., 2:] - NEAR) / (ahead[..., 2:] - behind[..., 2:])
        corners = np.vstack([ahead[:, 0], (ahead + shares * (behind - ahead)).reshape(-1, 3)])
    rays = np.clip(corners[:, :2] / corners[:, 2:], -_FARTHEST_RAY, _FARTHEST_RAY)
    (left, top), (right, bottom) = rays.min(axis=0).tolist(), rays.max(axis=0).tolist()
    return (left, top, right, bottom) if left < right and top < bottom else None


def _span(lows: Array, highs: Array, low: float, high: float) -> slice:
    """The rows or columns whose rays reach from `low` to `high`, with one to spare each side."""
    (reached,), (passed,) = (highs >= low).nonzero(), (lows <= high).nonzero()
    if not (len(reached) and len(passed)):
        return slice(0, 0)
    return slice(max(0, int(reached[0]) - 1), min(len(lows), int(passed[-1]) + 2))


class View:
    def __init__(self, camera: Camera) -> None:
        self.camera, self._is_distorted = camera, is_distorted(camera.lens)
        self._x, self._y = pixel_rays(camera)
        self._columns = self._x.min(axis=0), self._x.max(axis=0)
        self._rows = self._y.min(axis=1), self._y.max(axis=1)
        self._some_rows = np.vstack([self._x[::_STRIDE], self._x[-1]])
        self._some_columns = np.vstack([self._y.T[::_STRIDE], self._y.T[-1]])

    def layer(self, bounds: Bounds, paint: Paint, smooth: bool = True) -> Layer | None:
        """None where `bounds` are outside the picture."""
        rows, columns = area = self._area(bounds)
        size = columns.stop - columns.start, rows.stop - rows.start
        if min(size) <= 0:
            return None
        is_small = size[0] * size[1] <= _MOST_SUPERSAMPLED and 2 * max(size) <= LONGEST_WINDOW
        samples = 2 if smooth and is_small else 1
        if self._is_distorted:
            return self._bent(area, bounds, paint, samples)
        (fx, fy), (cx, cy) = focal_lengths(self.camera), principal_point(self.camera)
        left, top = (columns.start - cx) / fx, (rows.start - cy) / fy
        exact = (left, top, left + size[0] / fx, top + size[1] / fy)
        rgba, depth = paint(Window(exact, samples * size[0], samples * size[1], samples))
        if samples > 1:
            rgba = cv2.resize(rgba, size, interpolation=cv2.INTER_AREA)
            depth = cv2.resize(depth, size, interpolation=cv2.INTER_AREA)
        return Layer(area, rgba, depth)

    def share_in_picture(self, bounds: Bounds, paint: Paint) -> float:
        window = Window(bounds, _COARSE_SIDE, _COARSE_SIDE)
        alpha, matrix = paint(window)[0][..., 3], window.matrix
        border = border_rays(self.camera) @ matrix[:2, :2].T + matrix[:2, 2]
        inside = np.zeros((4 * _COARSE_SIDE,) * 2, np.uint8)
        cv2.fillPoly(inside, [np.clip(4 * border + 2, -1e8, 1e8).astype(np.int32)], (255,))
        shares = cv2.resize(inside, alpha.shape, interpolation=cv2.INTER_AREA) / 255
        return float((alpha * shares).sum() / max(1, int(alpha.sum())))

    def _area(self, bounds: Bounds) -> Area:
        left, top, right, bottom = bounds
        rows, columns = _span(*self._rows, top, bottom), _span(*self._columns, left, right)
        if self._is_distorted and rows.start < rows.stop and columns.start < columns.stop:
            x = self._some_rows[rows.start // _STRIDE : rows.stop // _STRIDE + 2]
            columns = _span(x.min(axis=0), x.max(axis=0), left, right)
            if columns.start < columns.stop:
                y = self._some_columns[columns.start // _STRIDE : columns.stop // _STRIDE + 2]
                rows = _span(y.min(axis=0), y.max(axis=0), top, bottom)
        return rows, columns

    def _bent(self, area: Area, bounds: Bounds, paint: Paint, samples: int) -> Layer | None:
        x, y = self._x[area], self._y[area]
        margin = 2 / self.camera.focal_length
        (left, right), (top, bottom) = cv2.minMaxLoc(x)[:2], cv2.minMaxLoc(y)[:2]
        left, top = max(left, bounds[0]) - margin, max(top, bounds[1]) - margin
        right, bottom = min(right, bounds[2]) + margin, min(bottom, bounds[3]) + margin
        if left >= right or top >= bottom:
            return None
        # A wide lens packs more rays into a pixel, and the window need not be much finer than it.
        finest = 2 if samples > 1 else 1
        width, height = (
            min(LONGEST_WINDOW // samples, round(finest * pixels) + 4, math.ceil(extent * focal))
            for pixels, extent, focal in zip(
                x.shape[::-1], (right - left, bottom - top), focal_lengths(self.camera), strict=True
            )
        )
        window = Window((left, top, right, bottom), samples * width, samples * height, samples)
        rgba, depth = paint(window)
        (fx, _, cx), (_, fy, cy), _ = window.matrix.tolist()
        columns, rows = x * fx + cx, y * fy + cy
        if samples > 1:
            rgba = cv2.blur(rgba, (2, 2), borderType=cv2.BORDER_CONSTANT)  # shifts by half a pixel
            columns, rows = columns + 0.5, rows + 0.5
        return Layer(
            area,
            cv2.remap(rgba, columns, rows, cv2.INTER_LINEAR),
            cv2.remap(depth, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE),
        )

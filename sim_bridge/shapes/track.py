"""The lane markings of a Carolo-style track: a loop, a crossroads, a zebra and parking bays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

FLOOR = (4400.0, 3400.0)
LANE = 300.0
# The loop's centre line is a rounded rectangle.
_LEFT, _RIGHT, _BOTTOM, _TOP, _RADIUS = 500.0, 3900.0, 700.0, 2900.0, 600.0
_CROSSROADS = np.array([2200.0, 1800.0])
_PAINT = 18.0
_STEP = 50.0

Quads = NDArray[np.float64]


def _line(start: ArrayLike, end: ArrayLike) -> NDArray[np.float64]:
    first, last = np.asarray(start, float), np.asarray(end, float)
    return np.linspace(first, last, 1 + max(1, round(float(np.linalg.norm(last - first)) / _STEP)))


def _painted(path: NDArray[np.float64], width: float = _PAINT, dashed: bool = False) -> Quads:
    along = np.gradient(path, axis=0)
    left = along[:, ::-1] * (-1, 1) / np.linalg.norm(along, axis=1, keepdims=True) * width / 2
    right_edge, left_edge = path - left, path + left
    quads = np.stack([right_edge[:-1], right_edge[1:], left_edge[1:], left_edge[:-1]], 1)
    return quads[np.arange(len(quads)) % 4 < 2] if dashed else quads


def _loop(outwards: float) -> NDArray[np.float64]:
    left, right, bottom, top = _LEFT + _RADIUS, _RIGHT - _RADIUS, _BOTTOM + _RADIUS, _TOP - _RADIUS
    bends = []
    for quarter, centre in enumerate([(right, top), (left, top), (left, bottom), (right, bottom)]):
        angles = np.pi / 2 * (quarter + np.linspace(0, 1, 20))
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        bends.append(centre + (_RADIUS + outwards) * directions)
    pieces = [
        np.vstack([_line(bends[n - 1][-1], bends[n][0])[:-1], bends[n][:-1]]) for n in range(4)
    ]
    return np.vstack([*pieces, pieces[0][:1]])


def carolo_markings() -> Quads:
    """Anticlockwise quadrilaterals of white paint, shaped (n, 4, 2)."""
    inner = _painted(_loop(-LANE))
    side_road = (np.abs(inner.mean(axis=1) - _CROSSROADS) < LANE).any(axis=1)
    quads = [_painted(_loop(LANE)), _painted(_loop(0), dashed=True), inner[~side_road]]
    reach = np.array([_RIGHT, _TOP]) - _CROSSROADS - LANE
    for out in np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]):
        side = out[::-1] * (-1, 1) * LANE
        near, far = _CROSSROADS + out * LANE, _CROSSROADS + out * reach
        quads += [
            _painted(_line(near + n * side, far + n * side), dashed=n == 0) for n in (-1, 0, 1)
        ]
        quads.append(_painted(_line(near, near + side), 36))
    quads += [_painted(_line((1350, y), (1600, y)), 36) for y in np.arange(-245, 250, 70) + _TOP]
    quads += [_painted(_line((x, 400), (x, 130))) for x in range(2500, 3301, 200)]
    quads.append(_painted(_line((2500, 130), (3300, 130))))
    return np.concatenate(quads)

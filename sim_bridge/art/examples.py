"""People, cars and a stop sign, drawn here so that an example needs no files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sim_bridge.art.canvas import Canvas, arc
from sim_bridge.art.clutter import cloud
from sim_bridge.art.signs import draw_sign
from sim_bridge.shapes.mesh import Mesh, cylinder
from sim_bridge.shapes.props import sign_meshes

_LOOKS, _SIDE = 12, 320
_SKINS = np.array([(226, 180, 150), (196, 142, 108), (150, 100, 70), (100, 66, 48)])
_HAIRS = np.array([(30, 24, 22), (72, 48, 30), (150, 115, 65), (130, 128, 125)])
_TOPS = np.array([(170, 45, 45), (45, 70, 130), (215, 212, 205), (45, 45, 50), (200, 160, 60)])
_TROUSERS = np.array([(48, 62, 96), (38, 38, 42), (130, 115, 90), (78, 98, 130)])
_PAINTS = np.array([(185, 188, 192), (160, 30, 32), (35, 60, 125), (228, 228, 225), (58, 60, 66)])
_GLASS, _RUBBER, _STEEL = (38, 50, 60), (22, 22, 24), (150, 153, 158)


class _Figure:
    """Parts on a unit square, each shaded as if it were rounded and lit from above."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rgb, self._alpha = np.zeros((_SIDE, _SIDE, 3)), np.zeros((_SIDE, _SIDE, 1))
        self._creases = cloud(rng, _SIDE, _SIDE, 40)

    def part(self, outline: ArrayLike, color: Any, bulge: float = 0, creases: float = 0) -> None:
        """`bulge` is how far in from its edge the part goes on curving."""
        canvas = Canvas((0, 0, 0), _SIDE)
        canvas.fill(outline, (255, 255, 255))
        left, top, width, height = cv2.boundingRect(canvas.image[..., 0].copy())
        area = np.s_[max(0, top - 1) : top + height + 1, max(0, left - 1) : left + width + 1]
        cover = canvas.image[area][..., :1] / 255
        shade = 1 + creases * self._creases[area]
        if bulge:
            relief = cv2.GaussianBlur(cover, (0, 0), bulge * _SIDE, borderType=cv2.BORDER_CONSTANT)
            down, across = np.gradient(relief * bulge * _SIDE)
            shade = shade * (0.45 + 0.6 * relief + 0.8 * down + 0.4 * across)
        self._rgb[area] += cover * (shade[..., None] * color - self._rgb[area])
        self._alpha[area] += cover * (1 - self._alpha[area])

    def rgba(self) -> NDArray[Any]:
        straight = np.dstack([self._rgb / np.maximum(self._alpha, 1e-3), 255 * self._alpha])
        return np.asarray(np.clip(straight, 0, 255), np.uint8)


def _rounded(points: ArrayLike, cut: float = 0.25) -> NDArray[np.float64]:
    outline = np.asarray(points, float)
    for share in (cut, 0.25, 0.25):
        step = np.roll(outline, -1, axis=0) - outline
        outline = np.stack([outline + share * step, outline + (1 - share) * step], 1).reshape(-1, 2)
    return outline


def _mirrored(half: Sequence[tuple[float, float]]) -> NDArray[np.float64]:
    """From the right half, measured from the middle."""
    return np.asarray(np.add([*half, *((-x, y) for x, y in reversed(half))], (0.5, 0)))


def _limb(joints: Sequence[tuple[float, float]], radii: Sequence[float]) -> NDArray[np.float64]:
    across = np.outer(radii, (1, 0))
    return _rounded(np.vstack([joints + across, (joints - across)[::-1]]), 0.12)


def _box(x1: float, y1: float, x2: float, y2: float, cut: float = 0.12) -> NDArray[np.float64]:
    return _rounded([(x1, y1), (x2, y1), (x2, y2), (x1, y2)], cut)


def _person(rng: np.random.Generator) -> NDArray[Any]:
    skin, hair, top, trousers = (rng.choice(one) for one in (_SKINS, _HAIRS, _TOPS, _TROUSERS))
    figure, has_sleeves = _Figure(rng), rng.random() < 0.6
    for side, ankle in zip((-1, 1), rng.permutation([0.95, rng.uniform(0.9, 0.95)]), strict=True):
        foot = 0.5 + side * rng.uniform(0.03, 0.09)
        hip = 0.5 + side * 0.045
        figure.part(arc(foot + side * 0.01, ankle + 0.02, 0.036, 0.022), (45, 40, 38), 0.008)
        joints = [(hip, 0.48), ((hip + foot) / 2 + side * 0.006, 0.72), (foot, ankle)]
        figure.part(_limb(joints, (0.052, 0.037, 0.027)), trousers, 0.016, 0.08)
    figure.part(_box(0.476, 0.1, 0.524, 0.2), skin * 0.8, 0.008)
    for side in (-1, 1):
        elbow = (0.5 + side * rng.uniform(0.125, 0.145), 0.34)
        wrist = (0.5 + side * rng.uniform(0.11, 0.16), rng.uniform(0.46, 0.5))
        arm = [(0.5 + side * 0.095, 0.18), elbow, wrist]
        figure.part(arc(wrist[0], wrist[1] + 0.022, 0.018, 0.036), skin, 0.007)
        figure.part(_limb(arm, (0.028, 0.024, 0.016)), skin, 0.009)
        reach = 3 if has_sleeves else 2
        figure.part(_limb(arm[:reach], (0.034, 0.03, 0.022)[:reach]), top, 0.011, 0.08)
    torso = [(0, 0.185), (0.028, 0.15), (0.118, 0.185), (0.09, 0.37), (0.102, 0.53)]
    figure.part(_rounded(_mirrored(torso), 0.12), top, 0.022, 0.07)
    figure.part(arc(0.5, 0.066, 0.052, 0.056), hair, 0.012, 0.15)
    figure.part(arc(0.5, 0.09, 0.042, 0.052), skin, 0.012)
    figure.part(arc(0.495, 0.04, 0.042, 0.02), hair, 0, 0.15)
    for side in (-1, 1):
        figure.part(arc(0.5 + side * 0.018, 0.082, 0.008, 0.004), skin * 0.35)
    figure.part(arc(0.5, 0.103, 0.007, 0.003), skin * 0.7)
    figure.part(arc(0.5, 0.119, 0.013, 0.003), skin * (0.7, 0.5, 0.5))
    return figure.rgba()


def _car_from_behind(figure: _Figure, paint: NDArray[Any], roof: float) -> None:
    figure.part(_box(0.15, 0.7, 0.85, 0.84), _RUBBER)
    for side in (-1, 1):
        figure.part(_box(0.5 + side * 0.29, 0.65, 0.5 + side * 0.42, 0.9), _RUBBER, 0.01)
        figure.part(arc(0.5 + side * 0.445, 0.41, 0.045, 0.026), paint * 0.8, 0.008)
    half = [(0.15, roof - 0.01), (0.3, roof), (0.39, 0.42), (0.44, 0.5), (0.44, 0.79), (0.3, 0.8)]
    figure.part(_rounded(_mirrored(half)), paint, 0.035, 0.02)
    window = _rounded(_mirrored([(0.265, roof + 0.05), (0.335, 0.41)]), 0.1)
    figure.part(window, _GLASS, 0.01, 0.1)
    figure.part(_box(0.08, 0.635, 0.92, 0.648), paint * 0.5)
    figure.part(_box(0.12, 0.735, 0.88, 0.8), (34, 34, 36), 0.008)
    figure.part(_box(0.44, roof + 0.025, 0.56, roof + 0.04), (150, 25, 25))
    for side in (-1, 1):
        figure.part(_box(0.5 + side * 0.23, 0.475, 0.5 + side * 0.425, 0.55), (190, 25, 28), 0.01)
        figure.part(_box(0.5 + side * 0.25, 0.515, 0.5 + side * 0.33, 0.535), (220, 200, 190))
    figure.part(arc(0.5, 0.48, 0.02, 0.016), (200, 200, 205), 0.005)
    figure.part(_box(0.385, 0.54, 0.615, 0.6, 0.04), (225, 225, 220))
    for left in np.linspace(0.405, 0.575, 7):
        figure.part(_box(left, 0.553, left + 0.016, 0.587), (50, 50, 55))


def _car_from_the_side(figure: _Figure, paint: NDArray[Any], tail: float) -> None:
    body = [(0.02, 0.62), (0.02, 0.48), (tail, 0.455), (tail + 0.12, 0.345), (0.58, 0.34)]
    body += [(0.73, 0.45), (0.95, 0.485), (0.985, 0.54), (0.98, 0.625)]
    figure.part(_rounded(body, 0.15), paint, 0.02, 0.02)
    glass = [(tail + 0.06, 0.45), (tail + 0.14, 0.368), (0.565, 0.363), (0.69, 0.458)]
    figure.part(_rounded(glass, 0.08), _GLASS, 0.005, 0.1)
    for x in (0.28, 0.46, 0.69):
        figure.part(_box(x, 0.365 if x == 0.46 else 0.46, x + 0.004, 0.6), paint * 0.5)
    for x in (0.3, 0.49):
        figure.part(_box(x, 0.482, x + 0.04, 0.492), paint * 0.5)
    figure.part(_box(0.1, 0.6, 0.9, 0.628), (34, 34, 36))
    figure.part(_box(0.025, 0.48, 0.085, 0.512), (180, 25, 28), 0.004)
    figure.part(_box(0.89, 0.495, 0.965, 0.52), (230, 230, 220), 0.004)
    for x in (0.2, 0.8):
        figure.part(arc(x, 0.605, 0.088, 0.088, 165, 375), (12, 12, 12))
        figure.part(arc(x, 0.61, 0.075, 0.075), (36, 36, 38), 0.008)
        figure.part(arc(x, 0.61, 0.048, 0.048), (185, 187, 192), 0.006)
        for start in range(0, 360, 72):
            gap = [*arc(x, 0.61, 0.041, 0.041, start, start + 40), (x, 0.61)]
            figure.part(gap, (40, 40, 42))


def _car(rng: np.random.Generator) -> NDArray[Any]:
    figure, paint = _Figure(rng), rng.choice(_PAINTS)
    if rng.random() < 0.6:
        _car_from_behind(figure, paint, rng.uniform(0.17, 0.22))
    else:
        _car_from_the_side(figure, paint, rng.uniform(0.04, 0.16))
    return figure.rgba()


@cache
def example_cutouts(name: str) -> list[NDArray[Any]]:
    """RGBA pictures of a `person` or a `car`."""
    draw = {"person": _person, "car": _car}[name]
    return [draw(np.random.default_rng([look, 5])) for look in range(_LOOKS)]


def example_sign() -> list[Mesh]:
    """A plate of 750 mm, with its top 2.6 m up."""
    face, back, *_ = sign_meshes(draw_sign("stop", np.random.default_rng(0)), 750, 1850)
    pole = cylinder(30, 0, 2400, _STEEL).moved((-45, 0, 0))
    return [face, back.moved((-10, 0, 0)), replace(pole, boxed=False)]

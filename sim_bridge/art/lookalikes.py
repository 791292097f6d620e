"""Plates that share a sign's colours or shape without being one of the six."""

import numpy as np

from sim_bridge.art.canvas import Canvas, Color, Face, Points, arc, shrunk, write
from sim_bridge.art.signs import OCTAGON, SQUARE, TRIANGLE_DOWN, Ink, blue_plate

_DISC = arc(0.5, 0.5, 0.5, 0.5)[:-1]
_TRIANGLE_UP = 1 - TRIANGLE_DOWN
_DIAMOND = np.array([(0.5, 0), (1, 0.5), (0.5, 1), (0, 0.5)])
_OUTLINES = (SQUARE, _DISC, OCTAGON, _TRIANGLE_UP, TRIANGLE_DOWN, _DIAMOND)


def _symbol(canvas: Canvas, ink: Ink, color: Color, scale: float = 1) -> None:
    rng = ink.rng
    choice = rng.integers(5)
    if choice == 0:
        letter = str(rng.choice(list("HTEALXMCZN7")))
        write(canvas, letter, (0.5, 0.5), (0.45 * scale, 0.62 * scale), color, 0.09 * scale)
    elif choice == 1:
        right = np.array([(0.24, -0.05), (0.08, -0.05), (0.08, 0.34)])
        arrow = np.vstack([(0, -0.36), right, right[::-1] * (-1, 1)])
        canvas.fill(0.5 + scale * rng.choice([-1, 1]) * arrow[:, :: rng.choice([-1, 1])], color)
    elif choice == 2:
        canvas.fill(0.5 + (SQUARE - 0.5) * (0.7 * scale, ink.near(0.16, 0.3) * scale), color)
    elif choice == 3:
        scribble = rng.uniform(-0.3, 0.3, (rng.integers(2, 7), 2))
        canvas.stroke(0.5 + scale * scribble, color, 0.07 * scale)


def _bordered(ink: Ink, outline: Points, border: Color, inside: Color) -> Canvas:
    canvas = Canvas(border)
    canvas.fill(shrunk(outline, ink.rng.uniform(0.66, 0.82)), inside)
    return canvas


def draw_lookalike(rng: np.random.Generator) -> Face:
    ink = Ink(rng)
    choice = rng.integers(7)
    outline = _OUTLINES[rng.integers(len(_OUTLINES))]
    if choice == 0:
        outline, canvas = (SQUARE, SQUARE, _DISC)[rng.integers(3)], blue_plate(ink)
        _symbol(canvas, ink, ink.white)
    elif choice == 1:
        outline, canvas = (SQUARE, _DISC, _DISC, _DIAMOND)[rng.integers(4)], Canvas(ink.red)
        _symbol(canvas, ink, ink.white)
    elif choice == 2:
        outline = (_TRIANGLE_UP, _DISC, _DIAMOND, SQUARE)[rng.integers(4)]
        canvas = _bordered(ink, outline, ink.red, ink.white)
        _symbol(canvas, ink, ink.black, 0.5)
    elif choice == 3:
        outline, canvas = SQUARE, Canvas(ink.white)
        canvas.stroke(shrunk(SQUARE, 0.95), ink.black, 0.02, closed=True)
        for row in np.linspace(0, 1, rng.integers(4, 7))[1:-1]:
            word = "".join(rng.choice(list("HTEALXMCS7"), rng.integers(3, 7)))
            color = (ink.black, ink.grey, ink.red)[rng.integers(3)]
            write(canvas, word, (0.5, row), (ink.near(0.7, 0.2), 0.14), color, 0.022)
    elif choice == 4:
        # The back of a sign, with its pole.
        canvas = Canvas((rng.uniform(130, 245),) * 3)
        canvas.stroke([(0.5, rng.uniform(0.2, 0.6)), (0.5, 1)], (190, 160, 110), 0.09)
    else:
        color = ((235, 195, 30), (30, 135, 70), (25, 25, 25), (60, 170, 190))[rng.integers(4)]
        border, inside = (ink.white, color) if choice == 5 else (color, ink.white)
        canvas = _bordered(ink, outline, border, inside)
        _symbol(canvas, ink, border, 0.6)
    return Face(canvas.image, outline)

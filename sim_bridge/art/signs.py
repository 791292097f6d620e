"""The six signs of the Carolo track. A seed varies ink and proportions, as printers do."""

from collections.abc import Callable

import numpy as np

from sim_bridge.art.canvas import Canvas, Color, Face, arc, shrunk, write

SQUARE = np.array([(0.0, 0), (1, 0), (1, 1), (0, 1)])
_CUT = 1 / (2 + 2**0.5)
_OCTAGON_X = (_CUT, 1 - _CUT, 1, 1, 1 - _CUT, _CUT, 0, 0)
OCTAGON = np.column_stack([_OCTAGON_X, np.roll(_OCTAGON_X, 2)])  # y lags a quarter turn behind x
TRIANGLE_DOWN = np.array([(0, 0.05), (1, 0.05), (0.5, 0.95)])


class Ink:
    """One print run's colours."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.white = self._between((228, 228, 222), (255, 255, 255))
        self.red = self._between((170, 15, 20), (230, 55, 70))
        self.blue = self._between((15, 45, 105), (55, 100, 185))
        self.black = (rng.uniform(5, 50),) * 3
        self.grey = (rng.uniform(105, 175),) * 3

    def near(self, value: float, spread: float = 0.06) -> float:
        return value * self.rng.uniform(1 - spread, 1 + spread)

    def _between(self, low: Color, high: Color) -> Color:
        return tuple(float(channel) for channel in self.rng.uniform(low, high))


def _stop(ink: Ink) -> Face:
    canvas = Canvas(ink.white)
    canvas.fill(shrunk(OCTAGON, ink.rng.uniform(0.91, 1)), ink.red)
    size = (ink.near(0.79), ink.near(0.36, 0.1))
    write(canvas, "STOP", (0.5, 0.5), size, ink.white, ink.near(0.046, 0.25))
    return Face(canvas.image, OCTAGON)


def _give_way(ink: Ink) -> Face:
    canvas = Canvas(ink.white)
    canvas.fill(shrunk(TRIANGLE_DOWN, ink.rng.uniform(0.93, 1.02)), ink.red)
    canvas.fill(shrunk(TRIANGLE_DOWN, ink.rng.uniform(0.56, 0.76)), ink.white)
    return Face(canvas.image, TRIANGLE_DOWN)


def blue_plate(ink: Ink) -> Canvas:
    canvas = Canvas(ink.white)
    canvas.fill(shrunk(SQUARE, ink.rng.uniform(0.93, 1)), ink.blue)
    return canvas


def _parking(ink: Ink) -> Face:
    canvas = blue_plate(ink)
    size = (ink.near(0.47, 0.12), ink.near(0.68, 0.1))
    write(canvas, "P", (ink.near(0.53), 0.5), size, ink.white, ink.near(0.095, 0.25))
    return Face(canvas.image, SQUARE)


def _pedestrian(ink: Ink) -> Face:
    canvas = blue_plate(ink)
    triangle = np.array([(0.5, 0.11), (0.92, 0.85), (0.08, 0.85)])
    canvas.fill(shrunk(triangle, ink.near(1)), ink.white)
    for x in np.linspace(-0.26, 0.26, 5):
        top, bottom = 0.5 + 0.8 * x, 0.5 + 1.1 * x
        columns = (top - 0.025, top + 0.025, bottom + 0.035, bottom - 0.035)
        canvas.fill(np.column_stack([columns, (0.71, 0.71, 0.81, 0.81)]), ink.black)
    walking = ink.rng.choice([-1, 1])
    weight = ink.near(0.04, 0.25)
    for limb, width in [
        ([(-0.01, 0.41), (0.0, 0.55)], 2 * weight),
        ([(0.0, 0.55), (-0.06, 0.63), (-0.09, 0.75)], weight),
        ([(0.0, 0.55), (0.05, 0.66), (0.11, 0.74)], weight),
        ([(-0.1, 0.54), (-0.01, 0.4), (0.07, 0.47), (0.09, 0.55)], 0.6 * weight),
    ]:
        canvas.stroke(np.array(limb) * (walking, 1) + (0.5, 0), ink.black, width)
    canvas.fill(arc(0.5 - 0.015 * walking, 0.32, 0.037, 0.04), ink.black)
    return Face(canvas.image, SQUARE)


def _zone(ink: Ink, ring: Color, letters: Color) -> Canvas:
    canvas = Canvas(ink.white)
    border = shrunk(SQUARE, ink.near(0.96, 0.02))
    canvas.stroke(border, ink.black, ink.near(0.018, 0.6), closed=True)
    radius, row = ink.near(0.305), ink.near(0.415, 0.04)
    canvas.stroke(arc(0.5, row, radius, radius), ring, ink.near(0.085, 0.2))
    write(canvas, "30", (0.5, row), (ink.near(0.37), ink.near(0.28)), letters, ink.near(0.04, 0.2))
    size = (ink.near(0.56), ink.near(0.135))
    write(canvas, "ZONE", (0.5, 0.865), size, letters, ink.near(0.022, 0.2))
    return canvas


def _zone_30(ink: Ink) -> Face:
    return Face(_zone(ink, ink.red, ink.black).image, SQUARE)


def _zone_30_end(ink: Ink) -> Face:
    canvas = _zone(ink, ink.grey, ink.grey)
    diagonal = np.array([(0.08, 0.92), (0.92, 0.08)])
    spacing, weight = ink.near(0.025, 0.2), ink.near(0.012, 0.35)
    canvas.stroke(shrunk(diagonal, 0.85), ink.white, 5.5 * spacing)
    for line in range(-2, 3):
        canvas.stroke(diagonal + line * spacing, ink.black, weight)
    return Face(canvas.image, SQUARE)


_PAINTERS: dict[str, Callable[[Ink], Face]] = {
    "stop": _stop,
    "give_way": _give_way,
    "pedestrian": _pedestrian,
    "zone_30": _zone_30,
    "zone_30_end": _zone_30_end,
    "parking": _parking,
}


def draw_sign(kind: str, rng: np.random.Generator) -> Face:
    return _PAINTERS[kind](Ink(rng))

"""Worlds: .wld files, with a wall to each line of numbers, and .maz files, drawn in characters."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.files.models import Placed, SceneFile, builtin_models
from sim_bridge.eyesim.files.text import Notes, Statement, number, read_lines, statements
from sim_bridge.scene import Layout, Pose, Wall
from sim_bridge.shapes.mesh import placed
from sim_bridge.shapes.room import reach

WALL_CENTRE = 50  # EyeSim centres every wall this far above the floor, whatever its height
MOST_WALLS = 10_000
_CELL = 360.0
_OBJECTS = {"o": "golf", "x": "crate"}
_STARTS = {"s": 90, "u": 90, "l": 180, "d": 270, "r": 0}
_WITH_WALL_BELOW = "_" + "".join([*_OBJECTS, *_STARTS]).upper()


def half_turned(texture: NDArray[Any]) -> NDArray[Any]:
    """EyeSim lays a floor's picture turned by 180° from a map that has +x right and +y up."""
    return texture[::-1, ::-1].copy()


def _walled(path: Path, walls: list[Wall]) -> Layout:
    """With a floor that reaches as far as the walls."""
    if len(walls) > MOST_WALLS:
        raise SimulatorError(f"{path}: more than the limit of {MOST_WALLS:,} walls.")
    return Layout(reach(Layout((1, 1), tuple(walls))), tuple(walls))


def _wall(statement: Statement, frame: Pose, notes: Notes) -> list[Wall]:
    values = statement.within_limit([v for v in map(number, statement.words) if v is not None])
    if len(values) < 4:
        notes.append(statement.note("neither a keyword nor a wall's four numbers: skipped."))
        return []
    if len(values) not in (4, 6, 9) or len(values) < len(statement.words):
        values = values if len(values) in (6, 9) else values[:4]
        used = " ".join(f"{value:g}" for value in values)
        notes.append(statement.note(f"read as the wall `{used}`, as EyeSim reads it."))
    ends = placed(np.array([(*values[:2], 0), (*values[2:4], 0)]), frame)[:, :2]
    if len(values) > 4:
        if min(values[4:6]) <= 0:
            raise statement.error("a wall's thickness and height must be above 0.")
        values[5] = WALL_CENTRE + values[5] / 2
    return [Wall(*ends.ravel().tolist(), *values[4:])]


def read_world(path: Path, notes: Notes) -> SceneFile:
    size: dict[str, float] = {}
    walls: list[Wall] = []
    frames, texture = [Pose(0, 0, 0)], None
    for statement in statements(path):
        keyword = statement.words[0].lower()
        if keyword in ("floor", "width", "height"):
            names = "width height" if keyword == "floor" else keyword
            size |= zip(names.split(), statement.numbers(names), strict=True)
            if min(size.values()) <= 0:
                raise statement.error("the floor's size must be above 0.")
        elif keyword == "floor_texture":
            texture = statement
        elif keyword == "push":
            x, y, clockwise = statement.numbers("x y phi")
            x, y, _ = placed(np.array([x, y, 0]), frames[-1]).tolist()
            frames.append(Pose(x, y, frames[-1].heading - clockwise))
        elif keyword == "pop":
            frames = frames[:-1] or frames
        elif keyword != "position":
            walls += _wall(statement, frames[-1], notes)
    if len(size) < 2 and not walls:
        raise SimulatorError(f"{path}: it has no floor and no walls. Add `floor WIDTH HEIGHT`.")
    if len(size) < 2:
        notes.append(f"{path}: it gives no floor, so one is laid under the walls.")
    width, height = _walled(path, walls).floor
    floor = (size.get("width", width), size.get("height", height))
    image = texture.texture(notes) if texture else None
    return SceneFile(Layout(floor, tuple(walls), None if image is None else half_turned(image)))


def _cell_size(others: list[Statement], notes: Notes) -> float:
    """From the lines that are not drawing."""
    size = _CELL
    for statement in others:
        if number(statement.words[0]) is None:
            notes.append(statement.note("starts with neither a space nor `|`: skipped."))
            continue
        (size,) = statement.numbers("size", 0)
        if size <= 0:
            raise statement.error("the size of a cell must be above 0.")
        if statement.line == 1:
            notes.append(statement.note("taken as the cell size. EyeSim may want it last."))
    return size


def read_maze(path: Path, notes: Notes) -> SceneFile:
    rows, others = [], []
    for line, text in enumerate("\n".join(read_lines(path)).rstrip().split("\n"), 1):
        if text.startswith((" ", "|")) and number(text) is None:
            rows.append(text)
        elif text.strip() and not text.startswith(("#", ";")):
            others.append(Statement(path, line, text.split()))
    cell, models = _cell_size(others, notes), builtin_models()
    walls, placed = [], []
    starts: dict[str, Pose] = {}
    for row, text in enumerate(rows):
        for column, mark in enumerate(text):
            x, y, letter = (column + 1) // 2 * cell, (len(rows) - 1 - row) * cell, mark.lower()
            if mark == "|":
                walls.append(Wall(x, y, x, y + cell))
            elif mark in _WITH_WALL_BELOW:
                walls.append(Wall(x - cell, y, x, y))
            if letter in _OBJECTS:
                placed.append(Placed(models[_OBJECTS[letter]], Pose(x - cell / 2, y + cell / 2, 0)))
            elif letter in _STARTS:
                starts.pop(letter, None)
                starts[letter] = Pose(x - cell / 2, y + cell / 2, _STARTS[letter])
    if not walls:
        raise SimulatorError(f"{path}: it has no walls. Draw them with `|` and `_`.")
    return SceneFile(_walled(path, list(dict.fromkeys(walls))), placed, starts)

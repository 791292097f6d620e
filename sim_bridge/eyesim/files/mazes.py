""".maz files: a maze drawn in characters, two columns to a cell."""

from pathlib import Path

from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.files.contents import Contents, Placed
from sim_bridge.eyesim.files.models import builtin_models
from sim_bridge.eyesim.files.text import Notes, Statement, number, read_lines
from sim_bridge.eyesim.files.worlds import walled
from sim_bridge.scene import Pose, Wall

_CELL = 360.0
_OBJECTS = {"o": "golf", "x": "crate"}
_STARTS = {"s": 90, "u": 90, "l": 180, "d": 270, "r": 0}
_WITH_WALL_BELOW = "_" + "".join([*_OBJECTS, *_STARTS]).upper()


def _cell_size(others: list[Statement], notes: Notes) -> float:
    """From the lines that are not drawing."""
    size = _CELL
    for statement in others:
        if number(statement.words[0]) is None:
            notes.append(statement.said("starts with neither a space nor `|`: skipped."))
            continue
        (size,) = statement.numbers("size", 0)
        if size <= 0:
            raise statement.error("the size of a cell must be above 0.")
        if statement.line == 1:
            notes.append(statement.said("taken as the cell size. EyeSim may want it last."))
    return size


def read_maze(path: Path, notes: Notes) -> Contents:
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
    return Contents(walled(path, list(dict.fromkeys(walls))), placed, starts)

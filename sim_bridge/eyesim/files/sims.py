""".sim files: a world, and the robots and objects placed in it."""

from pathlib import Path

from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.files.models import (
    Model,
    Placed,
    SceneFile,
    builtin_models,
    read_object,
    read_robot,
)
from sim_bridge.eyesim.files.text import Notes, Statement, number, statements
from sim_bridge.eyesim.files.worlds import read_maze, read_world
from sim_bridge.scene import Layout, Pose
from sim_bridge.shapes.room import enclosure

MOST_PLACED = 1000
_DEFAULT_SIDE = 2000
_WORLDS = {".wld": read_world, ".maz": read_maze}
_DECLARATIONS = {"obj": read_object, "object": read_object, "robi": read_robot, "robot": read_robot}


def _refuse_eyesim_6(statement: Statement) -> None:
    keyword = statement.words[0].lower()
    with_program = keyword == "robi" and any(w.lower().endswith(".dll") for w in statement.words)
    if keyword == "maze" or with_program or "%sim%" in "".join(statement.words):
        raise statement.error(
            "this is EyeSim 6 syntax, which EyeSim VR does not load either. Write `world FILE`, "
            "`robot FILE` and `NAME x y phi`, with plain paths."
        )


def _world(statement: Statement, notes: Notes) -> SceneFile:
    path = statement.file("world", notes)
    if path.suffix.lower() not in _WORLDS:
        raise statement.error(f"a world is a .wld or .maz file, not {path.name}.")
    return _WORLDS[path.suffix.lower()](path, notes)


def _pose(statement: Statement, model: Model, contents: SceneFile) -> Pose:
    letter, phi, *_ = (word.lower() for word in [*statement.words[1:], "", ""])
    if not (model.camera and len(letter) == 1 and letter.isalpha()):
        return Pose(*statement.numbers("x y phi"))
    starts = contents.starts
    # S means the maze's start, whichever letter marks it.
    start = starts.get(letter) or (letter == "s" and starts and [*starts.values()][-1])
    if not start:
        raise statement.error(f"the world has no start cell `{letter.upper()}`. Give `x y phi`.")
    return start._replace(heading=number(phi) or 0)


def _read_sim(path: Path, notes: Notes) -> SceneFile:
    box = tuple(enclosure(0, 0, _DEFAULT_SIDE, _DEFAULT_SIDE))
    default = contents = SceneFile(Layout((_DEFAULT_SIDE, _DEFAULT_SIDE), box))
    models = builtin_models()
    files = 0
    for statement in statements(path):
        _refuse_eyesim_6(statement)
        keyword = statement.words[0].lower()
        files += keyword == "world" or keyword in _DECLARATIONS
        if files > MOST_PLACED:
            raise statement.error(f"more than the limit of {MOST_PLACED:,} other files.")
        if keyword == "world":
            if contents.placed:
                notes.append(statement.note("`world` removes everything placed above it."))
            contents = _world(statement, notes)
        elif keyword in _DECLARATIONS:
            file = statement.file("file", notes)
            try:
                model = _DECLARATIONS[keyword](file, notes)
            except SimulatorError as error:
                raise statement.error(str(error)) from error
            models = {file.stem.lower(): model} | models | {model.name.lower(): model}
        elif keyword in models:
            model = models[keyword]
            contents.placed.append(Placed(model, _pose(statement, model, contents)))
        elif keyword not in ("marker", "settings"):
            skipped = f"`{statement.words[0]:.40}` is not declared above, so its lines are skipped."
            if not any(note.endswith(skipped) for note in notes[-20:]):
                notes.append(statement.note(skipped))
    if contents is default and not contents.placed:
        raise SimulatorError(f"{path}: it has no world, robot or object. Add `world FILE`.")
    return contents


SCENE_READERS = {".sim": _read_sim} | _WORLDS


def read_scene(path: Path, notes: Notes) -> SceneFile:
    """Takes a .sim, .wld or .maz file."""
    contents = SCENE_READERS[path.suffix.lower()](path, notes)
    if len(contents.placed) > MOST_PLACED:
        raise SimulatorError(f"{path}: more than the limit of {MOST_PLACED:,} objects.")
    return contents

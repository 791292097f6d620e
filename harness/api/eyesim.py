"""Reads EyeSim's files, writes scenarios as them, and checks an installation."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from harness.core.drawing import Mark, annotated, contact_sheet
from harness.core.errors import InputError
from harness.core.frames import files_of
from harness.core.images import encode_image
from harness.core.writer import Writer
from harness.runner.job import PathLike
from harness.sources.catalog import open_all
from harness.sources.scenarios.simulated import episodes_of
from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.check import Finding, check, check_scenes
from sim_bridge.eyesim.connection import DEFAULT_PORT
from sim_bridge.eyesim.export import SCENE_FILE, is_exported, write_scene
from sim_bridge.eyesim.files.models import Model, read_object, read_robot
from sim_bridge.eyesim.files.sims import SCENE_READERS, read_scene
from sim_bridge.eyesim.files.text import Notes
from sim_bridge.eyesim.files.wavefront import read_obj
from sim_bridge.eyesim.shared_scene import share_scenes
from sim_bridge.eyesim.simulator import EyeSim
from sim_bridge.scene import Camera, Scene
from sim_bridge.shapes.mesh import joined

OVERLAY_FILE = "overlay.png"
_MODEL_READERS: dict[str, Callable[[Path, Notes], Model]] = {
    ".esobj": read_object,
    ".robi": read_robot,
    ".obj": lambda path, notes: Model(path.stem, tuple(read_obj(path, 1000, notes))),
}


def is_eyesim_file(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in {*SCENE_READERS, *_MODEL_READERS}


def _scene_facts(path: Path, notes: Notes) -> dict[str, Any]:
    contents = read_scene(path, notes)
    models = [one.model for one in contents.placed]
    return {
        "walls": len(contents.layout.walls),
        "objects": len(models) - len(contents.robots),
        "robots": len(contents.robots),
        "floor_mm": [round(side) for side in contents.layout.floor],
        "start": contents.start and [round(value) for value in contents.start],
        "placed": dict(Counter(model.name for model in models)),
        "kinds": {model.name: model.kind for model in models},
    }


def _model_facts(path: Path, notes: Notes) -> dict[str, Any]:
    model = _MODEL_READERS[path.suffix.lower()](path, notes)
    corners, camera = joined(model.meshes).vertices, model.camera
    return {
        "walls": 0,
        "objects": int(camera is None),
        "robots": int(camera is not None),
        "kinds": {model.name: model.kind},
        "size_mm": [round(side) for side in corners.max(axis=0) - corners.min(axis=0)],
        "lens_mm": camera and {"forward": round(camera.forward, 1), "up": camera.up},
    }


def inspect_eyesim_file(path: Path) -> dict[str, Any]:
    notes: Notes = []
    try:
        facts = (_scene_facts if path.suffix.lower() in SCENE_READERS else _model_facts)(
            path, notes
        )
    except SimulatorError as error:
        raise InputError(str(error)) from error
    return {"kind": "EyeSim file", **facts, "notes": list(dict.fromkeys(notes))}


def _write(scenes: list[Scene], folder: Path, writer: Writer) -> Path:
    shared = share_scenes(scenes)
    writer.check(folder / SCENE_FILE, ours=True)
    if any(folder.glob("*")) and not is_exported(folder):
        raise InputError(f"{folder} holds other files. Give a new folder with --out.")
    return write_scene(shared, folder, partial(writer.write, ours=True))


def export_eyesim(*sources: PathLike, out: PathLike) -> Path:
    """Writes one EyeSim scene for every episode of the sources, and returns its .sim file."""
    opened = open_all(sources)
    scenes = [episode.scene for source in opened for episode in episodes_of(source)]
    if not scenes:
        raise InputError("only scenarios and suites can be exported to EyeSim. Name one.")
    return _write(scenes, Path(out), Writer("eyesim", files_of(opened)))


def check_eyesim(out: PathLike, *, port: int = DEFAULT_PORT, fov: float = 60) -> list[Finding]:
    """Writes the test scene in `out`, and once EyeSim has that loaded, an overlay picture."""
    camera, writer = Camera(640, 480, fov), Writer("eyesim")
    scene_file = _write(check_scenes(camera), Path(out), writer)
    try:
        with closing(EyeSim(port)) as simulator:
            findings, shots = check(simulator, camera)
    except SimulatorError as error:
        raise InputError(f"{error}\nThe scene to load for this check is {scene_file}.") from error
    tiles = [  # in yellow, which shows against the green screen
        annotated(
            observation.image, [Mark("missed", one.box) for one in observation.sightings], name
        )
        for name, observation, _ in shots
    ]
    overlay = encode_image(contact_sheet(tiles, 4), ".png")
    writer.write(Path(out, OVERLAY_FILE), overlay, ours=True)
    return findings

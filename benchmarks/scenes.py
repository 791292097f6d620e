"""Scenes of a user's own objects: `python -m benchmarks scenes`.

Times a 640×480 frame with five objects, as the processor time of one core while the camera drives.
With `../shared/real` it also times scanned meshes, and has YOLOv8n look for the scanned banana.
"""

import os

os.environ["LP_NUM_THREADS"] = "0"  # as in a worker

from pathlib import Path
from time import process_time

import cv2
import numpy as np

import harness
from benchmarks.measuring import Targets, workplace
from harness.sources.scenarios.scripts import script_from
from harness.sources.scenarios.simulated import builtin_simulator

REAL = Path(__file__).parents[2] / "shared" / "real"
BUDGET_MS, LEAST_FOUND = 25, 0.8
BANANA = {"mesh": "meshes/banana/textured_simple_reoriented.obj", "size": 190, "up": "z"}
MESHES = {
    "banana": BANANA,
    "truck": {"mesh": "meshes/CesiumMilkTruck.glb", "size": 250},
    "duck": {"mesh": "meshes/Duck.glb", "size": 140},
    "teapot": {"mesh": "meshes/teapot.stl", "size": 190},
}
DRAWN = {"person": {"drawn": "person", "height": 1700}, "car": {"drawn": "car", "height": 1500}}
VIEWS = {"from above": {"model": "pi-v2", "height": 200, "pitch": -22}, "an S4's camera": {}}
BENT = {"pitch": -10, "distortion": [-0.25, 0.08, 0.001, 0.001]}


def five(world, assets, kinds, unit, **camera):
    """Side by side, 5 to 9 units ahead of a camera that drives one unit."""
    places = [
        [1000 + ahead * unit, 1700 + left * unit, "0..360"]
        for ahead, left in zip((5, 7, 9, 7, 5), (-2, -1.4, 0, 1.4, 2), strict=True)
    ]
    drive = {"start": [1000, 1700, 0], "drive": [{"straight": unit}], "resolution": "640x480"}
    return {
        "world": world,
        "episodes": 4,
        "frames": 12,
        "assets": assets,
        "objects": [{"kind": kinds[n % len(kinds)], "at": at} for n, at in enumerate(places)],
        "camera": drive | {"height": unit} | camera,
    }


def milliseconds(content):
    """For a frame, and for loading an episode with its first frame. The first one warms up."""
    simulator, frames, loads = builtin_simulator(), [], []
    for episode in script_from(content, REAL / "scene.yaml").episodes():
        start = process_time()
        simulator.load(episode.scene)
        times = []
        for moment in map(episode.moment, range(episode.frames)):
            assert len(simulator.observe(moment.robot, moment.props).sightings) == 5
            times.append(process_time() - start)
            start = process_time()
        loads.append(times[0])
        frames += times[1:]
    return 1000 * np.median(frames), 1000 * np.median(loads[1:])


def banana_found(world, camera):
    content = {
        "world": world,
        "episodes": 60,
        "assets": {"banana": BANANA},
        "objects": [{"kind": "banana", "at": ["1300..1700", "1620..1780", "0..360"]}],
        "camera": {
            "start": [1000, 1700, 0],
        }
        | camera,
    }
    source = script_from(content, REAL / "banana.yaml").source()
    (model,) = (REAL / "models" / "yolov8n_coco_int8").glob("*.tflite")
    with workplace() as folder:
        result = harness.run(source, networks=[model], out=folder / "out", workers=1, latency=False)
        return result.summary.query("scenario == 'all'").sensitivity.iloc[0]


def main():
    cv2.setNumThreads(0)
    targets, signs = Targets(), ["stop", "parking", "eyebot_blue", "ball", "can"]
    scenes = {
        "cut-outs, outdoors": five("outdoor", DRAWN, [*DRAWN], 1500),
        "cut-outs, outdoors, pitch and distortion": five("outdoor", DRAWN, [*DRAWN], 1500, **BENT),
        "built-in kinds, on the track": five("carolo", {}, signs, 120),
    }
    if REAL.is_dir():
        scenes |= {
            "meshes, outdoors": five("outdoor", MESHES, [*MESHES], 120),
            "five bananas, outdoors": five("outdoor", MESHES, ["banana"], 120),
            "meshes, outdoors, pitch and distortion": five(
                "outdoor", MESHES, [*MESHES], 120, **BENT
            ),
            "meshes, on the track": five("carolo", MESHES, [*MESHES], 120),
            "meshes, on the track, pitch and distortion": five(
                "carolo", MESHES, [*MESHES], 120, **BENT
            ),
        }
    for name, content in scenes.items():
        frame, load = milliseconds(content)
        targets.under(name, frame, BUDGET_MS, "{:.1f} ms")
        targets.show("  an episode's first frame", f"{load:.0f} ms")
    for world in ("outdoor", "carolo") if REAL.is_dir() else ():
        for name, camera in VIEWS.items():
            found = banana_found(world, camera)
            targets.at_least(f"bananas found, {world}, {name}", found, LEAST_FOUND, "{:.0%}")
    targets.exit()


if __name__ == "__main__":
    main()

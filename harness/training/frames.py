"""Whole frames to train on: a user's photos, or random scenes that no benchmark contains."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial

import cv2
import numpy as np

from harness.core.class_names import class_key, known_as
from harness.core.errors import InputError
from harness.core.frames import Clip, Source
from harness.core.workers import streamed
from harness.training.examples import DOUBTFUL, ClassIndex, Example
from sim_bridge.builtin.simulator import BuiltinSimulator
from sim_bridge.protocol import Observation
from sim_bridge.scene import CLASSES, KINDS, SIGNS, Pose, Prop, Scene, World
from sim_bridge.shapes.mesh import placed
from sim_bridge.shapes.track import FLOOR

_MOST_BYTES = 8 * 10**9
_VIEWS_PER_SCENE = 16
_EDGE_ON, _FROM_BEHIND = 72, 84
_PLATES = (*SIGNS, "lookalike")


def _clip_examples(class_index: ClassIndex, size: tuple[int, int], clip: Clip) -> list[Example]:
    examples = []
    for frame in clip.frames():
        truth = class_index.truth(frame)
        truth = truth[(truth[:, 2:4] > truth[:, :2]).all(axis=1)]
        scale = np.tile(np.divide(size, frame.image.shape[1::-1]), 2)
        image = cv2.resize(frame.image, size)  # bilinear, as the detector will
        labels, visible = truth[:, 5].clip(0).astype(int), np.where(truth[:, 4], DOUBTFUL, 1)
        examples.append(Example(image, truth[:, :4] * scale, labels, visible))
    return examples


def photo_examples(
    sources: Sequence[Source], class_index: ClassIndex, size: tuple[int, int]
) -> list[Example]:
    clips = [clip for source in sources for clip in source.clips]
    most = _MOST_BYTES // (3 * size[0] * size[1])
    if sum(map(len, clips)) > most:
        raise InputError(
            f"--data: training holds its photos in memory, and takes at most {most:,} at this "
            "resolution."
        )
    work = partial(_clip_examples, class_index, size)
    examples = [example for part in streamed(work, clips) for example in part]
    if not any((example.visible == 1).any() for example in examples):
        raise InputError("--data: these frames have no labelled object to learn from.")
    return examples


def _ahead_of(robot: Pose, kind: str, rng: np.random.Generator) -> Pose:
    distance = np.exp(rng.uniform(np.log(290), np.log(1700 if kind in _PLATES else 2600)))
    bearing = rng.uniform(-0.7, 0.7)
    x, y, _ = placed(distance * np.array([np.cos(bearing), np.sin(bearing), 0]), robot)
    facing_lens = robot.heading + np.degrees(bearing) + 180
    turned = rng.normal(0, 35) if kind in _PLATES and rng.random() < 0.85 else rng.uniform(0, 360)
    return Pose(x, y, facing_lens + turned)


def _simulated_example(observation: Observation, labels: Mapping[str, int]) -> Example:
    wanted = [sighting for sighting in observation.sightings if sighting.kind in labels]
    turned = [sighting.view_angle if sighting.kind in SIGNS else 0 for sighting in wanted]
    legible = np.interp(turned, (_EDGE_ON - 12, _EDGE_ON, _FROM_BEHIND), (1, 0.45, 0.1))
    return Example(
        observation.image,
        np.array([sighting.box for sighting in wanted], np.float32).reshape(-1, 4),
        np.array([labels[sighting.kind] for sighting in wanted], int),
        np.array([sighting.visible_share for sighting in wanted]) * legible,
    )


def simulated_examples(classes: Sequence[str], rng: np.random.Generator) -> Iterator[Example]:
    """Never ends. `classes` that the simulator lacks just never appear."""
    keys = [class_key(name) for name in classes]
    labels = {kind: keys.index(key) for kind in CLASSES if (key := known_as(class_key(kind), keys))}
    others = [kind for kind in KINDS if kind not in labels] + ["lookalike"] * 4
    with closing(BuiltinSimulator()) as simulator:
        while True:
            kinds = list(rng.choice(list(labels), rng.integers(1, 6)))
            kinds += list(rng.choice(others, rng.integers(1, 6)))
            props = tuple(
                Prop(str(kind), Pose(0, 0, 0), None, rng.uniform(35, 110), int(rng.integers(2**40)))
                for kind in kinds
            )
            simulator.load(Scene(World(style=int(rng.integers(2**40))), props))
            for _ in range(_VIEWS_PER_SCENE):
                x, y = rng.uniform(300, np.subtract(FLOOR, 300))
                inwards = np.degrees(np.arctan2(FLOOR[1] / 2 - y, FLOOR[0] / 2 - x))
                robot = Pose(x, y, inwards + rng.normal(0, 60))
                poses = [_ahead_of(robot, prop.kind, rng) for prop in props]
                yield _simulated_example(simulator.observe(robot, poses), labels)

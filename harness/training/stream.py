"""The endless stream of training crops. A crop depends on its random generator alone."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

import numpy as np

from harness.training.augment import camera_faults, random_crop
from harness.training.backgrounds import distorted, draw_background
from harness.training.examples import Example
from harness.training.simulated import simulated_examples
from harness.training.sprites import Sprites
from harness.workers import worker_pool
from sim_bridge.scene import SIGNS

_CHUNK = 128


def _simulate(classes: Sequence[str], count: int, seed: Sequence[int]) -> list[Example]:
    return list(islice(simulated_examples(classes, np.random.default_rng(seed)), count))


def _draw_backgrounds(count: int, seed: Sequence[int]) -> list[Example]:
    rng = np.random.default_rng(seed)
    return [Example.empty(draw_background(rng)) for _ in range(count)]


def _in_workers(
    make: Callable[[int, Sequence[int]], list[Example]], count: int, seed: Sequence[int]
) -> list[Example]:
    # Not only for speed: Mesa and torch each bring an LLVM, and crash when they share a process.
    starts = range(0, count, _CHUNK)
    counts, seeds = (
        [min(_CHUNK, count - start) for start in starts],
        [[*seed, start] for start in starts],
    )
    return [example for chunk in worker_pool().map(make, counts, seeds) for example in chunk]


class CropStream:
    def __init__(self, classes: Sequence[str], frames: int, seed: int) -> None:
        rng = np.random.default_rng([seed, 0])
        self._has_signs = any(kind in SIGNS for kind in classes)
        # Signs can be pasted anywhere; solid objects come only from the simulator.
        self._simulated_share = 0.35 if self._has_signs else 0.88
        simulated = max(1, round(frames * self._simulated_share))
        self._simulated = _in_workers(partial(_simulate, classes), simulated, [seed, 1])
        self._backgrounds = _in_workers(_draw_backgrounds, max(1, frames - simulated), [seed, 2])
        self._sprites = Sprites(classes, rng)

    def crop(self, side: int, rng: np.random.Generator) -> Example:
        simulated = rng.random() < self._simulated_share
        pool = self._simulated if simulated else self._backgrounds
        mirror = not (simulated and self._has_signs)
        example = random_crop(pool[rng.integers(len(pool))], side, 1, mirror, rng)
        if self._has_signs:
            example = self._sprites.scatter(example, int(rng.integers(4 if simulated else 9)), rng)
        example = example.clipped()
        return Example(
            camera_faults(example.image, rng), example.boxes, example.labels, example.visible
        )

    def decoy(self, side: int, rng: np.random.Generator) -> Example:
        background = self._backgrounds[rng.integers(len(self._backgrounds))].image
        return Example.empty(camera_faults(distorted(background, side, rng), rng))

"""The endless stream of training crops. A crop depends on its random generator alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from harness.core.errors import InputError
from harness.core.workers import worker_pool
from harness.metrics.scoring import Scoring
from harness.sources.catalog import open_all
from harness.training.augment import camera_faults, distorted, draw_background, random_crop
from harness.training.examples import Example
from harness.training.frames import photo_examples, simulated_examples
from harness.training.recipe import CAMERA, FAMILIES, Recipe
from harness.training.sprites import Sprites
from sim_bridge.scene import SIGNS

_CHUNK = 128
_PHOTO_SHARE = 0.5  # where photos are mixed with a family
_BACKGROUNDS_FOR_PHOTOS = 512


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
    counts = [min(_CHUNK, count - start) for start in starts]
    seeds = [[*seed, start] for start in starts]
    return [example for chunk in worker_pool().map(make, counts, seeds) for example in chunk]


class CropStream:
    def __init__(self, recipe: Recipe) -> None:
        images = Path(recipe.images) if recipe.images else None
        sources = open_all([recipe.data], images) if recipe.data else []
        if not all(source.labelled for source in sources):
            raise InputError(f"--data {recipe.data}: has no labels to learn from.")
        family = FAMILIES[recipe.family] if recipe.family else ()
        photographed = [name for source in sources for name in source.classes]
        self.classes = tuple(Scoring().scored([*family, *photographed]).values())
        self._photos = photo_examples(sources, self.classes, recipe.size) if sources else []
        self._zoom = np.divide(recipe.size, CAMERA)
        self._has_signs = any(kind in SIGNS for kind in family)
        # Signs can be pasted anywhere; solid objects come only from the simulator.
        self._simulated_share = 0.35 if self._has_signs else 0.88
        simulated, backgrounds = 0, min(recipe.frames, _BACKGROUNDS_FOR_PHOTOS)
        if family:
            simulated = max(1, round(recipe.frames * self._simulated_share))
            backgrounds = max(1, recipe.frames - simulated)
        self._simulated = _in_workers(partial(_simulate, self.classes), simulated, [recipe.seed, 1])
        self._backgrounds = _in_workers(_draw_backgrounds, backgrounds, [recipe.seed, 2])
        rng = np.random.default_rng([recipe.seed, 0])
        self._sprites = Sprites(self.classes, rng) if self._has_signs else None

    def _drawn(self, side: int, rng: np.random.Generator, crowded: bool) -> Example:
        """Made at the camera's resolution, then scaled as the detector will scale its frames."""
        simulated = rng.random() < (0.6 if crowded else self._simulated_share)
        pool = self._simulated if simulated else self._backgrounds
        mirror = not (simulated and self._has_signs)
        whole = pool[rng.integers(len(pool))]
        example = random_crop(whole, math.ceil(side / self._zoom.min()), mirror, rng)
        if self._sprites and crowded:
            example = self._sprites.crowd(example, 14, rng)
        elif self._sprites:
            example = self._sprites.scatter(example, int(rng.integers(4 if simulated else 9)), rng)
        image = cv2.resize(example.image, None, fx=self._zoom[0], fy=self._zoom[1])[:side, :side]
        return replace(example, image=image, boxes=example.boxes * np.tile(self._zoom, 2))

    def crop(self, side: int, rng: np.random.Generator, crowded: bool = False) -> Example:
        """A `crowded` one has signs that hide each other."""
        if self._photos and not crowded and (not self._simulated or rng.random() < _PHOTO_SHARE):
            # Never mirrored: a user's classes may be arrows, or have writing on them.
            example = random_crop(self._photos[rng.integers(len(self._photos))], side, False, rng)
        else:
            example = self._drawn(side, rng, crowded)
        return replace(example.clipped(), image=camera_faults(example.image, rng))

    def decoy(self, side: int, rng: np.random.Generator) -> Example:
        background = self._backgrounds[rng.integers(len(self._backgrounds))].image
        return Example.empty(camera_faults(distorted(background, side, rng), rng))

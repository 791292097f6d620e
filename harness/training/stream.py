"""The endless stream of training crops. A crop depends on its random generator alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from harness.conditions.variants import by_condition
from harness.core.boxes import Array
from harness.core.digests import digest
from harness.core.workers import worker_pool
from harness.inference.anchors import grid_anchors
from harness.training.augment import (
    camera_faults,
    distorted,
    draw_background,
    random_crop,
    under_condition,
)
from harness.training.data import TrainingData
from harness.training.examples import Example, assign
from harness.training.frames import photo_examples, simulated_examples
from harness.training.recipe import CAMERA, FAMILIES, Recipe, plan_step
from harness.training.sprites import Sprites
from sim_bridge.scene import SIGNS

_CHUNK = 128
_CLEAN_SHARE = 0.5  # of the crops, where there are conditions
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


class Batch(NamedTuple):
    images: Array
    anchors: Array
    labels: Array  # for each image and anchor
    boxes: Array


class CropStream:
    def __init__(self, recipe: Recipe, data: TrainingData) -> None:
        self._recipe, self.classes = recipe, tuple(filter(None, data.class_index.classes))
        family = [kind for kind in FAMILIES.get(recipe.family or "", ()) if kind in self.classes]
        self._photos = (
            photo_examples(data.sources, data.class_index, recipe.size) if data.sources else []
        )
        self._conditions = by_condition(one for one in data.variants if one.condition)
        self.photos_key = digest(sorted(data.frame_keys))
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

    def _degraded(
        self, example: Example, size: tuple[int, int], rng: np.random.Generator
    ) -> Example:
        if not self._conditions or rng.random() < _CLEAN_SHARE:
            return example
        severities = self._conditions[rng.integers(len(self._conditions))]
        return under_condition(example, severities[rng.integers(len(severities))], size, rng)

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
        example = self._degraded(example, CAMERA, rng)
        image = cv2.resize(example.image, None, fx=self._zoom[0], fy=self._zoom[1])[:side, :side]
        return replace(example, image=image, boxes=example.boxes * np.tile(self._zoom, 2))

    def crop(self, side: int, rng: np.random.Generator, crowded: bool = False) -> Example:
        """A `crowded` one has signs that hide each other."""
        if self._photos and not crowded and (not self._simulated or rng.random() < _PHOTO_SHARE):
            photo = self._photos[rng.integers(len(self._photos))]
            # Never mirrored: a user's classes may be arrows, or have writing on them.
            example = random_crop(self._degraded(photo, self._recipe.size, rng), side, False, rng)
        else:
            example = self._drawn(side, rng, crowded)
        return replace(example.clipped(), image=camera_faults(example.image, rng))

    def decoy(self, side: int, rng: np.random.Generator) -> Example:
        background = self._backgrounds[rng.integers(len(self._backgrounds))].image
        return Example.empty(camera_faults(distorted(background, side, rng), rng))

    def __getitem__(self, step: int) -> Batch:
        recipe = self._recipe
        plan, rng = plan_step(step, recipe.steps), np.random.default_rng([recipe.seed, 3, step])
        crops = [self.crop(plan.side, rng) for _ in range(plan.crops)]
        crops += [self.decoy(plan.side, rng) for _ in range(plan.decoys)]
        crops += [self.crop(plan.side, rng, crowded=True) for _ in range(plan.crowded)]
        anchors = grid_anchors(recipe.levels, plan.side, plan.side)
        targets = [assign(crop, anchors) for crop in crops]
        return Batch(
            np.stack([crop.image for crop in crops]),
            anchors,
            np.stack([target.labels for target in targets]),
            np.stack([target.boxes for target in targets]),
        )

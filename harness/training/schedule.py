"""What each training step looks like.

Small crops learn fast. Large ones follow, where fewer cells touch the border, so that the network
behaves the same on a whole frame. Then comes hardening, a quarter as long again, which teaches the
network to keep quiet on pictures of other things. Signs get another quarter, in huddles.
"""

import math
from typing import NamedTuple

from harness.training.recipe import Recipe

_WARM_UP_STEPS = 150


class TrainingStep(NamedTuple):
    learning_rate: float
    side: int
    crops: int
    decoys: int = 0  # further crops, with nothing in them to find
    background_weight: float = 1.0
    crowded: int = 0  # further crops, of signs that hide each other


def total_steps(recipe: Recipe) -> int:
    return recipe.steps + recipe.steps // 4 * (2 if recipe.family == "signs" else 1)


def _cosine(peak: float, step: int, steps: int) -> float:
    return peak * min(1, (step + 1) / _WARM_UP_STEPS) * (1 + math.cos(math.pi * step / steps)) / 2


def plan_step(step: int, steps: int) -> TrainingStep:
    if step < steps:
        rate = _cosine(4e-3, step, steps)
        return TrainingStep(rate, 128, 24) if step < 0.8 * steps else TrainingStep(rate, 224, 8)
    huddles, done = divmod(step - steps, steps // 4)
    if huddles:
        return TrainingStep(_cosine(1.5e-3, done, steps // 4), 224, 3, 2, 3.0, crowded=4)
    return TrainingStep(_cosine(1e-3, done, steps // 4), 224, 6, 3, 3.0)

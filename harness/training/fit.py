"""The training loop. Every width takes each step on the same batch."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import cv2
import torch
from torch.utils.data import DataLoader

from harness.core.workers import all_cores
from harness.training.learner import Learner
from harness.training.recipe import Recipe, plan_step, total_steps
from harness.training.ssd import Ssd
from harness.training.stream import Batch, CropStream

_CHECKPOINT_STEPS = 250
_MOST_LOADERS = 8


def _batches(stream: CropStream, steps: range) -> Iterable[Batch]:
    """Only a GPU needs more than one core to feed it. Forked loaders share the frames' memory."""
    is_fed = torch.cuda.is_available() and sys.platform == "linux"
    return DataLoader(
        cast(Any, stream),
        batch_size=None,
        sampler=steps,
        num_workers=min(all_cores() - 1, _MOST_LOADERS) if is_fed else 0,
        multiprocessing_context="fork" if is_fed and all_cores() > 1 else None,
        collate_fn=lambda batch: batch,
        worker_init_fn=lambda _: cv2.setNumThreads(0),
    )


def fit(
    recipe: Recipe, stream: CropStream, checkpoints: Sequence[Path], on_step: Callable[[int], None]
) -> list[Ssd]:
    """A network for each width. From checkpoints, it ends with the weights of an unbroken run."""
    learners = [
        Learner(replace(recipe, width=width), stream, checkpoint)
        for width, checkpoint in zip(recipe.widths, checkpoints, strict=True)
    ]
    steps = range(min(learner.done for learner in learners), total_steps(recipe))
    for step, batch in zip(steps, _batches(stream, steps), strict=True):
        due = [learner for learner in learners if learner.done == step]
        for learner in due:
            learner.step(plan_step(step, recipe.steps), batch)
        if (step + 1) % _CHECKPOINT_STEPS == 0 or step == steps[-1]:
            for learner in due:
                learner.save()
        on_step(step + 1)
    return [learner.model.cpu().eval() for learner in learners]

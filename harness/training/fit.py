"""The training loop, with checkpoints."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np
import torch

from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.core.files import replacing
from harness.inference.anchors import grid_anchors
from harness.training.examples import assign
from harness.training.pretrained import read_checkpoint, start_from
from harness.training.recipe import FROM_SCRATCH, Recipe, plan_step, total_steps
from harness.training.ssd import Ssd, levels, ssd_loss
from harness.training.stream import CropStream

MEAN = STD = 127.5
_CHECKPOINT_STEPS = 250
_FINE_TUNING = 0.3  # of the learning rate, so that what the start knew survives


def _resume(checkpoint: Path, recipe: Recipe, model: Ssd, optimizer: torch.optim.Optimizer) -> int:
    if not checkpoint.exists():
        return 0
    saved = read_checkpoint(checkpoint)
    if saved["recipe"] != asdict(recipe):
        raise InputError(
            f"{checkpoint} belongs to another recipe, `{Recipe(**saved['recipe']).command}`. "
            "Repeat that recipe to resume it, or give another --out."
        )
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    return int(saved["step"])


def fit(
    recipe: Recipe,
    stream: CropStream,
    checkpoint: Path,
    on_step: Callable[[int, float], None],
) -> Ssd:
    """Goes on from `checkpoint` where there is one, to the weights that an unbroken run gives."""
    torch.manual_seed(recipe.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    # Without hardware for it, bfloat16 is many times slower than float32.
    bfloat16 = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    model = Ssd(recipe.architecture, recipe.width, len(stream.classes))
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if not checkpoint.exists():
        start_from(model, recipe.start, stream.classes)
    weights = [parameter for parameter in model.parameters() if parameter.ndim > 1]
    others = [parameter for parameter in model.parameters() if parameter.ndim == 1]
    optimizer = torch.optim.AdamW(
        [{"params": weights, "weight_decay": 0.05}, {"params": others, "weight_decay": 0}],
        fused=True,
    )
    anchors_for = cache(lambda side: grid_anchors(levels(recipe.size), side, side))
    last = total_steps(recipe)

    def stacked(arrays: list[Array]) -> torch.Tensor:
        return torch.from_numpy(np.stack(arrays)).to(device)

    for step in range(_resume(checkpoint, recipe, model, optimizer), last):
        plan, rng = plan_step(step, recipe.steps), np.random.default_rng([recipe.seed, 3, step])
        crops = [stream.crop(plan.side, rng) for _ in range(plan.crops)]
        crops += [stream.decoy(plan.side, rng) for _ in range(plan.decoys)]
        crops += [stream.crop(plan.side, rng, crowded=True) for _ in range(plan.crowded)]
        targets = [assign(crop, anchors_for(plan.side)) for crop in crops]
        images = stacked([crop.image for crop in crops])
        labels = stacked([target.labels for target in targets])
        boxes = stacked([target.boxes for target in targets])
        with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
            offsets, logits = model((images - MEAN) / STD)
        anchors = torch.from_numpy(anchors_for(plan.side)).to(device)
        loss = ssd_loss(
            offsets.float(), logits.float(), anchors, labels, boxes, plan.background_weight
        )
        for group in optimizer.param_groups:
            group["lr"] = plan.learning_rate * (1 if recipe.start in FROM_SCRATCH else _FINE_TUNING)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 10)
        optimizer.step()
        done = step + 1
        if done % _CHECKPOINT_STEPS == 0 or done == last:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            record = {"recipe": asdict(recipe), "step": done, "classes": stream.classes}
            with replacing(checkpoint) as scratch:
                torch.save(state | record, scratch)
        on_step(done, loss.item())
    trained: Ssd = model.cpu().eval()
    return trained

"""Trains the paper's detector, a Faster R-CNN, from a ResNet's ImageNet weights."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save

from harness.core.errors import InputError
from harness.core.files import replacing, write_bytes
from harness.networks.saved_rcnn import RECORD_KEY, RcnnRecord
from harness.torch_models.faster_rcnn import as_input, build_model
from harness.torch_models.resnet import resnet_weights
from harness.training.examples import Example

_BATCH = 2
_LEARNING_RATES = {"backbone.body.layer3": 5e-5, "backbone.body.layer4": 5e-5, "backbone.body": 0}
_HEAD_LEARNING_RATE = 1e-3
_WARM_UP_STEPS = 40
_CHECKPOINT_STEPS = 250


def _optimizer(model: torch.nn.Module) -> torch.optim.Optimizer:
    groups: dict[float, list[torch.nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        rates = (rate for start, rate in _LEARNING_RATES.items() if name.startswith(start))
        rate = next(rates, _HEAD_LEARNING_RATE)
        if parameter.requires_grad_(rate > 0).requires_grad:
            groups.setdefault(rate, []).append(parameter)
    return torch.optim.AdamW(
        [{"params": members, "peak": rate} for rate, members in groups.items()], fused=True
    )


def _sample(
    example: Example, mirrored: bool, device: str
) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
    image, boxes = example.image, example.boxes.astype(np.float32)
    if mirrored:
        image, boxes[:, [0, 2]] = image[:, ::-1], image.shape[1] - boxes[:, [2, 0]]
    target = {"boxes": boxes, "labels": example.labels.astype(np.int64) + 1}
    return as_input(image).to(device), {
        name: torch.from_numpy(values).to(device) for name, values in target.items()
    }


def train_rcnn(
    record: RcnnRecord,
    examples: Sequence[Example],
    path: Path,
    steps: int,
    seed: int,
    start: str | None,
    on_step: Callable[[int], None],
) -> None:
    """Goes on from the checkpoint beside `path`, where that belongs to the same record."""
    torch.manual_seed(seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = build_model(record.depth, len(record.classes), record.size).to(device)
    optimizer, first = _optimizer(model), 0
    checkpoint = path.with_name(f"checkpoint-{record.trained_on}.pt")
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True, map_location=device)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        first = saved["step"]
    else:
        model.backbone.body.load_state_dict(resnet_weights(record.depth, start))

    for step in range(first, steps):
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        chosen = rng.integers(len(examples), size=_BATCH)
        batch = [_sample(examples[place], rng.random() < 0.5, device) for place in chosen]
        loss = torch.stack([*model(*zip(*batch, strict=True)).values()]).sum()
        if not math.isfinite(loss.item()):
            raise InputError(f"training diverged at step {step}. Try another --seed or --start.")
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * min((step + 1) / _WARM_UP_STEPS, 1, 2 - 2 * step / steps)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5)
        optimizer.step()
        if (step + 1) % _CHECKPOINT_STEPS == 0:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            with replacing(checkpoint) as scratch:
                torch.save(state | {"step": step + 1}, scratch)
        on_step(step + 1)

    weights = {name: value.cpu().contiguous() for name, value in model.state_dict().items()}
    write_bytes(path, save(weights, {RECORD_KEY: record.model_dump_json()}))
    checkpoint.unlink(missing_ok=True)

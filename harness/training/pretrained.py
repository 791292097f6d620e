"""Starts a network from a checkpoint, or from one of timm's ImageNet MobileNets."""

import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from harness.core.errors import InputError
from harness.training.recipe import FROM_SCRATCH
from harness.training.ssd import Ssd

_TIMM = "timm/"
# timm's weights expect pixels divided by about this much more than ours are.
_IMAGENET_SPREAD = 0.226 / 0.5


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        saved = torch.load(path, weights_only=True, map_location="cpu")
        needed = ("model", "optimizer", "recipe", "step", "classes")
        return dict(saved) | {name: saved[name] for name in needed}
    except Exception as error:  # torch has no one type for a bad file
        raise InputError(f"{path}: not a checkpoint that `eyechart train` wrote.") from error


def _timm_layers(weights: dict[str, Tensor]) -> list[str]:
    """The names of its convolutions and norms, in the order that they run."""
    found = {match[0] for key in weights if (match := re.match(r"blocks\.\d+\.\d+\.", key))}
    layers = ["conv_stem", "bn1"]
    for block in sorted(found, key=lambda name: [int(number) for number in name.split(".")[1:3]]):
        expands = f"{block}conv_pwl.weight" in weights
        convolutions = ("conv_pw", "conv_dw", "conv_pwl") if expands else ("conv_dw", "conv_pw")
        for number, conv in enumerate(convolutions, 1):
            layers += [block + conv, f"{block}bn{number}"]
    return layers + (["conv_head", "bn2"] if "conv_head.weight" in weights else [])


def _load_timm(model: Ssd, name: str) -> None:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    try:
        file = name if Path(name).is_file() else hf_hub_download(name, "model.safetensors")
        weights = load_file(file)
    except Exception as error:  # nor have these two
        raise InputError(
            f"--start {name}: could not load it ({type(error).__name__}). "
            "Check the name and the network."
        ) from error
    ours = [
        layer for layer in model.backbone.modules() if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)
    ]
    try:
        weights["conv_stem.weight"] = weights["conv_stem.weight"] / _IMAGENET_SPREAD
        for layer, theirs in zip(ours, _timm_layers(weights), strict=True):
            layer.load_state_dict({key: weights[f"{theirs}.{key}"] for key in layer.state_dict()})
    except (KeyError, ValueError, RuntimeError) as error:
        raise InputError(
            f"--start {name}: another backbone than this recipe's. "
            "timm/mobilenetv2_100.ra_in1k, for one, needs --architecture ssdlite --width 1.0."
        ) from error


def _pass_through(model: Ssd) -> None:
    """Each depthwise filter starts near the identity.

    From wholly random filters, a network can fail ever to tell a green robot from a blue one.
    """
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.weight.data *= 0.5
            layer.weight.data[:, :, 1, 1] += 0.7


def start_from(model: Ssd, start: str, classes: tuple[str, ...]) -> None:
    if start == "identity":
        _pass_through(model)
    elif start.startswith(_TIMM) or start.endswith(".safetensors"):
        _load_timm(model, start)
    elif start not in FROM_SCRATCH:
        _load_checkpoint(model, start, classes)


def _load_checkpoint(model: Ssd, start: str, classes: tuple[str, ...]) -> None:
    saved, own = read_checkpoint(Path(start)), model.state_dict()
    # Other classes need heads of their own; all else carries over.
    carried = [
        key for key in own if saved["classes"] == classes or not key.startswith("class_heads")
    ]
    if any(
        key not in saved["model"] or saved["model"][key].shape != own[key].shape for key in carried
    ):
        recipe = saved["recipe"]
        raise InputError(
            f"--start {start}: it needs --architecture {recipe['architecture']} --width "
            f"{recipe['width']}."
        )
    model.load_state_dict(own | {key: saved["model"][key] for key in carried})

"""ResNets from timm: a detector's start, and the study's external features."""

from functools import cache
from pathlib import Path

import cv2
import timm
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from harness.core.boxes import Array
from harness.core.errors import InputError

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_SIDE = 224
_PLACES_PREFIX = "module."


def fastest_precision(device: str = "cpu") -> torch.autocast:
    """bfloat16 where there is hardware for it. Elsewhere it is many times slower than float32."""
    native = device == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device, torch.bfloat16, enabled=native)


def _read_file(path: Path) -> dict[str, Tensor]:
    if path.suffix.lower() == ".safetensors":
        return load_file(path)
    # weights_only reads tensors and plain containers, and runs nothing that the file names.
    saved = torch.load(path, map_location="cpu", weights_only=True, encoding="latin1")
    return {
        key.removeprefix(_PLACES_PREFIX): value
        for key, value in saved.get("state_dict", saved).items()
    }


def _read(name: str) -> dict[str, Tensor]:
    try:
        if name.startswith("timm/") and not Path(name).exists():
            return timm.create_model(f"hf_hub:{name}", pretrained=True).state_dict()
        return _read_file(Path(name).expanduser())
    except Exception as error:  # torch, safetensors and the hub have no one type for this
        raise InputError(
            f"{name}: could not load these weights ({type(error).__name__}). Give a .safetensors "
            "file, a PyTorch file that holds only tensors, or timm/NAME with the hub in reach."
        ) from error


def depth_of(weights: str) -> int:
    return 50 if "layer1.0.conv3.weight" in _read(weights) else 18


def resnet_weights(depth: int, weights: str | None = None) -> dict[str, Tensor]:
    """Without the classifier. `weights` is a file or timm/NAME; by default, timm's for ImageNet."""
    name = weights or f"timm/resnet{depth}.a1_in1k"
    found = _read(name)
    wanted = timm.create_model(f"resnet{depth}", num_classes=0).state_dict()
    needed = [key for key in wanted if not key.endswith("num_batches_tracked")]
    if any(key not in found or found[key].shape != wanted[key].shape for key in needed):
        raise InputError(f"{name}: not the weights of a ResNet-{depth}.")
    return {key: found[key] for key in needed}


@cache
def _pooling_resnet(depth: int, weights: str | None) -> nn.Module:
    model = timm.create_model(f"resnet{depth}", num_classes=0)
    model.load_state_dict(resnet_weights(depth, weights), strict=False)
    return model.eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def external_features(depth: int, weights: str | None, image: Array) -> Array:
    """The last convolutional layer, averaged."""
    small = cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    batch = (torch.from_numpy(small)[None] / 255 - torch.tensor(MEAN)) / torch.tensor(STD)
    with torch.inference_mode(), fastest_precision():
        return _pooling_resnet(depth, weights)(batch.permute(0, 3, 1, 2))[0].float().numpy()

"""torchvision's Faster R-CNN as a `Detector`, with its backbone's layers taken by hook."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from torchvision.models import resnet18, resnet50
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.ops import FrozenBatchNorm2d, MultiScaleRoIAlign

from harness.core.boxes import LOWEST_CONFIDENCE, MOST_DETECTIONS, Array, Detections, Tensor
from harness.core.drawing import fitted, fitting_scale
from harness.torch_models.resnet import MEAN, STD, fastest_precision

_STAGES = ("layer2", "layer3", "layer4")  # at strides 8, 16 and 32
_PYRAMID_CHANNELS, _HEAD_CHANNELS, _POOLED_SIDE = 64, 256, 7
_ANCHOR_SIDES = ((10, 20), (36, 64), (100, 150), (220, 330))  # the last level is pooled


class _FastBody(nn.ModuleDict):
    """Runs the ResNet, which is nearly all of the work, in the fastest precision."""

    def forward(self, layer: torch.Tensor) -> dict[str, torch.Tensor]:
        stages = {}
        with fastest_precision(layer.device.type):
            layer = layer.contiguous(memory_format=torch.channels_last)
            for name, module in self.items():
                layer = module(layer)
                if name in _STAGES:
                    stages[name] = layer.float()
        return stages


class _FrozenNorm(FrozenBatchNorm2d):
    """torchvision's turns bfloat16 back into float32, in several passes."""

    def forward(self, layer: torch.Tensor) -> torch.Tensor:
        return nn.functional.batch_norm(
            layer, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps
        )


def build_model(depth: int, classes: int, size: tuple[int, int]) -> FasterRCNN:
    """With a narrower pyramid and head than torchvision's own, so that a processor can train it."""
    resnet = {18: resnet18, 50: resnet50}[depth](norm_layer=_FrozenNorm)
    channels = [resnet.inplanes // 4, resnet.inplanes // 2, resnet.inplanes]
    backbone = BackboneWithFPN(
        resnet, {name: name for name in _STAGES}, channels, _PYRAMID_CHANNELS
    )
    backbone.body = _FastBody(dict(backbone.body.items())).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return FasterRCNN(
        backbone,
        min_size=min(size),
        max_size=max(size),
        image_mean=MEAN,
        image_std=STD,
        rpn_anchor_generator=AnchorGenerator(_ANCHOR_SIDES, [(0.5, 1, 2)] * len(_ANCHOR_SIDES)),
        rpn_pre_nms_top_n_train=200,
        rpn_post_nms_top_n_train=200,
        rpn_pre_nms_top_n_test=100,
        rpn_post_nms_top_n_test=50,
        box_roi_pool=MultiScaleRoIAlign(list(_STAGES), _POOLED_SIDE, 1),
        box_head=TwoMLPHead(_PYRAMID_CHANNELS * _POOLED_SIDE**2, _HEAD_CHANNELS),
        box_predictor=FastRCNNPredictor(_HEAD_CHANNELS, classes + 1),
        box_batch_size_per_image=64,
        box_score_thresh=LOWEST_CONFIDENCE,
        box_detections_per_img=MOST_DETECTIONS,
    )


def as_input(image: Array) -> torch.Tensor:
    return torch.from_numpy(np.array(image)).permute(2, 0, 1) / 255


class FasterRcnn:
    """Wraps any torchvision Faster R-CNN on a ResNet. `classes` leaves out the background.

    Its features are each convolution's mean, as a layer of one cell, then the last three stages.
    """

    def __init__(
        self, model: FasterRCNN, classes: Sequence[str | None], size: tuple[int, int] | None = None
    ) -> None:
        self.classes, self._model, self._size = tuple(classes), model.eval(), size

    def detect(self, image: Array) -> Detections:
        means: list[Tensor] = []
        stages: list[Tensor] = []
        body = self._model.backbone.body
        hooks = [
            *(
                module.register_forward_hook(partial(_keep, means, True))
                for module in body.modules()
                if isinstance(module, nn.Conv2d)
            ),
            *(body[name].register_forward_hook(partial(_keep, stages, False)) for name in _STAGES),
        ]
        resized = fitted(image, *self._size) if self._size else image
        try:
            with torch.inference_mode():
                (found,) = self._model([as_input(resized)])
        finally:
            for hook in hooks:
                hook.remove()
        scale = fitting_scale(image, *self._size) if self._size else 1
        return Detections(
            np.minimum(found["boxes"].numpy() / scale, image.shape[1::-1] * 2),
            found["scores"].numpy(),
            found["labels"].numpy() - 1,
            (*means, *stages),
        )


def _keep(
    kept: list[Tensor], averaged: bool, module: nn.Module, inputs: object, output: torch.Tensor
) -> None:
    layer = output[0].permute(1, 2, 0)
    kept.append(Tensor((layer.mean((0, 1), keepdim=True) if averaged else layer).float().numpy()))


def open_saved(path: Path, depth: int, classes: Sequence[str], size: tuple[int, int]) -> FasterRcnn:
    model = build_model(depth, len(classes), size)
    model.load_state_dict(load_file(path))
    return FasterRcnn(model, classes, size)

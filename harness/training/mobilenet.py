"""MobileNet backbones, each in two halves that end at strides 16 and 32."""

import torch
from torch import Tensor, nn

# Output channels at width 1.0 and stride, for each block.
_V1_TO_16 = ((64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5)
_V1_TO_32 = ((1024, 2), (1024, 1))
# The same for version 2, from its second block to the last one at stride 16.
_V2_TO_16 = ((24, 2), (24, 1), (32, 2), *[(32, 1)] * 2, (64, 2), *[(64, 1)] * 3, *[(96, 1)] * 3)
_V2_EXPANSION = 6


class _FullPrecisionConv(nn.Conv2d):
    """On a CPU, a strided depthwise backward pass is 20 times slower in bfloat16."""

    def forward(self, layer: Tensor) -> Tensor:
        if not self.training:
            return super().forward(layer)
        with torch.autocast(layer.device.type, enabled=False):
            return super().forward(layer.float()).to(layer.dtype)


def conv(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1
) -> nn.Sequential:
    kind = _FullPrecisionConv if stride > 1 and groups > 1 else nn.Conv2d
    return nn.Sequential(
        kind(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU6(),
    )


def _scaled(channels: int, width: float) -> int:
    return max(8, round(channels * width / 8) * 8)


def mobilenet_v1(width: float) -> tuple[nn.ModuleList, list[int]]:
    """The two halves, and the channels that each puts out."""
    channels = _scaled(32, width)
    layers: list[nn.Module] = [conv(3, channels, 3, 2)]
    halves, depths = nn.ModuleList(), []
    for blocks in (_V1_TO_16, _V1_TO_32):
        for outputs, stride in blocks:
            layers += [
                conv(channels, channels, 3, stride, channels),
                conv(channels, _scaled(outputs, width)),
            ]
            channels = _scaled(outputs, width)
        halves.append(nn.Sequential(*layers))
        depths.append(channels)
        layers = []
    return halves, depths


class _Residual(nn.Sequential):
    def forward(self, layer: Tensor) -> Tensor:
        changed: Tensor = super().forward(layer)  # type: ignore[no-untyped-call]
        return layer + changed


def _projection(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    """Depthwise, then pointwise with no activation."""
    return nn.Sequential(conv(inputs, inputs, 3, stride, inputs), conv(inputs, outputs)[:2])


def _inverted(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    kind = _Residual if stride == 1 and inputs == outputs else nn.Sequential
    return kind(
        conv(inputs, inputs * _V2_EXPANSION), _projection(inputs * _V2_EXPANSION, outputs, stride)
    )


def mobilenet_v2(width: float) -> tuple[nn.ModuleList, list[int]]:
    """As in SSDLite, the first half ends inside a block, just after its expansion."""
    channels, narrow, last = _scaled(16, width), _scaled(160, width), _scaled(1280, max(1, width))
    layers = [conv(3, _scaled(32, width), 3, 2), _projection(_scaled(32, width), channels, 1)]
    for outputs, stride in _V2_TO_16:
        layers.append(_inverted(channels, _scaled(outputs, width), stride))
        channels = _scaled(outputs, width)
    expansion, projection = _inverted(channels, narrow, 2)
    ending = [_inverted(narrow, outputs, 1) for outputs in (narrow, narrow, _scaled(320, width))]
    halves = [
        nn.Sequential(*layers, expansion),
        nn.Sequential(projection, *ending, conv(_scaled(320, width), last)),
    ]
    return nn.ModuleList(halves), [channels * _V2_EXPANSION, last]

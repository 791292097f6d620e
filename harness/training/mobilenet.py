"""MobileNet backbones, each in two halves that end at strides 16 and 32."""

import torch
from torch import Tensor, nn

# Output channels at width 1.0 and stride, for each block.
_V1_TO_16 = ((64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5)
_V1_TO_32 = ((1024, 2), (1024, 1))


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

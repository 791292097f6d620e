"""The single-shot detector and its loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from harness.training.examples import BACKGROUND
from harness.training.mobilenet import conv, mobilenet_v1, mobilenet_v2
from harness.training.recipe import LEVELS

VARIANCE = 0.25
_NEGATIVES_PER_POSITIVE = 3
_PRIOR_LOGIT = -4.5


def _head(inputs: int, outputs: int, bias: float, lite: bool) -> nn.Module:
    head = nn.Conv2d(inputs, outputs, 1)
    nn.init.normal_(head.weight, std=0.01)
    assert head.bias is not None
    nn.init.constant_(head.bias, bias)
    return nn.Sequential(conv(inputs, inputs, 3, 1, inputs), head) if lite else head


class Ssd(nn.Module):
    """Takes NHWC images scaled to ±1. Returns box offsets and class logits."""

    def __init__(self, architecture: str, width: float, classes: int) -> None:
        super().__init__()
        lite = architecture == "ssdlite"
        self.backbone, depths = (mobilenet_v2 if lite else mobilenet_v1)(width)
        cells = [(depth, len(sides)) for depth, (_, sides) in zip(depths, LEVELS, strict=True)]
        self.box_heads = nn.ModuleList(
            _head(depth, anchors * 4, 0, lite) for depth, anchors in cells
        )
        self.class_heads = nn.ModuleList(
            _head(depth, anchors * classes, _PRIOR_LOGIT, lite) for depth, anchors in cells
        )
        self.classes = classes

    def lower_logits(self, amount: float) -> None:
        for head in self.class_heads.modules():
            if isinstance(head, nn.Conv2d) and head.bias is not None:
                head.bias.data -= amount

    def layers(self, images: Tensor) -> list[Tensor]:
        """Of NCHW images: what each half of the backbone puts out."""
        middle = self.backbone[0](images)
        return [middle, self.backbone[1](middle)]

    def heads(self, layers: list[Tensor]) -> tuple[Tensor, Tensor]:
        def rows(heads: nn.ModuleList, columns: int) -> Tensor:
            cells = [
                head(layer).permute(0, 2, 3, 1) for head, layer in zip(heads, layers, strict=True)
            ]
            return torch.cat([grid.reshape(len(grid), -1, columns) for grid in cells], 1)

        return rows(self.box_heads, 4), rows(self.class_heads, self.classes)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        return self.heads(self.layers(images.permute(0, 3, 1, 2)))


def _box_loss(offsets: Tensor, anchors: Tensor, truth: Tensor) -> Tensor:
    """Errors relative to the object's own size, since that is what IoU punishes."""
    centres, sizes = (truth[:, :2] + truth[:, 2:]) / 2, truth[:, 2:] - truth[:, :2]
    shift = (anchors[:, :2] + offsets[:, :2] * VARIANCE * anchors[:, 2:4] - centres) / sizes
    stretch = offsets[:, 2:] * VARIANCE - torch.log(sizes / anchors[:, 2:4])
    errors = torch.cat([1.5 * shift, stretch], 1)
    zeros = torch.zeros_like(errors)
    return functional.smooth_l1_loss(errors, zeros, beta=0.05, reduction="none").sum(1)


def ssd_loss(
    offsets: Tensor,
    logits: Tensor,
    anchors: Tensor,
    labels: Tensor,
    boxes: Tensor,
    background_weight: float,
) -> Tensor:
    positive, placed = labels >= 0, labels != BACKGROUND
    wanted = functional.one_hot(labels.clamp(min=0), logits.shape[-1]) * positive[..., None]
    per_anchor = functional.binary_cross_entropy_with_logits(
        logits, wanted.float(), reduction="none"
    ).sum(-1)
    # No tensor's shape depends on the labels, so that a GPU can replay the step.
    positives = positive.sum().clamp(min=1)
    negatives = (per_anchor * ~placed).flatten().sort(descending=True).values
    ranks = torch.arange(len(negatives), device=negatives.device)
    hardest = negatives * (ranks < _NEGATIVES_PER_POSITIVE * positives + 32)
    # Undecided anchors learn boxes too: if one fires, suppression must see it as a repeat.
    anchors = anchors.expand(len(labels), -1, -1)
    boxes = torch.where(placed[..., None], boxes, anchors[..., :4].abs().cumsum(-1))  # any will do
    box_errors = _box_loss(offsets.flatten(0, 1), anchors.flatten(0, 1), boxes.flatten(0, 1))
    box_loss = (box_errors * (0.3 * placed + 0.7 * positive).flatten()).sum()
    class_loss = (per_anchor * positive).sum() + background_weight * hardest.sum()
    return (class_loss + 1.2 * box_loss) / positives

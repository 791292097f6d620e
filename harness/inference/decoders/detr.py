"""RT-DETR, D-FINE and DEIM as their authors export them: labels, boxes and scores."""

from collections.abc import Sequence
from typing import Any

from harness.core.boxes import Detections, Tensor
from harness.inference.card import Card
from harness.inference.card_values import one_of
from harness.inference.decoders import Decode, Decoder, Family, Inferred, Trial, steps

DETR = Family("DETR", steps.ZERO_TO_ONE, side=640)
# DEIMv2's larger models. The smaller ones, on HGNetv2, take 0 to 1 like the rest of the family.
_ON_DINO = Family(
    "DEIMv2 on DINOv3", ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)), side=640
)


def _locate(trial: Trial) -> dict[str, int]:
    boxes = [index for index, shape in trial.tables.items() if shape[1] == 4]
    lists = [index for index, output in enumerate(trial.outputs) if output.values.ndim == 1]
    labels = [index for index in lists if trial.outputs[index].values.dtype.kind == "i"]
    labels = labels or [index for index in lists if steps.are_whole(trial.outputs[index].real())]
    if (len(trial.outputs), len(boxes), len(lists), len(labels)) != (3, 1, 2, 1):
        return {}
    return {"labels": labels[0], "boxes": boxes[0], "scores": min({*lists} - {*labels})}


def _infer(trial: Trial, outputs: dict[str, Tensor], stated: dict[str, Any]) -> Inferred:
    options = steps.units_of(outputs["boxes"].real(), trial) | stated
    steps.require(options, "units", 'whether its boxes are in "pixels" or in "shares"')
    is_on_dino = any("dinov3" in name for name in trial.embedded.layers)
    return Inferred(options, trial.embedded.classes, _ON_DINO if is_on_dino else DETR)


def _build(card: Card) -> Decode:
    outputs, unit, rank = card.decoding.outputs, steps.box_unit(card), steps.ranking(card)

    def decode(tensors: Sequence[Tensor]) -> Detections:
        found = rank(*(tensors[outputs[name]].real() for name in ("boxes", "scores", "labels")))
        return Detections(found.boxes / unit, found.confidences, found.labels)

    return decode


DECODER = Decoder(
    outputs=("labels", "boxes", "scores"),
    options={"units": one_of("shares", "pixels")},
    # Other detectors have such outputs too, but neither these names nor the second input.
    recognises=lambda trial: (
        bool(_locate(trial))
        and (
            trial.embedded.takes_size
            or set(trial.embedded.output_names) == {"labels", "boxes", "scores"}
        )
    ),
    locate=_locate,
    infer=_infer,
    build=_build,
    confidence=lambda _: 0.4,  # as D-FINE and DEIM draw their results
    needs_nms=False,
)

"""YOLOv5, v8 and their like: a box and its class scores for each cell of a grid."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.inference.card import Card
from harness.inference.card_values import flag, one_of
from harness.inference.decoders import (
    Decode,
    Decoded,
    Decoder,
    Family,
    Inferred,
    MissingKey,
    Trial,
    steps,
)
from harness.inference.detections import LOWEST_CONFIDENCE, Tensor

YOLO = Family("YOLO", {"resize": "letterbox", "mean": (0.0,), "std": (255.0,)}, 0.45)
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
_ANCHORS_IN_A_CELL = 3  # in the YOLOs that have an objectness column


def _cell_counts(size: tuple[int, int]) -> set[int]:
    return {
        sum(math.ceil(size[0] / stride) * math.ceil(size[1] / stride) for stride in strides)
        for strides in _STRIDES
    }


def recognises(trial: Trial) -> bool:
    if not (len(trial.outputs) == len(trial.tables) == 1 and min(trial.tables[0]) > 4):
        return False
    rows = max(trial.tables[0])
    return bool({rows, rows / _ANCHORS_IN_A_CELL} & _cell_counts(trial.size))


def _as_rows(output: Tensor, transposed: bool) -> Tensor:
    """A row for each box: centre x, centre y, width, height, then scores."""
    return output._replace(values=output.values.T) if transposed else output


def _infer(trial: Trial, outputs: dict[str, Tensor], stated: dict[str, Any]) -> Inferred:
    shape = outputs["predictions"].values.shape
    options = {"transposed": shape[0] < shape[1], "per_class": True} | stated
    rows = _as_rows(outputs["predictions"], options["transposed"]).real()
    if len(rows) / _ANCHORS_IN_A_CELL in _cell_counts(trial.size):
        options.setdefault("objectness", True)
    elif options["transposed"]:
        options.setdefault("objectness", False)
    steps.require(options, "objectness", "whether its fifth column is objectness or a class")
    # Finished boxes have centres all over the input, and sizes that do not follow them.
    x, width = rows[:, 0], rows[:, 2]
    spread = x.std() > 0.25 * abs(x.mean()) and width.min() >= 0
    if spread and (width.std() == 0 or np.corrcoef(x, width)[0, 1] < 0.9):
        options = steps.units_of(rows[:, :4]) | options
    steps.require(options, "units", 'that its boxes are centre and size, in "pixels" or "shares"')
    if not steps.are_probabilities(rows[:, 4:]):
        raise MissingKey(
            "has scores outside 0 to 1, as a pose, segmentation or undecoded YOLO does. Export it "
            "for detection, or if it is another kind of model give `decoding.kind`"
        )
    return Inferred(options, rows.shape[1] - 4 - options["objectness"], YOLO)


def _build(card: Card) -> Decode:
    options, unit, named = card.decoding.options, steps.box_unit(card), steps.named_only(card)
    first_class = 4 + options["objectness"]

    def decode(tensors: Sequence[Tensor]) -> Decoded:
        table = _as_rows(tensors[card.decoding.outputs["predictions"]], options["transposed"])
        steps.check_shape("rows", table.values.shape[1:], (first_class + len(card.classes),))
        # No box scores more than this, so the rest need not be looked at.
        ceiling = table.values[:, 4] if options["objectness"] else table.values[:, 4:].max(axis=1)
        likely = table.real(table._replace(values=ceiling).real() >= LOWEST_CONFIDENCE)
        scores = likely[:, first_class:] * (likely[:, 4:5] if options["objectness"] else 1)
        rows, labels, confidences = named(*steps.candidates(Tensor(scores)))
        if not len(rows):
            return steps.NOTHING
        boxes = likely[rows, :4] / unit
        return steps.suppress(boxes[:, :2], boxes[:, 2:], confidences, labels, card)

    return decode


DECODER = Decoder(
    outputs=("predictions",),
    options={
        "units": one_of("shares", "pixels"),
        "objectness": flag,
        "transposed": flag,
        "per_class": flag,
    },
    recognises=recognises,
    locate=steps.only_table,
    infer=_infer,
    build=_build,
)

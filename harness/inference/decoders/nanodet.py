"""NanoDet: each cell's class scores, and a distribution over its distance to each side of a box.

The first releases export two outputs for each stride. Later ones, and NanoDet-Plus, export one.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.core.boxes import NO_DETECTIONS, Detections, Tensor
from harness.inference.anchors import grid_cells, strides_with
from harness.inference.card import Card
from harness.inference.card_values import flag, fraction, list_of, row, whole
from harness.inference.decoders import Decode, Decoder, Family, Inferred, Trial, steps

_NANODET = Family(
    "NanoDet",
    ((103.53, 116.28, 123.675), (57.375, 57.12, 58.395)),
    {"resize": "letterbox_black", "channels": "bgr"},
    nms_iou=0.6,
    side=320,
)
_STRIDES = [8, 16, 32]  # NanoDet-Plus adds 64
_BINS = (8, 11)  # in a distribution


def _in_one_output(trial: Trial) -> dict[str, Any]:
    table, strides = trial.outputs[0].real(), list(strides_with(trial.tables[0][0], trial.size))
    for bins in _BINS:
        scores, distances = table[:, : -4 * bins], table[:, -4 * bins :]
        is_split_here = scores.size and steps.are_probabilities(scores) and distances[:, 0].std()
        if strides and is_split_here and not steps.are_probabilities(distances[:, :bins]):
            # NanoDet-Plus measures from a cell's corner, and NanoDet from its middle.
            origin = 0.5 if strides == _STRIDES else 0.0
            return {"heads": [[0, 0]], "strides": strides, "bins": bins, "origin": origin}
    return {}


def _in_pairs(trial: Trial) -> dict[str, Any]:
    heads = []
    for stride in _STRIDES:
        cells = math.prod(math.ceil(side / stride) for side in trial.size)
        pair = [index for index, shape in trial.tables.items() if shape[0] == cells]
        scores = [index for index in pair if steps.are_probabilities(trial.outputs[index].real())]
        if (len(trial.outputs), len(pair), len(scores)) != (2 * len(_STRIDES), 2, 1):
            return {}
        heads.append([*scores, *({*pair} - {*scores})])
    bins = trial.tables[heads[0][1]][1] / 4
    layout = {"heads": heads, "strides": _STRIDES, "bins": int(bins), "origin": 0.5}
    return layout if bins in _BINS else {}


def _layout(trial: Trial) -> dict[str, Any]:
    return _in_one_output(trial) if trial.only_table else _in_pairs(trial)


def _infer(trial: Trial, outputs: dict[str, Tensor], stated: dict[str, Any]) -> Inferred:
    options: dict[str, Any] = {"per_class": True} | _layout(trial) | stated
    for name in ("heads", "strides", "bins", "origin"):
        steps.require(options, name, "how its outputs are laid out")
    scores, distances = options["heads"][0]
    classes = trial.tables[scores][1] - 4 * options["bins"] * (scores == distances)
    return Inferred(options, classes, _NANODET)


def _build(card: Card) -> Decode:
    options, size, named = card.decoding.options, steps.input_size(card), steps.named_only(card)
    cells = grid_cells(options["strides"], (card.preprocessing.width, card.preprocessing.height))
    bins, classes = np.arange(options["bins"], dtype=np.float32), len(card.classes)

    def decode(tensors: Sequence[Tensor]) -> Detections:
        found, first = [], 0
        for scores, distances in ((tensors[n] for n in head) for head in options["heads"]):
            own_scores = scores._replace(values=scores.values[:, :classes])
            rows, labels, confidences = named(*steps.candidates(own_scores))
            logits = distances.real(rows)[:, -4 * len(bins) :]
            found.append((rows + first, labels, confidences, logits))
            first += len(scores.values)
        steps.check_shape("cells", (first,), (len(cells),))
        rows, labels, confidences, logits = map(np.concatenate, zip(*found, strict=True))
        if not len(rows):
            return NO_DETECTIONS
        logits = logits.reshape(-1, 4, len(bins))
        weights = np.exp(logits - logits.max(axis=2, keepdims=True))
        strides = cells[rows, 2:]
        reach = weights @ bins / weights.sum(axis=2) * strides  # to the left, top, right and bottom
        origins = cells[rows, :2] + options["origin"] * strides
        boxes = np.hstack([origins - reach[:, :2], origins + reach[:, 2:]])
        low, high = np.split(np.clip(boxes / size, 0, 1), 2, axis=1)
        return steps.suppress((low + high) / 2, high - low, confidences, labels, card)

    return decode


DECODER = Decoder(
    outputs=(),
    options={
        "heads": list_of(row(whole(0), whole(0)), 1, 16),
        "strides": list_of(whole(4), 1, 16),
        "bins": whole(2, 64),
        "origin": fraction,
        "per_class": flag,
    },
    recognises=lambda trial: not trial.embedded.is_ultralytics and bool(_layout(trial)),
    locate=lambda trial: {},
    infer=_infer,
    build=_build,
    confidence=lambda _: 0.35,
    precedence=1,
)

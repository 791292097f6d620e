"""SSDs that give an offset from each anchor and its class scores: ours, and MediaPipe's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.core.boxes import NO_DETECTIONS, Detections, Tensor
from harness.inference import anchors
from harness.inference import card_values as values
from harness.inference.card import Card
from harness.inference.decoders import Decode, Decoder, Family, Inferred, MissingKey, Trial, steps

_MEDIAPIPE = Family("MediaPipe", nms_iou=0.3)
_GENERATORS: dict[str, Any] = {
    "ssd_anchors": anchors.ssd_anchors,
    "multiscale_anchors": anchors.multiscale_anchors,
}
_ANCHOR_OPTIONS = ("levels", "anchors", *_GENERATORS)
_OBJECT_DETECTION_API_CODING = {"variances": [0.1, 0.1, 0.2, 0.2], "order": "yx"}


def _recognises(trial: Trial) -> bool:
    shapes = list(trial.tables.values())
    is_pair = len(shapes) == 2 and shapes[0][0] == shapes[1][0] and not trial.embedded.postprocess
    return is_pair and 4 in (shapes[0][1], shapes[1][1])


def _locate(trial: Trial) -> dict[str, int]:
    boxes = [index for index, shape in trial.tables.items() if shape[1] == 4]
    if len(boxes) == 2:  # four classes: offsets go below 0, and probabilities do not
        boxes = [index for index in boxes if trial.outputs[index].real().min() < 0]
    if len(boxes) != 1 or len(trial.tables) != 2:
        return {}
    return {"boxes": boxes[0], "scores": min(trial.tables.keys() - boxes)}


def _infer(trial: Trial, outputs: dict[str, Tensor], stated: dict[str, Any]) -> Inferred:
    options, scores = dict(stated), outputs["scores"].real()
    if len(options.keys() & _ANCHOR_OPTIONS) > 1:
        raise ValueError(f"give only one of {', '.join(_ANCHOR_OPTIONS)}")
    if generator := next(iter(options.keys() & _GENERATORS), None):
        options["anchors"] = list(_GENERATORS[generator](*trial.size, **options.pop(generator)))
        options = _OBJECT_DETECTION_API_CODING | options
    elif "levels" not in options:
        options = trial.embedded.ssd_options | options
        if "anchors" not in options:
            raise MissingKey(
                f"has raw SSD outputs, and does not embed its {len(scores)} anchors. "
                f"Give one of {', '.join(_ANCHOR_OPTIONS)} in `decoding.options`"
            )
        steps.require(options, "order", 'whether its boxes start with "xy" or "yx"')
    steps.require(options, "variances", "how its box offsets are scaled")
    options.setdefault("logits", not steps.are_probabilities(scores))
    return Inferred(
        options, scores.shape[1], _MEDIAPIPE if trial.embedded.ssd_options else Family()
    )


def _build(card: Card) -> Decode:
    outputs, options, spec = card.decoding.outputs, card.decoding.options, card.preprocessing
    if "anchors" in options:
        all_anchors = np.array(options["anchors"], np.float32)
    else:
        grid = anchors.grid_anchors(options["levels"], spec.width, spec.height)
        all_anchors = np.asarray(grid[:, :4] / steps.input_size(card))
    variances = np.array(options["variances"], np.float32)
    order = steps.Y_FIRST if options.get("order") == "yx" else slice(None)
    named = steps.named_only(card)

    def decode(tensors: Sequence[Tensor]) -> Detections:
        scores = tensors[outputs["scores"]]
        steps.check_shape("scores", scores.values.shape, (len(all_anchors), len(card.classes)))
        rows, labels, confidences = named(*steps.candidates(scores, options["logits"]))
        if not len(rows):
            return NO_DETECTIONS
        offsets = tensors[outputs["boxes"]].real(rows)[:, order] * variances
        chosen = all_anchors.take(rows, axis=0)
        centres = chosen[:, :2] + offsets[:, :2] * chosen[:, 2:]
        sizes = chosen[:, 2:] * np.exp(offsets[:, 2:])
        return steps.suppress(centres, sizes, confidences, labels, card)

    return decode


DECODER = Decoder(
    outputs=("boxes", "scores"),
    options={
        "levels": values.list_of(values.row(values.whole(1), values.list_of(values.positive))),
        "anchors": values.list_of(
            values.row(values.number, values.number, values.positive, values.positive)
        ),
        "ssd_anchors": values.section(
            strides=values.list_of(values.whole(4), 1, 16),
            min_scale=values.positive,
            max_scale=values.positive,
            aspect_ratios=values.list_of(values.positive, 1, 16),
            reduce_boxes_in_lowest_layer=values.flag,
        ),
        "multiscale_anchors": values.section(
            min_level=values.whole(2, 10),
            max_level=values.whole(2, 10),
            anchor_scale=values.positive,
            aspect_ratios=values.list_of(values.positive, 1, 16),
            scales_per_octave=values.whole(1, 8),
        ),
        "variances": values.row(*[values.positive] * 4),
        "logits": values.flag,
        "order": values.one_of("xy", "yx"),
        "per_class": values.flag,
        "across_classes": values.fraction,
    },
    recognises=_recognises,
    locate=_locate,
    infer=_infer,
    build=_build,
)

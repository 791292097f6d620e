"""The DETR family before its best boxes are picked: each query's centre, size and class scores.

Ultralytics' older RT-DETR exports have them in one output, and Hugging Face's in two.
"""

from collections.abc import Sequence
from typing import Any

from harness.core.boxes import Detections, Tensor
from harness.inference.anchors import strides_with
from harness.inference.card import USUAL_CONFIDENCE, Card
from harness.inference.card_values import flag
from harness.inference.decoders import Decode, Decoder, Inferred, MissingKey, Trial, steps
from harness.inference.decoders.detr import DETR
from harness.inference.decoders.yolo import ULTRALYTICS_CONFIDENCE

_USUAL_QUERIES = 300


def _locate(trial: Trial) -> dict[str, int]:
    names = list(trial.embedded.output_names)
    if len(trial.tables) == len(names) == 2 and "pred_boxes" in names:
        return {"boxes": names.index("pred_boxes"), "scores": 1 - names.index("pred_boxes")}
    return {"boxes": 0, "scores": 0} if trial.only_table else {}


def _recognises(trial: Trial) -> bool:
    if not trial.only_table:
        return bool(_locate(trial))
    if trial.embedded.is_ultralytics:
        return trial.embedded.is_rt_detr
    rows, columns = trial.only_table
    is_queries = rows == _USUAL_QUERIES and columns > 4 and not strides_with(rows, trial.size)
    return (
        is_queries
        and steps.are_probabilities(trial.outputs[0].real())
        and bool(trial.outputs[0].real()[:, :4].all())
    )


def _infer(trial: Trial, outputs: dict[str, Tensor], stated: dict[str, Any]) -> Inferred:
    scores = outputs["scores"].real()[:, 4 * (outputs["scores"] is outputs["boxes"]) :]
    options = {"logits": not steps.are_probabilities(scores)} | stated
    if options["logits"] and (scores[:, -1] > 0).mean() > 0.5:
        raise MissingKey(
            "ends in a class for no object, as the original DETR does, and eyechart cannot decode "
            "that. Wrap it in a Python detector, or if it is another kind give `decoding.kind`"
        )
    return Inferred(options, scores.shape[1], DETR)


def _build(card: Card) -> Decode:
    outputs, rank = card.decoding.outputs, steps.ranking(card)
    first_class = 4 * (outputs["scores"] == outputs["boxes"])

    def decode(tensors: Sequence[Tensor]) -> Detections:
        scores = Tensor(tensors[outputs["scores"]].real()[:, first_class:])
        steps.check_shape("scores", scores.values.shape[1:], (len(card.classes),))
        rows, labels, confidences = steps.candidates(scores, card.decoding.options["logits"])
        boxes = steps.as_corners(tensors[outputs["boxes"]].real(rows)[:, :4])
        return rank(boxes, confidences, labels)

    return decode


DECODER = Decoder(
    outputs=("boxes", "scores"),
    options={"logits": flag},
    recognises=_recognises,
    locate=_locate,
    infer=_infer,
    build=_build,
    confidence=lambda options: (
        USUAL_CONFIDENCE if options.get("logits") else ULTRALYTICS_CONFIDENCE
    ),
    needs_nms=False,
    precedence=1,
)

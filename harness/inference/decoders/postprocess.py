"""The TensorFlow Object Detection API's models, which end in TFLite_Detection_PostProcess."""

from collections.abc import Sequence

from harness.core.boxes import Detections, Tensor
from harness.inference.card import Card
from harness.inference.card_values import whole
from harness.inference.decoders import Decode, Decoder, Inferred
from harness.inference.decoders.steps import Y_FIRST, ranking


def _build(card: Card) -> Decode:
    outputs, rank = card.decoding.outputs, ranking(card)

    def decode(tensors: Sequence[Tensor]) -> Detections:
        count = tensors[outputs["count"]]
        # Rows past the count hold whatever was in memory.
        valid = slice(round((float(count.values) - count.zero_point) * count.scale))
        boxes, scores, classes = (
            tensors[outputs[name]].real(valid) for name in ("boxes", "scores", "classes")
        )
        return rank(boxes.take(Y_FIRST, axis=1), scores, classes)

    return decode


DECODER = Decoder(
    outputs=("boxes", "classes", "scores", "count"),  # in the operator's own order
    options={"max_detections": whole(1, 100)},
    recognises=lambda trial: bool(trial.embedded.postprocess),
    locate=lambda trial: trial.embedded.postprocess_outputs,
    infer=lambda trial, _, stated: Inferred(stated, trial.embedded.postprocess.get("num_classes")),
    build=_build,
    needs_nms=False,
)

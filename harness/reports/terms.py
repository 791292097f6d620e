"""The words of the report that a reader may not know, and what they mean."""

import re
from typing import NamedTuple


class Term(NamedTuple):
    name: str
    pattern: str  # by which a table's row is known to be about it
    meaning: str


TERMS = (
    Term(
        "Confidence",
        r"^(best )?conf",
        "The detector's threshold. A detection that is less sure than this is thrown away.",
    ),
    Term(
        "Sensitivity",
        r"\bsens",
        "The share of objects found. Over several classes it is the mean of their shares, so it "
        "can differ from the objects found divided by all objects.",
    ),
    Term(
        "False detection",
        r"false\s(per|a |det|/)",
        "A box on no object, or with the wrong name. A box must overlap an object by an IoU "
        "(intersection over union) of 0.5 to find it.",
    ),
    Term(
        "AP50, AP",
        r"\bap(50)?\b",
        "Average precision, as COCO defines it, at an IoU of 0.5 and over IoUs from 0.5 to 0.95. "
        "Neither depends on the confidence threshold.",
    ),
    Term(
        "F1",
        r"\bf1\b",
        "2 × hits ÷ (2 × hits + false detections + misses): one figure for both kinds of mistake.",
    ),
    Term(
        "Precision",
        "precision",
        "The share of detections that are right, as a mean over classes.",
    ),
    Term(
        "rPC",
        r"\brpc\b",
        "Relative performance under corruption: mean AP under the conditions, divided by AP on "
        "clean frames. At 1 the conditions do no harm.",
    ),
    Term(
        "Silent failure",
        "silent",
        "A failed frame of which the alert gave no warning. The robot would act on a wrong answer.",
    ),
    Term(
        "Frame score, λ, failed frame",
        "failed",
        "A frame's score is its hits ÷ (hits + false detections + misses), unless the run chose "
        "--frame-score coco. The frame has failed if its score is λ (lambda) or less.",
    ),
    Term(
        "AUROC",
        "auroc",
        "The chance that the alert's output is higher on a failed frame than on a good one. "
        "Guessing gives 0.5.",
    ),
    Term(
        "Alert, warning",
        "warn",
        "The alert estimates, without labels, how likely it is that the detector has failed on a "
        "frame. It warns only if that output is above its own threshold. A true warning is one on "
        "a failed frame, and a false warning one on a good frame.",
    ),
    Term("Oracle", "oracle", "An alert that is always right. It shows the most that one can earn."),
    Term(
        "Blind", "blind", "A network that detects nothing. It still earns points on empty frames."
    ),
    Term(
        "Points",
        "points",
        "What a careful robot earns a frame: 1 for a success, −0.5 for a failure, and 0 where the "
        "alert warned and it held back.",
    ),
    Term(
        "Pareto front",
        "pareto",
        "The networks that no rival beats in both accuracy and latency.",
    ),
    Term(
        "p50, p90",
        r"\bp[59]0\b",
        "The time within which half of the frames, or nine in ten, were answered.",
    ),
    Term(
        "Variant",
        "variant",
        "A condition at one severity, from 1 (mild) to 5, such as fog:3. Clean frames have none.",
    ),
    Term(
        "Scenario, episode, frame",
        "episode",
        "Where a frame is from. A scenario is a scene or a data set, and an episode is one drive "
        "through it, one video or one photo. Episodes and frames count from 0.",
    ),
)


def term_in(text: str) -> Term | None:
    return next((term for term in TERMS if re.search(term.pattern, text, re.IGNORECASE)), None)

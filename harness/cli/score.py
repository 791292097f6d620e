from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import harness
from harness.cli import options as o


def score(
    truth: Annotated[
        Path, Argument(help="COCO truth, or a result set to score again at --confidence.")
    ],
    detections: Annotated[Path | None, Argument(help="A COCO results file.")] = None,
    name: Annotated[
        str | None, Option(help="What to call the detector. By default its file's name.")
    ] = None,
    classes: o.Classes = None,
    renames: o.Renames = None,
    confidence: o.Confidence = None,
    partial_labels: o.PartialLabels = False,
    frame_score: o.FrameScore = "operating",
    failure_threshold: o.FailureThreshold = 0.5,
    out: o.ResultFolder = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Score another tool's detections. Needs no images."""
    from harness.reports.terminal import print_result

    result = harness.score(
        truth,
        detections,
        name=name,
        classes=classes,
        map=renames,
        confidence=confidence,
        partial_labels=partial_labels,
        frame_score=frame_score,
        failure_threshold=failure_threshold,
        out=out,
        overwrite=overwrite,
    )
    print_result(result)

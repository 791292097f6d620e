from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import harness
from harness.cli import options as o
from harness.runner.job import SCORING, options_in


@o.job_options(*options_in(SCORING))
def score(
    options: o.Options,
    truth: Annotated[
        Path, Argument(help="COCO truth, or a result set to score again at --confidence.")
    ],
    detections: Annotated[Path | None, Argument(help="A COCO results file.")] = None,
    name: Annotated[
        str | None, Option(help="What to call the detector. By default its file's name.")
    ] = None,
    out: o.ResultFolder = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Score another tool's detections. Needs no images."""
    from harness.reports.terminal import print_result

    print_result(
        harness.score(truth, detections, name=name, out=out, overwrite=overwrite, **options)
    )

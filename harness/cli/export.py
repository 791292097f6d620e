from pathlib import Path
from typing import Annotated

from typer import Option, echo

import harness
from harness.api.project import job_for
from harness.cli import options as o


@o.job_options("sources", "images")
def export(
    options: o.Options,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder.")],
    format: Annotated[str, Option(metavar="coco|voc")] = "coco",
) -> None:
    """Write a recording, or any other source, as a COCO or VOC data set."""
    job = job_for("export", (), options)
    echo(f"Wrote {harness.export(*job.names, out=out, format=format, images=job.images)}")

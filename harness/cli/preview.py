from pathlib import Path
from typing import Annotated

from typer import Option, echo

import harness
from harness.api.project import job_for
from harness.cli import options as o


@o.job_options("sources", "images", "conditions")
def preview(
    options: o.Options,
    out: Annotated[
        Path, Option(metavar="FILE", help="A sheet (.png, .jpg) or a video (.mp4, .avi).")
    ] = Path("preview.png"),
    frames: Annotated[int | None, Option(help="How many frames to show, evenly spread.")] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Write a contact sheet or a video with truth boxes."""
    job = job_for("preview", (), options)
    harness.preview(
        job.names,
        out,
        conditions=job.conditions,
        frames=frames,
        images=job.images,
        overwrite=overwrite,
    )
    echo(f"Wrote {out}")

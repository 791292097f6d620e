from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import harness
from harness.cli import options as o


def preview(
    source: Annotated[str, Argument(help="A suite, scenario, recording or data set.")] = "quick",
    out: Annotated[
        Path, Option(metavar="FILE", help="A sheet (.png, .jpg) or a video (.mp4, .avi).")
    ] = Path("preview.png"),
    conditions: o.Conditions = None,
    frames: Annotated[int | None, Option(help="How many frames to show, evenly spread.")] = None,
    images: o.Images = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Write a contact sheet or a video with truth boxes."""
    harness.preview(
        source, out, conditions=conditions, frames=frames, images=images, overwrite=overwrite
    )
    echo(f"Wrote {out}")

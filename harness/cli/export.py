from pathlib import Path
from typing import Annotated

from typer import Option, echo

import harness
from harness.cli import options as o


def export(
    out: Annotated[Path, Option(metavar="DIR", help="A new folder.")],
    sources: o.Sources = None,
    format: Annotated[str, Option(metavar="coco|voc")] = "coco",
    images: o.Images = None,
) -> None:
    """Write a recording, or any other source, as a COCO or VOC data set."""
    echo(f"Wrote {harness.export(*sources or (), out=out, format=format, images=images)}")

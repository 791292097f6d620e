from pathlib import Path
from typing import Annotated

from typer import Option, echo

import harness
from harness.cli import options as o


def record(
    sources: o.Sources = None,
    out: Annotated[Path, Option(metavar="FILE", help="The recording to write.")] = Path(
        "recording.eyerec"
    ),
    images: o.Images = None,
    workers: o.Workers = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Save sources as one lossless recording, which replays with no simulator."""
    from harness.cli.progress import shown_progress

    with shown_progress() as progress:
        path = harness.record(
            *sources or (),
            out=out,
            images=images,
            overwrite=overwrite,
            workers=workers,
            progress=progress,
        )
    echo(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB)")

from pathlib import Path
from typing import Annotated

from typer import Option, echo

import harness
from harness.api.project import job_for
from harness.cli import options as o


@o.job_options("sources", "images", "workers")
def record(
    options: o.Options,
    out: Annotated[Path, Option(metavar="FILE", help="The recording to write.")] = Path(
        "recording.eyerec"
    ),
    overwrite: o.Overwrite = False,
) -> None:
    """Save sources as one lossless recording, which replays with no simulator."""
    from harness.cli.progress import shown_progress

    job = job_for("record", (), options)
    with shown_progress() as progress:
        path = harness.record(
            *job.names,
            out=out,
            images=job.images,
            overwrite=overwrite,
            workers=job.workers,
            progress=progress,
        )
    echo(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB)")

"""The `limits` command."""

from typer import Exit, echo

import harness
from harness.cli import options as o
from harness.cli.progress import shown_progress


@o.job_options(with_own=True)
def limits(
    options: o.Options,
    height: list[str] | None = o.option(
        None, "CLASS=MM", "Build outdoor scenes from the photos' objects of this class. Repeatable."
    ),
    camera: str | None = o.option(
        None, "pi-v2|FILE", "Those scenes' camera: a preset or a calibration. pi-v2 by default."
    ),
    fov: float | None = o.option(None, "DEGREES", "Or its field of view, from top to bottom."),
    resolution: str | None = o.option(None, "640x480", "The size of its pictures."),
    camera_height: str | None = o.option(
        None, "MM", "Its height. By default half the objects' height, and at most 1000."
    ),
    camera_pitch: float | None = o.option(None, "DEGREES", "Its pitch. Negative looks down."),
    require: str = o.option(
        "sensitivity=90%", "METRIC=X", "What must hold: a level, or with % a share of clean."
    ),
    only: list[str] | None = o.option(None, "breaking,distance,silent", "Only these searches."),
    trials: int = o.option(1000, None, "Frames for each network's search for silent failures."),
    harshest: float = o.option(3, None, "The highest severity in that search."),
    out: o.ResultFolder = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Find where each network breaks, how far it sees, and where it fails without a warning.

    It searches every condition, or those of --conditions. With --height it does so in outdoor
    scenes of your photos' own objects, through your camera.
    """
    with shown_progress() as progress:
        found = harness.limits(progress=progress, **options)
    from harness.reports.limits import limits_page
    from harness.reports.terminal import print_page

    print_page(limits_page(found))
    echo(f"Result set: {found.path}")
    if found.broken:
        raise Exit(1)

from typing import Annotated

from typer import Exit, Option, echo

import harness
from harness.cli import options as o


@o.job_options()
def limits(
    options: o.Options,
    require: Annotated[
        str, Option(metavar="METRIC=X", help="What must hold: a level, or with % a share of clean.")
    ] = "sensitivity=90%",
    only: Annotated[
        list[str] | None, Option(metavar="breaking,distance,silent", help="Only these searches.")
    ] = None,
    trials: Annotated[
        int, Option(help="Frames for each network's search for silent failures.")
    ] = 1000,
    harshest: Annotated[float, Option(help="The highest severity in that search.")] = 3,
    out: o.ResultFolder = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Find where each network breaks, how far it sees, and where it fails without a warning.

    It searches every condition, or those of --conditions.
    """
    from harness.cli.progress import shown_progress

    with shown_progress() as progress:
        found = harness.limits(
            require=require,
            only=only,
            trials=trials,
            harshest=harshest,
            out=out,
            overwrite=overwrite,
            progress=progress,
            **options,
        )
    from harness.reports.limits import limits_page
    from harness.reports.terminal import print_page

    print_page(limits_page(found))
    echo(f"Result set: {found.path}")
    if found.broken:
        raise Exit(1)

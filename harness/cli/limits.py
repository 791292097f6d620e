"""The `limits` command."""

from typer import Exit, echo

import harness
from harness.cli import options as o
from harness.cli.progress import shown_progress


@o.job_options(with_own=True)
def limits(
    options: o.Options,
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

    It searches every condition, or those of --conditions.
    """
    with shown_progress() as progress:
        found = harness.limits(progress=progress, **options)
    from harness.reports.limits import limits_page
    from harness.reports.terminal import print_page

    print_page(limits_page(found))
    echo(f"Result set: {found.path}")
    if found.broken:
        raise Exit(1)

from pathlib import Path
from typing import Annotated

from typer import Argument, echo

import harness
from harness.api.project import job_for
from harness.cli import options as o


@o.job_options("results")
def promote(
    options: o.Options,
    result: Annotated[
        Path | None, Argument(help="A result set. By default the latest nightly run.")
    ] = None,
) -> None:
    """Make a result set the baseline. The old one is kept."""
    results = job_for("promote", (), options).results
    kept = harness.promote(result, results=results)
    echo(f"Wrote {results / 'baseline'}." + (f" The old baseline is in {kept}." if kept else ""))

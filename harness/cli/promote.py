from pathlib import Path
from typing import Annotated

from typer import Argument, echo

import harness
from harness.cli import options as o


def promote(
    result: Annotated[
        Path | None, Argument(help="A result set. By default the latest nightly run.")
    ] = None,
    results: o.Results = Path("results"),
) -> None:
    """Make a result set the baseline. The old one is kept."""
    kept = harness.promote(result, results=results)
    echo(f"Wrote {results / 'baseline'}." + (f" The old baseline is in {kept}." if kept else ""))

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import harness
from harness.cli import options as o
from harness.core.writer import Writer


def realism(
    simulated: Annotated[Path, Argument(help="A result set, such as one of `close-ups`.")],
    real: Annotated[Path, Argument(help="The same networks and conditions on photos.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Write every cell, as CSV.")] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Show how well a simulated result set predicts a real one."""
    from harness.reports.realism import realism_page
    from harness.reports.terminal import print_page
    from harness.store.spreadsheet import write_csv

    found = harness.realism(simulated, real)
    if out:
        write_csv(found.cells, out, Writer("realism", [simulated, real], overwrite))
    print_page(realism_page(found))

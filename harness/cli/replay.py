"""The `replay` and `realism` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import harness
from harness.cli import options as o
from harness.core.writer import Writer


@o.replay_options
def replay(
    driving: o.Options,
    result: Annotated[Path, Argument(help="A result set, such as one of the `drive` suite.")],
    out: Path | None = o.option(None, "FILE", "Write each object's confirmation, as CSV."),
    overwrite: o.Overwrite = False,
) -> None:
    """Replay a result set at each network's own frame rate.

    Answers come late, and frames that arrive while a network is busy are lost.
    """
    from harness.reports.replay import replay_page
    from harness.reports.terminal import print_page
    from harness.store.tables import write_csv

    played = harness.replay(result, **driving)
    if out:
        write_csv(played.objects, out, Writer("replay", [result], overwrite))
    print_page(replay_page(played))


def realism(
    simulated: Annotated[Path, Argument(help="A result set, such as one of `close-ups`.")],
    real: Annotated[Path, Argument(help="The same networks and conditions on photos.")],
    out: Path | None = o.option(None, "FILE", "Write every cell, as CSV."),
    overwrite: o.Overwrite = False,
) -> None:
    """Show how well a simulated result set predicts a real one."""
    from harness.reports.realism import realism_page
    from harness.reports.terminal import print_page
    from harness.store.tables import write_csv

    found = harness.realism(simulated, real)
    if out:
        write_csv(found.cells, out, Writer("realism", [simulated, real], overwrite))
    print_page(realism_page(found))

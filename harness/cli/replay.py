from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import harness
from harness.cli import options as o
from harness.core.writer import Writer

Speed = Annotated[
    float | None, Option(metavar="M/S", help="Replay at this speed, and not as it was driven.")
]
Stopping = Annotated[
    float | None,
    Option(metavar="M", help="The stopping distance. By default from braking at 0.5 m/s²."),
]
Confirm = Annotated[int, Option(metavar="N", help="Sightings that confirm an object.")]


def replay(
    result: Annotated[Path, Argument(help="A result set, such as one of the `drive` suite.")],
    latency_ms: o.TypedLatency = None,
    speed: Speed = None,
    stopping_m: Stopping = None,
    confirm: Confirm = 2,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write each object's confirmation, as CSV.")
    ] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Replay a result set at each network's own frame rate, with late answers and lost frames."""
    from harness.reports.replay import replay_page
    from harness.reports.terminal import print_page
    from harness.store.spreadsheet import write_csv

    played = harness.replay(
        result, latency_ms=latency_ms, speed=speed, stopping_m=stopping_m, confirm=confirm
    )
    if out:
        write_csv(played.objects, out, Writer("replay", [result], overwrite))
    print_page(replay_page(played))

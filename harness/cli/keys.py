from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

Keys = Annotated[
    Path | None,
    Option("--keys", metavar="DIR", help="From `eyechart keys`. Needed for any but loopback."),
]


def keys(folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write.")]) -> None:
    """Make the keys for both ends of a link between machines."""
    from sim_bridge.link.keys import make_keys

    make_keys(folder)
    echo(
        f"Wrote keys in {folder}. Copy server.key_secret and client.key to the machine that "
        "serves, and give both ends --keys."
    )

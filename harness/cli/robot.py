"""The commands that make what is copied to a robot: a network's bundle, and keys."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import harness
from harness.cli import options as o

Keys = Annotated[
    Path | None,
    Option("--keys", metavar="DIR", help="From `eyechart keys`. Needed for any but loopback."),
]


@o.job_options("labels", "input_sizes", "alerts", "use_alerts", "confidence")
def bundle(
    options: o.Options,
    network: Annotated[str, Argument(help="A model file, a card, a folder or a built-in's name.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to copy to the robot.")],
    overwrite: o.Overwrite = False,
) -> None:
    """Write a network for the robot: its model, its card in full, and its alert."""
    from harness.inference.runtimes import runtime_for
    from harness.networks.catalog import load_networks

    folder = harness.bundle(network, out, overwrite=overwrite, **options)
    (written,) = load_networks([folder])
    assert written.card
    alert = "with its alert" if written.alert else "with no alert"
    echo(f"Wrote {folder}: {written.name} at confidence {written.confidence:g}, {alert}.")
    package = runtime_for(written.card.model, written.card.runtime).package
    echo(f"On the robot, run: pip install --no-deps {package}")
    echo(f"Then load it with harness.robot.Group({str(folder)!r}).")


def keys(folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write.")]) -> None:
    """Make the keys for both ends of a link between machines."""
    from sim_bridge.link.keys import make_keys

    make_keys(folder)
    echo(
        f"Wrote keys in {folder}. Copy server.key_secret and client.key to the machine that "
        "serves, and give both ends --keys."
    )

from contextlib import closing
from typing import Annotated

from typer import Option, Typer

from harness.cli.robot import Keys

serve = Typer(help="Answer a harness on another machine.", no_args_is_help=True)
Listen = Annotated[str, Option(metavar="tcp://HOST:PORT", help="Port 0 picks a free one.")]


@serve.command()
def sim(
    simulator: Annotated[str, Option(metavar="builtin|eyesim[:PORT]")] = "builtin",
    listen: Listen = "tcp://127.0.0.1:34730",
    keys: Keys = None,
) -> None:
    """Serve a simulator on this machine to `run --simulator tcp://HOST:PORT`."""
    from sim_bridge.link.simulator import serve_simulator
    from sim_bridge.opening import open_simulator

    with closing(open_simulator(simulator)) as opened:
        serve_simulator(opened, listen, keys)


@serve.command()
def robot(listen: Listen = "tcp://127.0.0.1:34731", keys: Keys = None) -> None:
    """Time networks on this machine for `run --device tcp://HOST:PORT`."""
    from harness.robot.service import serve_robot

    serve_robot(listen, keys)

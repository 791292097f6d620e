"""`eyechart serve robot`, for a robot without the harness's other dependencies."""

from argparse import ArgumentParser
from pathlib import Path

from harness.core.errors import InputError
from harness.robot.service import DEFAULT_ADDRESS, serve_robot
from sim_bridge.errors import SimulatorError

parser = ArgumentParser("python -m harness.robot", description="Time networks for a host.")
parser.add_argument("--listen", default=DEFAULT_ADDRESS, metavar="tcp://HOST:PORT")
parser.add_argument("--keys", type=Path, metavar="DIR", help="needed for any but loopback")
arguments = parser.parse_args()
try:
    serve_robot(arguments.listen, arguments.keys)
except (InputError, SimulatorError) as error:
    parser.exit(2, f"error: {error}\n")

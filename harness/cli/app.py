"""The `eyechart` command."""

import sys
import traceback

from typer import Typer

from harness.cli.alert import alert
from harness.cli.cache import cache
from harness.cli.compare import compare
from harness.cli.export import export
from harness.cli.eyesim import eyesim
from harness.cli.head_start import collect_seldom
from harness.cli.init import init
from harness.cli.inspect import inspect
from harness.cli.keys import keys
from harness.cli.limits import limits
from harness.cli.listing import list_builtin
from harness.cli.nightly import nightly
from harness.cli.preview import preview
from harness.cli.promote import promote
from harness.cli.realism import realism
from harness.cli.record import record
from harness.cli.replay import replay
from harness.cli.report import report
from harness.cli.run import run
from harness.cli.score import score
from harness.cli.serve import serve
from harness.cli.train import train
from harness.core.errors import InputError
from sim_bridge.errors import SimulatorError

app = Typer(
    help="An eye test for a robot's detectors.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    init,
    run,
    compare,
    report,
    limits,
    replay,
    realism,
    nightly,
    promote,
    score,
    inspect,
    preview,
    record,
    export,
    train,
):
    app.command()(command)
app.command("list")(list_builtin)
app.add_typer(alert, name="alert")
app.command()(keys)
app.add_typer(serve, name="serve")
app.add_typer(eyesim, name="eyesim")
app.add_typer(cache, name="cache")


def main() -> None:
    collect_seldom()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # for file names
    try:
        app(prog_name="eyechart")
    except (InputError, SimulatorError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}." if named else error  # type: ignore[union-attr]
        print(f"error: {message}", file=sys.stderr)
        sys.exit(2)
    except Exception:  # a fault of ours must not pass for a regression, which exits 1
        traceback.print_exc()
        sys.exit(3)

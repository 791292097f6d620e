"""The `eyechart` command."""

import atexit
import gc
import sys
import traceback
from typing import Any

from typer import Typer
from typer.core import TyperGroup

from harness.cli import running, sources, training
from harness.cli.comparing import compare
from harness.cli.eyesim import eyesim
from harness.cli.labelling import suggest
from harness.cli.limits import limits
from harness.cli.options import Command, GroupedOptions
from harness.cli.replay import realism, replay
from harness.cli.reporting import report
from harness.cli.robot import bundle, keys
from harness.cli.serve import serve
from harness.core.errors import InputError
from sim_bridge.errors import SimulatorError

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_TASKS = {
    "Test networks": ("run", "limits", "score", "cache"),
    "Read the results": ("compare", "report", "suggest", "replay", "realism"),
    "Catch regressions": ("init", "nightly", "promote"),
    "Look at inputs, and convert them": ("list", "inspect", "preview", "record", "export"),
    "Train detectors and alerts": ("train", "alert"),
    "Use a robot or another simulator": ("bundle", "keys", "serve", "eyesim"),
}


class _CommandsByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for task, names in _TASKS.items():
            rows = [(f"{name:<7}", self.commands[name].get_short_help_str(200)) for name in names]
            with formatter.section(task):
                formatter.write_dl(rows)


app = Typer(
    cls=_CommandsByTask,
    help="An eye test for a robot's detectors.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS: list[Command] = [limits, suggest, compare, report, replay, realism, bundle]
for command in (*running.COMMANDS, *sources.COMMANDS, *_COMMANDS):
    app.command(cls=GroupedOptions)(command)
app.command()(training.train)
app.command()(keys)
app.command("list")(sources.list_builtin)
app.add_typer(training.alert, name="alert")
app.add_typer(serve, name="serve")
app.add_typer(eyesim, name="eyesim")
app.add_typer(running.cache, name="cache")


def main() -> None:
    # Modules and labels are many objects and no garbage, and at exit nothing needs collecting.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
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

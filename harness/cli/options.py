"""Gives a command options of the job's one definition, and holds a few others that are shared."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harness.api.project import PROJECT_FILE
from harness.runner.job import OPTIONS

Command = Callable[..., None]
Options = dict[str, Any]

ResultFolder = Annotated[
    Path | None,
    Option(
        "--out", metavar="DIR", help="The result set's folder. By default a new one in results/."
    ),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]
TypedLatency = Annotated[
    list[str] | None,
    Option("--latency-ms", metavar="NETWORK=MS", help="Replaces a measured latency. Repeatable."),
]
_PROJECT = {
    "project": Annotated[
        Path | None, Option(metavar="FILE", help=f"Read this in place of {PROJECT_FILE}.")
    ],
    "no_project": Annotated[bool | None, Option("--no-project", help=f"Ignore {PROJECT_FILE}.")],
}


def _annotation(name: str) -> Any:
    option = OPTIONS[name]
    kind: Any = list[option.kind] if option.many else option.kind  # type: ignore[name-defined]
    if name == "sources":
        return Annotated[kind | None, Argument(metavar="[SOURCE]...", help=option.help)]
    flags = option.flags.split()
    shown = Option(*flags, metavar=option.metavar, help=option.help, show_default=False)
    return Annotated[kind | None, shown]


def job_options(*names: str, project: bool = True) -> Callable[[Command], Command]:
    """The command takes these options, or with no name all. Those typed arrive as `options`."""

    def decorate(command: Command) -> Command:
        added = {name: _annotation(name) for name in names or OPTIONS} | (
            _PROJECT if project else {}
        )

        @wraps(command)
        def with_options(**values: Any) -> None:
            typed = {name: value for name in added if (value := values.pop(name)) is not None}
            if project:
                typed.setdefault("project", not typed.pop("no_project", False))
            command(options=typed, **values)

        keyword = inspect.Parameter.KEYWORD_ONLY
        own = inspect.signature(command).parameters.values()
        parameters = [one.replace(kind=keyword) for one in own if one.name != "options"]
        parameters += [
            inspect.Parameter(name, keyword, default=None, annotation=annotation)
            for name, annotation in added.items()
        ]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {one.name: one.annotation for one in parameters}
        return with_options

    return decorate

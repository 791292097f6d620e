"""Gives a command options of the job's one definition, and holds a few others that are shared."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from harness.api.project import PROJECT_FILE
from harness.runner.job import OPTIONS, WORK

Command = Callable[..., None]
Decorator = Callable[[Command], Command]
Options = dict[str, Any]

ResultFolder = Annotated[
    Path | None,
    Option(metavar="DIR", help="The result set's folder. By default a new one in results/."),
]
Details = Annotated[
    bool, Option("--details", help="Show every table: by condition, class, size and distance.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]


class GroupedOptions(TyperCommand):
    """Lists options under headings. Typer does so only with Rich, which is slow to import."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for one in self.get_params(ctx):
            if record := one.get_help_record(ctx):
                usual = "Arguments" if one.param_type_name == "argument" else "Options"
                groups.setdefault(getattr(one, "rich_help_panel", None) or usual, []).append(record)
        for heading in filter(groups.get, groups):
            with formatter.section(heading):
                formatter.write_dl(groups[heading], col_max=24)


def option(default: Any, metavar: str | None, help: str | None = None, *flags: str) -> Any:
    """An option of one command alone."""
    return Option(default, *flags, metavar=metavar, help=help)


def _optional(kind: Any, group: str, *flags: str, **shown: Any) -> Any:
    """The annotation of an option that is None unless typed. `--help` lists it under `group`."""
    return Annotated[kind | None, Option(*flags, rich_help_panel=group, **shown)]


_REPLAY = {
    name: _optional(kind, "Replay at each network's frame rate", metavar=metavar, help=text)
    for name, kind, metavar, text in (
        ("latency_ms", list[str], "NETWORK=MS", "Replaces a measured latency. Repeatable."),
        ("speed", float, "M/S", "Replay at this speed, and not as it was driven."),
        ("stopping_m", float, "M", "The stopping distance. By default from --braking."),
        ("braking", float, "M/S²", "How hard the robot brakes. 0.5 by default."),
        ("confirm", int, "N", "Sightings that confirm an object. 2 by default."),
    )
}
_PROJECT = {
    "project": _optional(Path, WORK, metavar="FILE", help=f"Read this in place of {PROJECT_FILE}."),
    "no_project": _optional(bool, WORK, "--no-project", help=f"Ignore {PROJECT_FILE}."),
}


def _annotation(name: str) -> Any:
    record = OPTIONS[name]
    kind: Any = list[record.kind] if record.many else record.kind  # type: ignore[name-defined]
    if name == "sources":
        return Annotated[kind | None, Argument(metavar="SOURCE", help=record.help)]
    flags = record.flags.split()
    return _optional(kind, record.group, *flags, metavar=record.metavar, help=record.help)


def _adding(parameter: str, added: Mapping[str, Any], with_own: bool = False) -> Decorator:
    """Adds options to a command. Those that are typed arrive together, as its `parameter`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**values: Any) -> None:
            typed = {name: value for name in added if (value := values.pop(name)) is not None}
            if "project" in added:
                typed.setdefault("project", not typed.pop("no_project", False))
            command(**{parameter: typed | values if with_own else typed}, **values)

        keyword = inspect.Parameter.KEYWORD_ONLY
        own = inspect.signature(command).parameters.values()
        parameters = [one.replace(kind=keyword) for one in own if one.name != parameter]
        parameters += [
            inspect.Parameter(name, keyword, default=None, annotation=annotation)
            for name, annotation in added.items()
        ]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {one.name: one.annotation for one in parameters}
        return with_options

    return decorate


def job_options(*names: str, project: bool = True, with_own: bool = False) -> Decorator:
    """The command takes these options, or with no name all. Those typed arrive as `options`.

    `with_own` adds the command's own parameters to them, for a function that takes the same.
    """
    added = {name: _annotation(name) for name in names or OPTIONS}
    return _adding("options", added | (_PROJECT if project else {}), with_own)


replay_options = _adding("driving", _REPLAY)

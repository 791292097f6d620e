"""`eyechart.toml`: a project's job, under the options' own names."""

import glob
import json
import os
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.core.errors import InputError, unknown_name
from harness.core.files import read_text
from harness.runner.job import OPTIONS, SELF, Job, PathLike, listed

PROJECT_FILE = "eyechart.toml"
# Each may have a table of its own, whose options replace the file's for that command.
COMMANDS = ("run", "nightly", "limits", "fit", "pytest")
_MOST_BYTES = 10**6
_TABLES = ("map", "tolerances")
_MAY_BE_PATHS = ("sources", "networks", "reference")
_AFTER_FILE = re.compile(r"(?<=\.py):.*|@[0-9xX×]+$")  # as in mine.py:Detector and best.onnx@320
_KINDS = {bool: "true or false", int: "a whole number", float: "a number"}


def _key_names() -> dict[str, tuple[str, bool]]:
    """Each key's option, and whether the key is that of a switch's `off` flag."""
    spellings = {name: (name, False) for name in OPTIONS}
    for name, option in OPTIONS.items():
        for place, flag in enumerate(option.flags.split()[0].split("/")):
            spellings[flag[2:].replace("-", "_")] = name, place == 1
    return spellings


def find_project(folder: Path) -> Path | None:
    """In `folder`, or above it within its git repository."""
    folders = [folder.absolute(), *folder.absolute().parents]
    top = next((place for place, one in enumerate(folders) if (one / ".git").exists()), 0)
    found = (one / PROJECT_FILE for one in folders[: top + 1])
    return next((Path(os.path.relpath(path)) for path in found if path.is_file()), None)


def _from_folder(folder: Path, name: str, value: Any) -> Any:
    """Paths in the file are relative to its folder."""
    if not isinstance(value, str) or value.startswith("~") or folder == Path():
        return value
    if (name, value) == ("reference", SELF):
        return value
    if name == "conditions":  # `fog` is a condition, even beside a folder of that name
        parts = map(str.strip, value.split(","))
        return ",".join(os.path.join(folder, one) if ".py:" in one else one for one in parts)
    file = _AFTER_FILE.sub("", value)
    is_path = OPTIONS[name].kind is Path or (
        name in _MAY_BE_PATHS
        and ("/" in file or os.path.exists(folder / file) or glob.glob(file, root_dir=folder))
    )
    return os.path.join(folder, value) if is_path else value


def _checked(path: Path, key: str, name: str, value: Any) -> Any:
    option = OPTIONS[name]
    if name in _TABLES and isinstance(value, dict):
        return value
    accepted = {float: (int, float), Path: (str,)}.get(option.kind, (option.kind,))
    if name == "input_sizes":
        accepted = (int, str)
    values = listed(value) if option.many else [value]
    for one in values:
        if type(one) not in accepted:
            wanted = _KINDS.get(option.kind, "text in quotes")
            raise InputError(f"{path}: `{key}` takes {wanted}, not {one!r:.60}.")
    values = [_from_folder(path.parent, name, one) for one in values]
    return values if option.many else values[0]


def _options(path: Path, table: Mapping[str, Any]) -> dict[str, Any]:
    options, spellings = dict[str, Any](), _key_names()
    for key, value in table.items():
        if (spelling := spellings.get(key.replace("-", "_"))) is None:
            raise InputError(f"{path}: {unknown_name('option', key, [*OPTIONS, *COMMANDS])}")
        name, is_off_flag = spelling
        if name in options:
            raise InputError(f"{path}: `{name}` is given twice, once as `{key}`. Keep one.")
        value = _checked(path, key, name, value)
        options[name] = not value if is_off_flag else value
    for name in (name for name in _TABLES if isinstance(options.get(name), dict)):
        # TOML puts every line that follows a [heading] in that table.
        for key in options[name].keys() & OPTIONS.keys() - {"latency"}:
            # A class or a network may have an option's name.
            if not isinstance(options[name][key], str if name == "map" else dict):
                raise InputError(f"{path}: `{key}` comes after [{name}]. Move it above that line.")
    return options


def read_project(path: Path, command: str) -> list[dict[str, Any]]:
    """The options for all commands, and then those for this one."""
    try:
        content = tomllib.loads(read_text(path, _MOST_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from error
    tables = [name for name in COMMANDS if isinstance(content.get(name), dict)]
    own = {name: _options(path, content.pop(name)) for name in tables}
    shared = {"results": path.parent / Job.results} | _options(path, content)
    return [shared, own.get(command, {})]


def project_layers(
    command: str, project: PathLike | bool | None, options: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """`project` is a file, or whether to look for one.

    By default a call looks for one if it names neither a source nor a network.
    """
    if project is None:
        project = not (options.get("sources") or options.get("networks"))
    path = (find_project(Path()) if project else None) if isinstance(project, bool) else project
    return read_project(Path(path), command) if path else []


def job_for(
    command: str,
    sources: Sequence[Any],
    options: Mapping[str, Any],
    only: Collection[str] = OPTIONS,
) -> Job:
    """A call's options on top of its project's, of which `only` these count."""
    own: dict[str, Any] = dict(options) | ({"sources": sources} if sources else {})
    layers = project_layers(command, own.pop("project", None), own)
    return Job.of(*({name: one[name] for name in one if name in only} for one in layers), own)


def _toml_value(value: Any) -> str:
    """JSON's texts, numbers and lists are TOML's too."""
    if isinstance(value, Mapping):
        pairs = (f"{_toml_value(key)} = {_toml_value(one)}" for key, one in value.items())
        return f"{{ {', '.join(pairs)} }}"
    return json.dumps(value, ensure_ascii=False, default=Path.as_posix)


def as_toml(options: Mapping[str, Any]) -> str:
    return "".join(f"{name} = {_toml_value(value)}\n" for name, value in options.items())

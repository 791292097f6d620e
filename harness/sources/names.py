"""What users call a source: a built-in name or a path, and how a result set spells it."""

import os
from pathlib import Path
from urllib.parse import quote, unquote

from harness.core.errors import InputError, unknown_name
from harness.core.files import SCENARIOS, SUITES
from harness.core.frames import as_text
from harness.sources.bags import split_topic

BUILTIN = "builtin:"
# Starts a stored path whose bytes are not UTF-8, and so are percent-encoded.
_ENCODED = "file:"
DEFAULT_SUITE = f"{BUILTIN}quick"


def builtin_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SCENARIOS.glob("*.yaml"))}


def builtin_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SUITES.glob("*.yaml"))}


def ambiguous(name: str) -> str:
    return (
        f"'{name}' is both a built-in name and a file or folder here. "
        f"Write ./{name} for yours, or {BUILTIN}{name} for the built-in one."
    )


def _builtin(name: str | Path) -> Path | None:
    if isinstance(name, Path):
        return None
    builtin, bare = builtin_suites() | builtin_scenarios(), name.removeprefix(BUILTIN)
    if name in builtin and os.path.exists(name):
        raise InputError(ambiguous(name))
    if bare != name and bare not in builtin:
        raise InputError(unknown_name("built-in source", bare, builtin))
    return builtin.get(bare)


def _path(name: str | Path) -> Path:
    if isinstance(name, str) and name.startswith(_ENCODED) and not os.path.exists(name):
        return Path(unquote(name.removeprefix(_ENCODED), errors="surrogateescape"))
    return Path(os.path.expanduser(name))


def source_path(name: str | Path) -> Path:
    """A `Path` is always a path. Text may also be a built-in name. A bag's may end in a topic."""
    path = _builtin(name) or _path(name)
    if os.path.exists(split_topic(path)[0]):
        return path
    if isinstance(name, Path) or os.sep in name or path.suffix:
        raise InputError(f"{path}: no such file or folder.")
    builtin = builtin_suites() | builtin_scenarios()
    raise InputError(unknown_name("source", name, builtin) + " Or give a path.")


def stored_name(name: str | Path) -> str:
    """The spelling that always leads back to the same source, whatever else appears here."""
    if builtin := _builtin(name):
        return BUILTIN + builtin.stem
    path = _path(name).absolute()
    if os.pardir in path.parts:  # which leads out of a link's target, not out of the link
        path = path.resolve()
    is_inside = path.is_relative_to(Path.cwd())
    spelling = os.path.join(os.curdir, *path.relative_to(Path.cwd()).parts) if is_inside else path
    text = str(spelling)
    return text if as_text(text) == text else _ENCODED + quote(os.fsencode(text))

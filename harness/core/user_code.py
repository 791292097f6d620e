"""Loads a user's own code, and keeps workers from running an older copy of it."""

import os
import runpy
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from harness.core.errors import InputError
from harness.core.workers import stop_workers

_file_times: dict[str, object] = {}


def refresh_workers() -> None:
    """Workers outlive a run, and keep the modules and the search path that they started with."""
    installed = (sys.prefix, sys.base_prefix)
    files = (
        vars(module).get("__file__")
        for module in list(sys.modules.values())
        if hasattr(module, "__dict__")
    )
    own = [file for file in files if isinstance(file, str) and not file.startswith(installed)]
    now: dict[str, object] = {
        file: os.stat(file).st_mtime_ns for file in own if os.path.isfile(file)
    }
    now["sys.path"] = list(sys.path)
    if not _file_times or any(_file_times.get(name, state) != state for name, state in now.items()):
        stop_workers()
    _file_times.update(now)


def load_named(module: str, name: str) -> Any:
    """`module` is a .py file, or a module that is installed or in the working folder."""
    path = Path(module if module.endswith(".py") else f"{module.replace('.', '/')}.py")
    try:
        if path.is_file() and (folder := str(path.absolute().parent)) not in sys.path:
            sys.path.append(folder)  # for its own imports
        names = (
            runpy.run_path(str(path))
            if path.is_file()
            else vars(import_module(module.removesuffix(".py")))
        )
    except Exception as error:  # the user's code may raise anything
        raise InputError(
            f"{module}: cannot be loaded ({type(error).__name__}: {error})."
        ) from error
    if name not in names:
        raise InputError(f"{module}: defines no `{name}`. Check the name after the colon.")
    return names[name]

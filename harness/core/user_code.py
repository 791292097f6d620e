"""Loads a user's own code."""

import runpy
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from harness.core.errors import InputError


def module_file(module: str) -> Path:
    return Path(module if module.endswith(".py") else f"{module.replace('.', '/')}.py")


def load_named(module: str, name: str) -> Any:
    """`module` is a .py file, or a module that is installed or in the working folder."""
    path = module_file(module)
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

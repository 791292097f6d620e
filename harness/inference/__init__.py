"""Runs a network on an image. Needs only NumPy, OpenCV and a runtime, so that it fits on a Pi."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any


def records_in(package: str, name: str) -> dict[str, Any]:
    """A table of the record called `name` in each of a package's files, by the file's name."""
    files = (entry.name for entry in iter_modules(import_module(package).__path__))
    modules = {file: import_module(f"{package}.{file}") for file in files}
    return {file: vars(module)[name] for file, module in modules.items() if name in vars(module)}

"""eyechart: an eye test for a robot's detectors.

`__init__.pyi` lists the public names. Each loads when first used, so that a robot and `--help`
import only what they need. A robot has no lazy-loader, which would otherwise do this.
"""

import re
from importlib import import_module
from pathlib import Path

_STUB = Path(__file__).with_suffix(".pyi").read_text("utf-8")
_MODULES = {name: module for module, name in re.findall(r"from (\S+) import (\w+)", _STUB)}


def __dir__() -> list[str]:
    return list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'harness' has no attribute '{name}'")
    return getattr(import_module(_MODULES[name]), name)

"""What a process works with, as far as that can change a result."""

import platform
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import packages_distributions, version

import cv2
import numpy as np

from harness.core.machine import processor
from harness.runner.keys import code_key
from harness.sources.scenarios.simulated import builtin_simulator

Facts = Mapping[str, str]
_distributions = cache(packages_distributions)
_version = cache(version)


@cache
def software() -> Facts:
    return {
        "eyechart's code": code_key(),
        "Python": ".".join(platform.python_version_tuple()[:2]),
        "numpy": np.__version__,
        "OpenCV": cv2.__version__,
    }


def hardware(renders: bool) -> Facts:
    """Each processor rounds in its own way, and each GL driver draws in its own."""
    renderer = {"renderer": builtin_simulator().identity()} if renders else {}
    return {"processor": processor()} | renderer


def loaded_modules() -> set[str]:
    return {name for name in list(sys.modules) if "." not in name}


def library_versions(modules: Iterable[str]) -> Facts:
    return {name: _version(name) for one in modules for name in _distributions().get(one, ())}


def difference(there: Facts, here: Facts) -> str:
    """Empty where they agree on all that both know."""
    return "; ".join(
        f"{name} is {there[name]}, not {here[name]}"
        for name in sorted(there.keys() & here.keys())
        if there[name] != here[name]
    )

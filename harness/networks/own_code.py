"""A user's Python detector, named as `mine.py:Detector`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cloudpickle

from harness.core.boxes import Array, Detections, Detector
from harness.core.errors import InputError
from harness.core.user_code import load_named
from harness.networks.network import Network

CODE_NAME = re.compile(r"(.+\.py):([^\W\d]\w*)")


def _made(file: str, name: str) -> Any:
    """The name may be that of a detector, of its class, or of a function that returns one."""
    found = load_named(file, name)
    if not (isinstance(found, type) or (callable(found) and not hasattr(found, "detect"))):
        return found
    try:
        return found()
    except Exception as error:  # the user's code may raise anything
        raise InputError(
            f"{file}: {name}() failed ({type(error).__name__}: {error}). "
            "It is called with no arguments, and must give a detector."
        ) from error


@dataclass
class _MadeInWorker:
    """For a detector that cannot be copied, such as one that holds an open model."""

    file: str
    name: str
    classes: Sequence[str | None]
    _detector: Detector | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_detector": None}

    def detect(self, image: Array) -> Detections:
        self._detector = self._detector or _made(self.file, self.name)
        return self._detector.detect(image)


def load_code(file: str, name: str) -> Network:
    path = Path(file).expanduser()
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    detector = _made(str(path), name)
    network = Network.of_detector(detector)
    try:
        cloudpickle.dumps(detector)
    except Exception:  # each library refuses in its own way
        remade = _MadeInWorker(str(path.absolute()), name, network.classes)
        network = replace(network, detector=remade)
    own_name = getattr(detector, "name", name)
    return replace(network, name=own_name, origin=f"{path}:{name}", files=(path,))

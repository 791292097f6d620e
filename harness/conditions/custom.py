"""A user's own function as a condition: `f(image, severity)`, with `rng` if it asks for one."""

import inspect
import random
import uuid
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness.conditions.catalog import Condition
from harness.core.boxes import Array
from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.frames import Frame
from harness.core.randomness import Randomness

Function = Callable[..., Array]


@dataclass(frozen=True)
class CustomCondition(Condition):
    # A function's answer depends on anything it can reach, so no two runs share cached results.
    run_key: str = ""

    def quantity(self, severity: float) -> float:
        return severity


@dataclass(frozen=True, eq=False)
class _Checked:
    name: str
    function: Function
    takes_rng: bool

    def __call__(self, frame: Frame, severity: float, randomness: Randomness) -> Array:
        # Augmentation libraries draw from the global generators.
        seed = int(randomness.keyed("global", frame.info.frame).integers(2**32))
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        level = int(severity) if severity.is_integer() else severity  # whole ones can index a list
        try:
            extra = {"rng": randomness.frame} if self.takes_rng else {}
            image = np.asarray(self.function(frame.image.copy(), level, **extra))
        except Exception as error:  # the user's code may raise anything
            raise InputError(
                f"condition {self.name}:{severity:g} raised {type(error).__name__}: {error}. "
                f"It is called as {self.name}(image, severity)."
            ) from error
        if image.shape != frame.image.shape or image.dtype != np.uint8:
            raise InputError(
                f"condition {self.name} returned {image.dtype} of shape {image.shape}. Return "
                f"uint8 of the shape it was given, {frame.image.shape}, so that the boxes fit."
            )
        return np.ascontiguousarray(image)


def custom_condition(name: str, function: Function) -> CustomCondition:
    try:
        takes_rng = "rng" in inspect.signature(function).parameters
    except ValueError:  # compiled functions have no signature
        takes_rng = False
    try:
        version = digest(inspect.getsource(function))
    except (OSError, TypeError):  # without its text, nothing shows that two runs compare
        version = uuid.uuid4().hex
    apply = _Checked(name, function, takes_rng)
    return CustomCondition(
        name, "own", apply, (1, 2, 3, 4, 5), "severity {:g}", version, uuid.uuid4().hex
    )

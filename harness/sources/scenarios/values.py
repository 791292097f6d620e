"""The values that a scenario can hold: numbers, ranges such as `200..300`, and choices."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from harness.core.errors import unknown_name

_LARGEST = 1e6


@dataclass(frozen=True)
class Span:
    low: float
    high: float

    def draw(self, rng: np.random.Generator) -> float:
        return float(rng.uniform(self.low, self.high))

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2


def _span(value: object) -> Span:
    if isinstance(value, Span):
        return value
    try:
        ends = [float(end) for end in str(value).split("..")]
    except ValueError:
        ends = []
    if len(ends) not in (1, 2) or "..." in str(value) or not all(map(math.isfinite, ends)):
        raise ValueError(f"expected a number, or a range such as 200..300, not {value!r:.60}")
    if max(map(abs, ends)) > _LARGEST:
        raise ValueError(f"{value} is beyond the limit of {_LARGEST:,.0f}")
    return Span(min(ends), max(ends))


def _positive(span: Span) -> Span:
    if span.low <= 0:
        raise ValueError(f"must be above 0, not {span.low:g}")
    return span


def _not_negative(span: Span) -> Span:
    if span.low < 0:
        raise ValueError(f"must be 0 or more, not {span.low:g}")
    return span


def named_path(folder: Path, name: str) -> Path:
    """A path that a file in `folder` names, on any system."""
    return folder / os.path.expanduser(name.replace("\\", "/"))


def as_list(value: object) -> Sequence[object]:
    return value if isinstance(value, list | tuple) else [value]


def numbers(*counts: int, example: str) -> BeforeValidator:
    def check(value: object) -> object:
        if not isinstance(value, list | tuple) or len(value) not in counts:
            raise ValueError(f"expected a list such as {example}, not {value!r:.60}")
        return value

    return BeforeValidator(check)


Number = Annotated[Span, PlainValidator(_span)]
Positive = Annotated[Number, AfterValidator(_positive)]
NotNegative = Annotated[Number, AfterValidator(_not_negative)]


class Strict(BaseModel):
    """Refuses a misspelt key, and says what was probably meant."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, argument: Any) -> Any:
        for key in argument if isinstance(argument, dict) else ():
            if key not in cls.model_fields:
                message = unknown_name("key", str(key), cls.model_fields)
                raise PydanticCustomError(
                    "value_error", "{message}", {"message": message, "key": key}
                )
        return argument

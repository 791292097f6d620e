"""Checks for the values in a card. Each returns its value in one spelling, or raises ValueError.

They stand in for a validation library, since a robot reads cards too and has none.
"""

import math
from collections.abc import Callable
from typing import Any

from harness.core.errors import unknown_name

Check = Callable[[Any], Any]


def expect(is_met: bool, what: str, value: Any) -> Any:
    if not is_met:
        raise ValueError(f"expected {what}, not {value!r:.60}")
    return value


def text(value: Any) -> Any:
    return expect(isinstance(value, str), "text in quotes", value)


def texts(value: Any) -> dict[str, str]:
    pairs = expect(isinstance(value, dict), "an object in { }", value).items()
    return {key: text(item) for key, item in pairs}


def flag(value: Any) -> bool:
    word = str(value).lower()
    expect(word in ("true", "false", "1", "0"), "true or false", value)
    return word in ("true", "1")


def number(value: Any) -> float:
    try:
        found = float(value)
    except (TypeError, ValueError, OverflowError):
        found = math.nan
    expect(math.isfinite(found), "a number", value)
    return found


def positive(value: Any) -> float:
    return float(expect(number(value) > 0, "a number greater than 0", value))


def fraction(value: Any) -> float:
    return float(expect(0 <= number(value) <= 1, "a number from 0 to 1", value))


def whole(low: int, high: float = math.inf) -> Check:
    def checked(value: Any) -> int:
        found, limit = number(value), f" to {high}" if high < math.inf else ""
        expect(low <= found <= high and found % 1 == 0, f"a whole number from {low}{limit}", value)
        return int(found)

    return checked


def one_of(*choices: str) -> Check:
    return lambda value: expect(value in choices, " or ".join(choices), value)


def list_of(check: Check, least: int = 0, most: float = math.inf) -> Check:
    """A lone value counts as a list of one."""

    def checked(value: Any) -> list[Any]:
        items = value if isinstance(value, list | tuple) else [value]
        expect(least <= len(items) <= most, f"from {least} to {most} values", value)
        return [check(item) for item in items]

    return checked


def row(*checks: Check) -> Check:
    def checked(value: Any) -> list[Any]:
        is_row = isinstance(value, list | tuple) and len(value) == len(checks)
        expect(is_row, f"a list of {len(checks)} values", value)
        return [check(item) for check, item in zip(checks, value, strict=True)]

    return checked


def section(**checks: Check) -> Check:
    """A JSON object in which every key is optional, and null is the same as absent."""

    def checked(value: Any) -> dict[str, Any]:
        found = {}
        for key, item in expect(isinstance(value, dict), "an object in { }", value).items():
            if key not in checks:
                raise ValueError(unknown_name("key", key, checks))
            try:
                if item is not None:
                    found[key] = checks[key](item)
            except ValueError as error:
                raise ValueError(f"{key}: {error}") from error
        return found

    return checked

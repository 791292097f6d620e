"""The one error that is the user's to mend, and the phrases that messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_NAMES_SHOWN = 5


class InputError(Exception):
    """Bad input or usage. The message names the file, the place and the remedy."""


class NetworkError(InputError):
    """One network failed on the machine that times it, which can still time the others."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> str:
    choices = list(known)
    close = get_close_matches(name, choices, n=1)
    guess = f" Did you mean '{close[0]}'?" if close else ""
    return f"unknown {what} '{name}'.{guess} Choose from: {', '.join(choices)}."


def first_few(names: Sequence[object]) -> str:
    """The first few, for a message."""
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(str, names[:_NAMES_SHOWN])) + more


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * bool(count != 1)}"

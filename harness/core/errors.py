"""The one error that is the user's to mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Bad input or usage. The message names the file, the place and the remedy."""


class NetworkError(InputError):
    """One network failed on the machine that times it, which can still time the others."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> str:
    choices = list(known)
    close = get_close_matches(name, choices, n=1)
    guess = f" Did you mean '{close[0]}'?" if close else ""
    return f"unknown {what} '{name}'.{guess} Choose from: {', '.join(choices)}."

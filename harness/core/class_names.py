"""Class names match whatever their case and separators."""

import unicodedata
from collections.abc import Container
from functools import lru_cache

# A network that knows only the broader class is scored on its kinds. Both sides are keys.
_BROADER = {"eyebotgreen": "eyebot", "eyebotblue": "eyebot"}


@lru_cache(maxsize=4096)
def class_key(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(letter for letter in folded if not (letter.isspace() or letter in "_-/"))


def known_as(key: str, known: Container[str]) -> str | None:
    """The key under which a network knows this class of the truth, if it does."""
    return next((name for name in (key, _BROADER.get(key, key)) if name in known), None)

"""Class names match whatever their case and separators."""

import unicodedata
from functools import lru_cache


@lru_cache(maxsize=4096)
def class_key(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(letter for letter in folded if not (letter.isspace() or letter in "_-./"))

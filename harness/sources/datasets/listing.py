"""Lists a data set's files, in the order that people number them."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path

_DIGITS = re.compile(r"([0-9]+)")


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def stem_of(name: str) -> str:
    """What an image and its label file have in common."""
    return os.path.splitext(folded(name))[0]


def counting_order(name: str) -> tuple[list[str | int], str]:
    """frame2 comes before frame10."""
    pieces = _DIGITS.split(stem_of(name))
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    if not os.path.isdir(folder):
        return []
    # Hidden files are a desktop's own, such as the ._name that macOS leaves beside each file.
    return [entry for entry in os.scandir(folder) if not entry.name.startswith((".", "__MACOSX"))]


def names_in(folder: Path, suffixes: Collection[str]) -> list[str]:
    wanted = tuple(suffixes)
    entries = (entry for entry in _entries(folder) if entry.name.lower().endswith(wanted))
    return sorted((entry.name for entry in entries if not entry.is_dir()), key=counting_order)


def folders_under(top: Path) -> Iterator[Path]:
    """`top` first. Links are followed, and each folder is given once."""
    pending, visited = [top], set()
    while pending:
        folder = pending.pop()
        if (real := os.path.realpath(folder)) not in visited:
            visited.add(real)
            yield folder
            names = [entry.name for entry in _entries(folder) if entry.is_dir()]
            pending += [folder / name for name in sorted(names, key=counting_order, reverse=True)]


def absolute(path: Path) -> Path:
    """With `..` worked out, so that its parents have names, but links left as they are."""
    return Path(os.path.abspath(path))


def endings(file: str) -> list[str]:
    """A stale path still ends in the right folders. The longest ending comes first."""
    parts = [part for part in file.replace("\\", "/").split("/") if part]
    return ["/".join(parts[start:]) for start in range(len(parts))]

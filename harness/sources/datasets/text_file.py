"""What the formats with a box on each line of text share."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.core.errors import InputError
from harness.core.files import read_text
from harness.sources.datasets.listing import names_in

# Text files that lie among labels and are none.
_OTHER_FILES = re.compile(
    r"(readme|licen[sc]e).*|classes|predefined_classes|labels|labelmap|notes|train|val|valid|trainval|test",
    re.IGNORECASE,
)
_LARGEST = 10**9


def label_files(folder: Path) -> list[str]:
    return [name for name in names_in(folder, (".txt",)) if not _OTHER_FILES.fullmatch(name[:-4])]


def cells(line: str) -> list[str]:
    """As a script or a spreadsheet parts them. Beside semicolons, a comma is a decimal mark."""
    separator = next((mark for mark in ";," if mark in line), None)
    return [cell.strip().strip('"') for cell in line.split(separator)]


def rows(
    path: Path, split: Callable[[str], list[str]] = str.split
) -> Iterator[tuple[str, list[str]]]:
    """The place and the columns of each line that says something."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if any(columns := split(line)) and not columns[0].startswith("#"):
            yield f"{path}:{number}", columns


def whole(place: str, what: str, text: str) -> int:
    """Scripts write 3 and 3.0 alike."""
    try:
        value = float(text)
    except ValueError:
        value = 0.5
    if not value.is_integer() or abs(value) > _LARGEST:
        raise InputError(f"{place}: the {what} must be a whole number, not {text!r:.40}.")
    return int(value)


def class_names(path: Path) -> list[str]:
    """A name a line."""
    names = [line.strip() for line in read_text(path).strip().splitlines()]
    if "" in names:
        raise InputError(
            f"{path}: a blank line among the classes makes their numbers uncertain. "
            "Remove it, or name that class."
        )
    return names

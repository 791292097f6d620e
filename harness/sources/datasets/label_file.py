"""A file that may hold labels, and the ways to parse one: as JSON, XML or rows of text."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from defusedxml import EntitiesForbidden
from defusedxml.ElementTree import DefusedXMLParser

from harness.core.errors import InputError
from harness.core.files import MOST_TEXT_BYTES, read_bytes, read_json, read_text
from harness.sources.datasets.data_set import class_name
from harness.sources.datasets.listing import names_in

# Names of text files that lie among labels. An image may have such a name too.
_OTHER_FILES = re.compile(
    r"(readme|licen[sc]e|copying).*|(predefined_)?classes|labels|labelmap|notes"
    r"|train|val|valid|validation|trainval|test",
    re.IGNORECASE,
)
_BOX_LINE = re.compile(rb"(\S+[ \t,;]+){1,3}(-?[0-9][-+0-9.e]*([ \t,;]+|\s*$)){4}", re.MULTILINE)
_LARGEST = 10**9
_DEEPEST = 1000


@dataclass(frozen=True)
class LabelFile:
    """Each parse is kept, so that telling its format and reading it share one."""

    path: Path
    images: Path | None = None  # where the user says that its images are
    # Where a whole folder is read, all of its files that have this one's suffix.
    siblings: Sequence[str] = ()

    @cached_property
    def group(self) -> list[Path]:
        """The files that make one data set, in a format that has a file for each image."""
        return [self.path.parent / name for name in self.siblings] or [self.path]

    @cached_property
    def json(self) -> Any:
        return read_json(self.path)

    @cached_property
    def xml(self) -> ElementTree.Element:
        return read_xml(self.path)

    @cached_property
    def first_rows(self) -> list[list[str]]:
        """Two, since the first may be a header."""
        return [columns for _, columns in islice(rows(self.path), 2)]


class _DepthLimit(ElementTree.TreeBuilder):
    _depth = 0

    def start(self, tag: Any, attributes: Any, /) -> ElementTree.Element:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise ValueError(f"nested over the limit of {_DEEPEST:,} deep")
        return super().start(tag, attributes)

    def end(self, tag: str, /) -> ElementTree.Element:
        self._depth -= 1
        return super().end(tag)


def _refuse_default(element: str, attribute: str, *_: object) -> None:
    """A default attribute is copied to every element, so it expands as an entity does."""
    raise EntitiesForbidden(attribute, None, None, None, None, None)


def read_xml(path: Path) -> ElementTree.Element:
    content, parser = read_bytes(path, MOST_TEXT_BYTES), None
    # The guarded parser is slow, and most files are too plain to need it. Zeros mean UTF-16.
    if content.count(b"<") > _DEEPEST or b"<!" in content or b"\0" in content:
        parser = DefusedXMLParser(target=_DepthLimit())
        parser.parser.AttlistDeclHandler = _refuse_default
    try:
        return ElementTree.fromstring(content, parser)
    except EntitiesForbidden as error:
        raise InputError(
            f"{path}: declares an entity or attribute, which could expand without limit. "
            "Write it out."
        ) from error
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: not valid XML ({error}).") from error


def _is_other_file(path: Path) -> bool:
    start = read_bytes(path, MOST_TEXT_BYTES).lstrip()[:200]
    # An image without objects has an empty file, and images are numbered.
    return not (_BOX_LINE.match(start) if start else any(map(str.isdigit, path.stem)))


def label_files(folder: Path) -> list[str]:
    """The text files that may hold labels."""
    return [
        name
        for name in names_in(folder, (".txt",))
        if not (_OTHER_FILES.fullmatch(name[:-4]) and _is_other_file(folder / name))
    ]


def cells(line: str) -> list[str]:
    """As a script or a spreadsheet separates them. Beside semicolons, a comma is a decimal mark."""
    separator = next((mark for mark in ";," if mark in line), None)
    return [cell.strip().strip('"').replace(",", ".") for cell in line.split(separator)]


def rows(
    path: Path, split: Callable[[str], list[str]] = str.split
) -> Iterator[tuple[str, list[str]]]:
    """The place and the columns of each line that says something."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if any(columns := split(line)) and not columns[0].startswith("#"):
            yield f"{path}:{number}", columns


def whole_number(place: str, what: str, text: str) -> int:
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
    return [class_name(str(path), name) for name in names]


def is_number(text: str) -> bool:
    return text.strip().lstrip("-").replace(".", "", 1).isdecimal()

"""Refuses XML that would grow far beyond its own size once it is parsed."""

from pathlib import Path
from xml.parsers import expat

from harness.core.errors import InputError
from harness.core.files import MOST_TEXT_BYTES, read_bytes

_DEEPEST = 1000


def read_xml_bytes(path: Path) -> bytes:
    content = read_bytes(path, MOST_TEXT_BYTES)
    # Most label files have too few tags to go that deep, and declare nothing. Zeros mean UTF-16.
    if content.count(b"<") <= _DEEPEST and b"<!" not in content and b"\0" not in content:
        return content
    parser, depth = expat.ParserCreate(), 0

    def refuse(problem: str) -> None:
        raise InputError(f"{path}:{parser.CurrentLineNumber}: {problem}")

    def step(change: int) -> None:
        nonlocal depth
        depth += change
        if depth > _DEEPEST:
            refuse(f"nested over the limit of {_DEEPEST:,} deep.")

    def declared(*_: object) -> None:
        refuse("declares an entity or attribute, which could expand without limit. Write it out.")

    parser.StartElementHandler = lambda name, attributes: step(1)
    parser.EndElementHandler = lambda name: step(-1)
    parser.EntityDeclHandler = parser.AttlistDeclHandler = declared
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise InputError(f"{path}: not valid XML ({error}).") from error
    return content

"""Label files: a name a line, `index name` lines, a .pbtxt label map, or a list of `names`."""

import ast
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.core.class_names import class_key
from harness.core.errors import InputError
from harness.core.files import read_json, read_text
from harness.core.yaml_file import YAML_SUFFIXES, YamlFile

Classes = tuple[str | None, ...]
MOST_LABEL_BYTES = 1_000_000
_MOST_CLASSES = 100_000
_PLACEHOLDERS = {"", "???", "na", "background", "unlabeled", "unlabelled"}
_INDEX = re.compile(r"[0-9]{1,100}")
# As a spreadsheet saves them too: in quotes, or with the number as 1.0.
_INDEXED = re.compile(r'"?(\d{1,9})(?:\.0*|[eE]\+?0+)?"?(?:\s*([:,;\t])\s*|\s+)(.*)')
_ITEM = re.compile(r"\bitem\s*:?\s*\{")
_TOKEN = re.compile(
    r"""#[^\n]*|([{}])|\b(id|name|display_name)\s*:\s*(?:"([^"\n]*)"|'([^'\n]*)'|([0-9]{1,9}))"""
)


class WrongCount(InputError):
    """The labels are those of a model with another number of classes."""


def _label_map(place: str, text: str) -> dict[int, str]:
    names, fields, depth = dict[int, str](), dict[str, str](), 0
    for brace, key, *values in _TOKEN.findall(text):
        depth += {"{": 1, "}": -1}.get(brace, 0)
        if key and depth == 1:  # deeper ones belong to keypoints
            fields[key] = "".join(values)
        elif brace == "}" and depth == 0:
            name = fields.get("display_name", fields.get("name"))
            if name is None or not fields.get("id", "").isdecimal() or int(fields["id"]) in names:
                raise InputError(
                    f"{place}: item {len(names) + 1} needs a name, and an id of its own."
                )
            names[int(fields["id"])], fields = name, {}
    if depth or not names:
        raise InputError(f"{place}: item {len(names) + 1} is not closed. Add its }}.")
    # A label map counts from 1, since 0 is the background.
    return {0: ""} | names


def _numbered(place: str, content: Any) -> dict[int, str]:
    names = content.get("names", content) if isinstance(content, dict) else content
    names = dict(enumerate(names)) if isinstance(names, list) else names
    pairs = names.items() if isinstance(names, dict) else ()
    if found := {int(key): str(name) for key, name in pairs if _INDEX.fullmatch(str(key))}:
        return found
    raise InputError(f"{place}: holds no list of class names. Give one name a line.")


def _spread(place: str, names: dict[int, str], classes: int | None) -> list[str]:
    """A name for each row, with "" in the gaps."""
    if max(names) > (classes or _MOST_CLASSES):
        raise WrongCount(
            f"{place}: has class {max(names)}, but the model has {classes or 'fewer'} classes. "
            "Give this model's own labels."
        )
    return [names.get(index, "") for index in range(max(names) + 1)]


def _by_number(place: str, lines: list[str]) -> dict[int, str] | None:
    """None where the lines are plain names, of which some may start with a number."""
    matches = [match for line in lines if (match := _INDEXED.fullmatch(line))]
    if len(matches) < len(lines) < 2 * sum(bool(match[2]) for match in matches):
        line = next(line for line in lines if not _INDEXED.fullmatch(line))
        raise InputError(
            f"{place}: '{line:.60}' has no number, but the others do. Mend or remove it."
        )
    if not 0 < len(matches) == len(lines) or min(int(match[1]) for match in matches) > 1:
        return None
    names = {int(match[1]): match[3].strip("\"',;") for match in matches}
    if len(names) < len(matches):
        raise InputError(f"{place}: two classes have the same number. Give each its own.")
    return names


def _rows(place: str, text: str, classes: int | None) -> list[str]:
    every = [line.strip() for line in text.strip().splitlines() if not line.startswith("#")]
    lines = [line for line in every if line.strip(",;")]
    if _ITEM.search(text):
        return _spread(place, _label_map(place, text), classes)
    if text.lstrip().startswith("{"):  # as Ultralytics embeds them
        names = re.search(r"""["']names["']\s*:\s*(\{[^{}]*\}|\[[^][]*\])""", text)
        try:
            return _spread(
                place, _numbered(place, ast.literal_eval(names[1] if names else text)), classes
            )
        except (SyntaxError, ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{place}: its names cannot be read. Give one a line.") from error
    if numbered := _by_number(place, lines):
        return _spread(place, numbered, classes)
    # Blank lines stand for unused classes only where the count needs them.
    rows = every if classes and len(lines) < classes <= len(every) <= classes + 1 else lines
    return [row.strip("\"',;") for row in rows]


def fitted_labels(place: str, names: Sequence[str | None], classes: int | None) -> Classes:
    """One entry for each of the model's classes; the count tells whether a first row is spare."""
    tidy = (" ".join((name or "").replace("\0", " ").split()) for name in names)
    rows = [None if class_key(name) in _PLACEHOLDERS else name for name in tidy]
    if not any(rows):
        raise InputError(f"{place}: names no class. Give one name a line.")
    if classes and len(rows) == classes + 1 and rows[0] is None:
        rows = rows[1:]
    if classes and len(rows) != classes:
        raise WrongCount(
            f"{place}: has {len(rows)} rows, but the model has {classes} classes. Give this "
            "model's own labels, one a line, with ??? for the background and each unused class."
        )
    return tuple(rows)


def parse_labels(place: str, text: str, classes: int | None) -> Classes:
    """`classes` is None for a model that does not show how many it has."""
    return fitted_labels(place, _rows(place, text, classes), classes)


def read_labels(path: Path, classes: int | None) -> Classes:
    place, suffix = str(path), path.suffix.lower()
    if path.is_file() and path.stat().st_size > MOST_LABEL_BYTES:
        raise InputError(f"{path}: over a label file's limit of {MOST_LABEL_BYTES:,} bytes.")
    if suffix not in (".json", *YAML_SUFFIXES):
        return parse_labels(place, read_text(path), classes)
    content = read_json(path) if suffix == ".json" else YamlFile(path).as_written()
    return fitted_labels(place, _spread(place, _numbered(place, content), classes), classes)

"""Label files: a name a line, `index name` lines, or a TensorFlow .pbtxt label map."""

import re

from harness.errors import InputError
from harness.names import class_key

_PLACEHOLDERS = {"", "???", "na", "background", "unlabeled", "unlabelled"}
_INDEXED = re.compile(r"(\d+)(?:\s*[:,]\s*|\s+)(\S.*)")
_ITEM = re.compile(r"\bitem\s*:?\s*\{(.*?)\}", re.DOTALL)
_FIELD = re.compile(r"""\b(id|name|display_name)\s*:\s*(?:"([^"]*)"|'([^']*)'|(\d+))""")


def _named(name: str) -> str | None:
    return None if class_key(name) in _PLACEHOLDERS else name


def _label_map(place: str, text: str) -> dict[int, str]:
    names = {}
    for item in _ITEM.findall(text):
        fields = {key: "".join(values) for key, *values in _FIELD.findall(item)}
        name = fields.get("display_name", fields.get("name"))
        if name is None or not fields.get("id", "").isdigit():
            raise InputError(f"{place}: every item needs an id and a name.")
        names[int(fields["id"])] = name
    return names


def _rows(place: str, text: str, classes: int) -> list[str]:
    """A name for each row, with "" in the gaps."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    indexed = [match for line in lines if (match := _INDEXED.fullmatch(line))]
    if _ITEM.search(text):
        # A label map counts from 1, since 0 is the background.
        names = {0: ""} | _label_map(place, text)
    elif len(indexed) == len(lines) > 0 and min(int(match[1]) for match in indexed) <= 1:
        names = {int(match[1]): match[2] for match in indexed}
    else:
        return lines
    if max(names) > classes:
        raise InputError(
            f"{place}: has class {max(names)}, but the model has {classes} classes. "
            "Give this model's own labels."
        )
    return [names.get(index, "") for index in range(max(names) + 1)]


def parse_labels(place: str, text: str, classes: int) -> tuple[str | None, ...]:
    """One entry for each of the model's classes; the count tells whether a first row is spare."""
    rows = [_named(row) for row in _rows(place, text, classes)]
    if len(rows) == classes + 1 and rows[0] is None:
        rows = rows[1:]
    if len(rows) != classes:
        raise InputError(
            f"{place}: has {len(rows)} rows, but the model has {classes} classes. "
            "Give this model's "
            "own labels, one a line, with ??? for each class that it does not use."
        )
    return tuple(rows)

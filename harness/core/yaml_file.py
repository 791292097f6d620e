"""Reads YAML into a pydantic model, with errors that give file and line."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import yaml

from harness.core.errors import InputError
from harness.core.files import read_text

if TYPE_CHECKING:
    from pydantic import BaseModel
    from pydantic_core import ErrorDetails

Model = TypeVar("Model", bound="BaseModel")
YAML_SUFFIXES = (".yaml", ".yml")
_MOST_BYTES = 4_000_000
_MOST_CHARACTERS = 1_000_000
_LONGEST_VALUE = 50_000
_MOST_VALUES = 200_000
_MOST_EXPANDED_CHARACTERS = 10_000_000
_DEEPEST = 20
_HINTS = {
    "\t": "Indent with spaces, not tabs.",
    "\xa0": "Replace its no-break spaces with plain ones.",
    ":[": "Put a space between : and [.",
    ":{": "Put a space between : and {.",
}


class _Extent(NamedTuple):
    values: int
    characters: int
    depth: int


_ENDLESS = _Extent(_MOST_VALUES, 0, 0)  # an alias inside what it stands for


def _check_size(path: Path, text: str) -> None:
    """Before anything is built. An alias counts as all that it stands for, each time it is used."""
    anchors: dict[str | None, _Extent] = {}
    opened: list[tuple[str | None, _Extent]] = []  # what had been counted when each list began
    values = characters = deepest = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        added, problem = _Extent(0, 0, 0), ""
        if isinstance(event, yaml.ScalarEvent):
            added = anchors[event.anchor] = _Extent(1, len(event.value), 0)
            if added.characters > _LONGEST_VALUE:
                problem = f"a value is longer than the limit of {_LONGEST_VALUE:,} characters"
        elif isinstance(event, yaml.AliasEvent):
            added = anchors.get(event.anchor, added)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, _Extent(values, characters, deepest)))
            added, anchors[event.anchor], deepest = _Extent(1, 0, 0), _ENDLESS, 0
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            anchors[anchor] = _Extent(
                values - before.values, characters - before.characters, deepest - len(opened)
            )
            deepest = max(deepest, before.depth)
        values, characters = values + added.values, characters + added.characters
        deepest = max(deepest, len(opened) + added.depth)
        if deepest > _DEEPEST:
            problem = f"nested over the limit of {_DEEPEST} deep"
        elif values > _MOST_VALUES or characters > _MOST_EXPANDED_CHARACTERS:
            problem = (
                f"with its aliases written out, over {_MOST_VALUES:,} values or "
                f"{_MOST_EXPANDED_CHARACTERS:,} characters, which is the limit"
            )
        if problem:
            raise InputError(f"{path}:{cast(yaml.Mark, event.start_mark).line + 1}: {problem}.")


def _check_keys(path: Path, node: yaml.Node) -> None:
    if isinstance(node, yaml.SequenceNode):
        for child in node.value:
            _check_keys(path, child)
    elif isinstance(node, yaml.MappingNode):
        keys = set()
        for key, value in node.value:
            place = f"{path}:{key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{place}: a key must be a name, not a list.")
            if key.value in keys:
                raise InputError(f"{place}: '{key.value}' is given twice. Keep one.")
            keys.add(key.value)
            _check_keys(path, value)


def _locate(node: yaml.Node, location: Sequence[int | str]) -> int:
    line = node.start_mark.line
    for step in location:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == step:
                    node, line = value, key.start_mark.line
                    break
        elif (
            isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value)
        ):
            node = node.value[step]
            line = node.start_mark.line
    return line + 1


def describe(error: "ErrorDetails") -> str:
    place = ".".join(step for step in error["loc"] if isinstance(step, str))
    if error["type"] == "missing":
        return f"{place} is missing. Add it."
    problem = error["msg"].removeprefix("Value error, ").rstrip(".")
    if error["type"] in ("model_type", "dataclass_type"):
        problem = "expected lines of `name: value`"
    if error["type"] != "value_error":
        problem += f", not {error['input']!r:.60}"
    return f"{place}: {problem}." if place else f"{problem}."


class YamlFile:
    def __init__(self, path: Path, text: str | None = None) -> None:
        """`text` stands for the file's own."""
        self.path = path
        text = read_text(path, _MOST_BYTES) if text is None else text
        if len(text) > _MOST_CHARACTERS:
            raise InputError(f"{path}: larger than the limit of {_MOST_CHARACTERS:,} characters.")
        try:
            _check_size(path, text)
            loader = yaml.CSafeLoader(text)
            root = loader.get_single_node()
            if root is None:
                raise InputError(f"{path}: the file is empty.")
            _check_keys(path, root)
            self._root = root
            self.content: Any = loader.construct_document(root)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            if "nesting depth" in str(error.problem):  # libyaml looks ahead, and has its own limit
                raise InputError(f"{path}: nested over the limit of {_DEEPEST} deep.") from error
            hint = "".join(f" {remedy}" for sign, remedy in _HINTS.items() if sign in text)
            raise InputError(
                f"{path}:{mark.line + 1 if mark else 1}: not valid YAML: {error.problem}.{hint}"
            ) from error
        except (yaml.YAMLError, ValueError) as error:
            raise InputError(f"{path}: not valid YAML: {error}") from error
        except (LookupError, AttributeError, TypeError, OverflowError) as error:
            raise InputError(
                f"{path}: not valid YAML: a value does not fit its type. Remove any !!tag."
            ) from error

    def as_written(self) -> Any:
        """The content with every value as text, so that a class called `no` stays `no`."""
        return yaml.BaseLoader("").construct_document(self._root)

    def place(self, location: Sequence[int | str]) -> str:
        return f"{self.path}:{_locate(self._root, location)}"

    def error(self, location: Sequence[int | str], message: str) -> InputError:
        return InputError(f"{self.place(location)}: {message}")

    def validated(self, model: type[Model]) -> Model:
        from pydantic import ValidationError  # slow to import, and YOLO's YAML never needs it

        try:
            return model.model_validate(self.content)
        except ValidationError as failure:
            first = failure.errors()[0]
            key = (first.get("ctx") or {}).get("key")
            raise self.error([*first["loc"], *([key] if key else [])], describe(first)) from failure

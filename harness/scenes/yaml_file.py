"""Reads YAML into a pydantic model, with errors that give file and line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from harness.errors import InputError
from harness.files import read_text

Model = TypeVar("Model", bound=BaseModel)
YAML_SUFFIXES = (".yaml", ".yml")
_MOST_CHARACTERS = 1_000_000
_MOST_VALUES = 200_000
_DEEPEST = 20


def _check_tree(path: Path, root: yaml.Node) -> None:
    """Counts aliases as often as they are used, since that is how often they are validated."""
    pending, seen = [(root, 0)], 0
    while pending:
        node, depth = pending.pop()
        seen += 1
        if seen > _MOST_VALUES or depth > _DEEPEST:
            raise InputError(
                f"{path}: over {_MOST_VALUES:,} values, or nested over {_DEEPEST} deep."
            )
        if isinstance(node, yaml.SequenceNode):
            pending += [(child, depth + 1) for child in node.value]
        elif isinstance(node, yaml.MappingNode):
            keys = set()
            for key, value in node.value:
                if str(key.value) in keys:
                    raise InputError(
                        f"{path}:{key.start_mark.line + 1}: '{key.value}' is given twice. Keep one."
                    )
                keys.add(str(key.value))
                pending.append((value, depth + 1))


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


def describe(error: ErrorDetails) -> str:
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
    def __init__(self, path: Path) -> None:
        self.path = path
        text = read_text(path)
        if len(text) > _MOST_CHARACTERS:
            raise InputError(f"{path}: larger than the limit of {_MOST_CHARACTERS:,} characters.")
        try:
            loader = yaml.SafeLoader(text)
            root = loader.get_single_node()
            if root is None:
                raise InputError(f"{path}: the file is empty.")
            _check_tree(path, root)
            self._root = root
            self.content: Any = loader.construct_document(root)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            hint = " Indent with spaces, not tabs." if "\\t" in str(error.problem) else ""
            hint += " Replace its no-break spaces with plain ones." * ("\xa0" in text)
            raise InputError(
                f"{path}:{mark.line + 1 if mark else 1}: not valid YAML: {error.problem}.{hint}"
            ) from error
        except (yaml.YAMLError, ValueError) as error:
            raise InputError(f"{path}: not valid YAML: {error}") from error
        except RecursionError as error:
            raise InputError(f"{path}: nested over {_DEEPEST} deep.") from error

    def as_written(self) -> Any:
        """The content with every value as text, so that a class called `no` stays `no`."""
        return yaml.BaseLoader("").construct_document(self._root)

    def error(self, location: Sequence[int | str], message: str) -> InputError:
        return InputError(f"{self.path}:{_locate(self._root, location)}: {message}")

    def validated(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.content)
        except ValidationError as failure:
            first = failure.errors()[0]
            key = (first.get("ctx") or {}).get("key")
            raise self.error([*first["loc"], *([key] if key else [])], describe(first)) from failure

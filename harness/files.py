"""Reading users' files, and writing ours so that a crash never leaves half of one."""

import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.errors import InputError


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(
            f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8."
        ) from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}:{error.lineno}:{error.colno}: not valid JSON ({error.msg})."
        ) from error
    except RecursionError as error:
        raise InputError(f"{path}: its JSON is nested too deeply.") from error


def safe_name(name: str) -> str:
    """A user's name as part of a file name."""
    return re.sub(r"[^\w.-]+", "-", name)[:80].strip(".-") or "unnamed"


def check_version(path: Path, found: object, newest: int) -> None:
    if not isinstance(found, int) or not 1 <= found <= newest:
        raise InputError(
            f"{path}: format version {found!r}, but this eyechart reads up to version {newest}. "
            "Upgrade eyechart."
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of `path` once it is written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part{path.suffix}")
    try:
        yield scratch
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_json(path: Path, content: object) -> None:
    write_bytes(path, (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode())

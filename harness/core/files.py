"""Where the built-in files are, reading users' files, and writing ours whole or not at all."""

import errno
import json
import os
import re
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from harness.core.errors import InputError

# BDD100K's training labels are one JSON file of 1.5 GB.
MOST_FILE_BYTES = 2 * 10**9
MOST_TEXT_BYTES = 250 * 10**6
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_HALF_WRITTEN = re.compile(r"\.[0-9a-f]{32}\.part(\.\w+)?")
_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package; a checkout keeps them at its top level.
_DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent
SCENARIOS = _DATA / "scenarios"
SUITES = SCENARIOS / "suites"
NETWORKS = _DATA / "networks"


def _too_large(path: Path) -> InputError:
    return InputError(f"{path}: too large for this machine's memory. Split it.")


def read_bytes(path: Path, most_bytes: int = MOST_FILE_BYTES) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            if stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode):
                raise InputError(f"{path}: a device, not a file. Check the path.")
            if status.st_size > most_bytes:
                raise InputError(
                    f"{path}: larger than the limit of {most_bytes // 10**6:,} MB. "
                    "Split it, or take it out."
                )
            return file.readall()
    except MemoryError as error:
        raise _too_large(path) from error
    except ValueError as error:
        raise InputError(f"{str(path)!r}: no file can have this name. Correct it.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error


def read_text(path: Path, most_bytes: int = MOST_TEXT_BYTES) -> str:
    try:
        return read_bytes(path, most_bytes).decode("utf-8-sig")
    except MemoryError as error:
        raise _too_large(path) from error
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(
            f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8."
        ) from error


def parse_json(text: str) -> Any:
    """Half of a surrogate pair, which JSON can spell and no file can hold, becomes `?`."""
    content = json.loads(text)
    if _SURROGATE.search(text):
        return json.loads(json.dumps(content, ensure_ascii=False).encode(errors="replace"))
    return content


def read_json(path: Path) -> Any:
    try:
        return parse_json(read_text(path, MOST_FILE_BYTES))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}:{error.lineno}:{error.colno}: not valid JSON ({error.msg})."
        ) from error
    except RecursionError as error:
        raise InputError(f"{path}: its JSON is nested too deeply.") from error
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON (a number is too long).") from error
    except MemoryError as error:
        raise _too_large(path) from error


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
    scratch = path.with_name(f".{uuid.uuid4().hex}.part{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        os.replace(scratch, path)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        cause = os.strerror(error.errno)
        raise OSError(f"{path}: {cause}. Free some space, and repeat the command.") from error
    finally:
        with suppress(FileNotFoundError, NotADirectoryError):
            scratch.unlink()


def remove_half_written(folder: Path) -> None:
    """What `replacing` leaves when its process is killed."""
    for path in folder.iterdir():
        if _HALF_WRITTEN.fullmatch(path.name):
            path.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def json_text(content: object) -> str:
    """Strict JSON, which has null where Python would write NaN."""
    strict = json.loads(json.dumps(content), parse_constant=lambda _: None)
    return json.dumps(strict, indent=2, ensure_ascii=False)


def write_json(path: Path, content: object) -> None:
    write_bytes(path, f"{json_text(content)}\n".encode(errors="replace"))

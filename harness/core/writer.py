"""The one way that a command writes a file where the user asked for it.

A file is never written over an input, and never over somebody else's file without --overwrite.
eyechart knows its own files by a signature at their end, which holds their length: a file that
somebody has added to is no longer ours.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.core.errors import InputError
from harness.core.files import replacing

_SIGNED_BY = b"Written by eyechart "
_TAIL_BYTES = 128
_MEDIA_BOX_BYTES = 64


class Form(Enum):
    """What goes before and after the signature, so that the file stays valid."""

    MARKUP = b"<!-- ", b" -->\n"  # HTML, XML, SVG and Markdown
    JSON = b',\n  "signature": "', b'"\n}\n'
    # An MP4 `free` box. Readers of PNG, JPEG and AVI stop before it.
    MEDIA = _MEDIA_BOX_BYTES.to_bytes(4, "big") + b"free", b""


def _identity(path: Path) -> tuple[int, int]:
    """The same for a file under each of its names and links."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _signer(path: Path) -> str | None:
    """The command that wrote the file, if eyechart did and the file is as it was left."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(0, size - _TAIL_BYTES))
        _, signed, rest = file.read().rpartition(_SIGNED_BY)
    for form in Form:
        command, _, length = rest.removesuffix(form.value[1]).strip().partition(b" after byte ")
        if signed and length == b"%d" % (size - len(signed + rest) - len(form.value[0])):
            return command.decode(errors="replace")
    return None


def check_folder(path: Path) -> None:
    """That it is a folder, or that no file is in the way of making it."""
    for folder in (path, *path.parents):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, where a folder is needed. Give another.")


@dataclass(frozen=True)
class Writer:
    command: str
    inputs: Sequence[Path] = ()  # the files and folders that the command reads
    overwrite: bool = False

    @cached_property
    def _input_identities(self) -> set[tuple[int, int]]:
        return {_identity(path) for path in self.inputs if path.exists()}

    def reads(self, path: Path) -> bool:
        return path.exists() and _identity(path) in self._input_identities

    def check(self, path: Path, ours: bool = False, costly: bool = False) -> None:
        """Raises unless `path` may be written. Call it before long work, too.

        `ours` says that the caller knows the file as its own earlier output. A `costly` file, such
        as a recording or an alert, is never replaced without --overwrite.
        """
        check_folder(path.parent)
        if not path.exists():
            return
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "a device or a pipe"
            raise InputError(f"{path} is {kind}. Give the name of a file.")
        signer = _signer(path)
        in_an_input = any(map(self.reads, (*path.absolute().parents, *path.resolve().parents)))
        if self.reads(path) or (in_an_input and not ours and signer != self.command):
            raise InputError(f"{path} is part of this command's input. Write somewhere else.")
        if not self.overwrite and (costly or not (ours or signer)):
            whose = "" if costly else ", and eyechart did not write it as it stands"
            raise InputError(f"{path} exists{whose}. Write somewhere else, or add --overwrite.")

    @contextmanager
    def writing(
        self, path: Path, form: Form | None = None, ours: bool = False, costly: bool = False
    ) -> Iterator[Path]:
        """Yields a scratch file, which is signed and takes the place of `path` once it is whole."""
        self.check(path, ours, costly)
        with replacing(path) as scratch:
            yield scratch
            if form:
                self._sign(scratch, form)

    def write(
        self,
        path: Path,
        content: bytes,
        form: Form | None = None,
        ours: bool = False,
        costly: bool = False,
    ) -> None:
        with self.writing(path, form, ours, costly) as scratch:
            # JSON's signature is its object's last key, and closes the object again.
            scratch.write_bytes(content.rstrip()[:-1].rstrip() if form is Form.JSON else content)

    def _sign(self, path: Path, form: Form) -> None:
        before, after = form.value
        with path.open("ab") as file:
            length = file.seek(0, os.SEEK_END)
            text = b"%s%s%s after byte %d" % (before, _SIGNED_BY, self.command.encode(), length)
            file.write(text.ljust(_MEDIA_BOX_BYTES) if form is Form.MEDIA else text + after)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a scratch folder, whose files appear in `path` only once they are all written."""
    if path.is_file() or any(path.glob("*")):
        raise InputError(f"{path} is not an empty folder. Give a new one with --out.")
    parent = path.resolve().parent
    parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".eyechart-", dir=parent) as scratch:
        yield Path(scratch)
        path.mkdir(exist_ok=True)
        for written in Path(scratch).iterdir():
            shutil.move(written, path)

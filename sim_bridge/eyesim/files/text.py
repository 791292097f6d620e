"""What EyeSim's text formats share: statements, numbers, and paths to other files."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from sim_bridge.errors import SimulatorError
from sim_bridge.pictures import TooManyPixels, decoded

_MOST_BYTES = 2**20
_MOST_PICTURE_BYTES = 64 * 2**20
_WIDEST_TEXTURE = 2048
_LARGEST_NUMBER = 1e6
_MOST_FOLDERS = 500
_WORD = re.compile(r""""([^"]*)"|('[^']*'|\S+)""")

Notes = list[str]  # what a reader skipped or assumed


def _read(path: Path, most_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise SimulatorError(f"{path}: {error.strerror}. Check the path.") from error
    if len(content) > most_bytes:
        raise SimulatorError(f"{path}: larger than the limit of {most_bytes >> 20} MB.")
    return content


def read_lines(path: Path, most_bytes: int = _MOST_BYTES) -> list[str]:
    try:
        return _read(path, most_bytes).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise SimulatorError(f"{path}: this is not UTF-8 text. Save the file as UTF-8.") from error


def number(word: str) -> float | None:
    try:
        return value if math.isfinite(value := float(word)) else None
    except ValueError:
        return None


def _folded(path: Path) -> list[str]:
    return [part.casefold() for part in reversed(path.parts)]


def _in_any_case(folder: Path, relative: Path) -> Path | None:
    for part in relative.parts:
        if os.path.exists(folder / part):
            folder /= part
        elif not os.path.isdir(folder):
            return None
        else:
            same = (one for one in folder.glob("*") if one.name.casefold() == part.casefold())
            folder = min(same, default=folder / part)
    return folder if os.path.isfile(folder) else None


def _below(folder: Path, wanted: Path) -> Path | None:
    """The file of that name whose path ends most like `wanted`, unless two tie."""
    likeness = {
        path: len(list(takewhile(bool, map(str.__eq__, _folded(path), _folded(wanted)))))
        for parent, _, names in islice(os.walk(folder), _MOST_FOLDERS)
        for path in (Path(parent, n) for n in names if n.casefold() == wanted.name.casefold())
    }
    best = [path for path in likeness if likeness[path] == max(likeness.values())]
    return best[0] if len(best) == 1 else None


@dataclass(frozen=True)
class Statement:
    path: Path
    line: int
    words: list[str]

    def note(self, message: str) -> str:
        return f"{self.path}:{self.line}: {message}"

    def error(self, message: str) -> SimulatorError:
        return SimulatorError(self.note(message))

    def within_limit(self, values: list[float]) -> list[float]:
        if any(abs(value) > _LARGEST_NUMBER for value in values):
            raise self.error(f"a number is beyond the limit of {_LARGEST_NUMBER:,.0f}.")
        return values

    def numbers(self, names: str, first: int = 1) -> list[float]:
        """One for each word of `names`."""
        count = len(names.split())
        found = [number(word) for word in self.words[first : first + count]]
        values = [value for value in found if value is not None]
        if len(values) < count:
            form, written = " ".join([*self.words[:first], names]), " ".join(self.words)
            raise self.error(f"expected `{form}` with numbers, not `{written:.60}`.")
        return self.within_limit(values)

    def argument(self) -> str:
        if len(self.words) < 2 or not self.words[1]:
            raise self.error(f"`{self.words[0]}` needs a name after it. Add one.")
        return self.words[1]

    def find(self, notes: Notes) -> Path | None:
        """The file that it names. Scenes travel between machines, so their paths are often off."""
        wanted, beside = Path(self.argument().replace("\\", "/")), self.path.parent
        for folder in (beside, Path(), Path(os.environ.get("EYESIM_HOME", ""))):
            if found := _in_any_case(folder, wanted):
                return found
        if found := _below(beside, wanted):
            notes.append(self.note(f"{self.argument()} is not there, so {found} is used."))
        return found

    def file(self, what: str, notes: Notes) -> Path:
        if found := self.find(notes):
            return found
        raise self.error(
            f"the {what} {self.argument()} is missing. Put it beside this file, or correct the "
            "path (in double quotes if it has spaces)."
        )

    def texture(self, notes: Notes) -> NDArray[np.uint8] | None:
        path = self.find(notes)
        if path is None:
            notes.append(self.note(f"{self.argument()} is missing, so a plain colour is drawn."))
            return None
        try:
            image = decoded(_read(path, _MOST_PICTURE_BYTES), cv2.IMREAD_COLOR_RGB)
        except TooManyPixels as error:
            raise self.error(f"{path}: {error}") from error
        if image is None:
            raise self.error(f"{path} is not a readable picture. Save it as PNG.")
        return np.asarray(shrunk(image), np.uint8)


def shrunk(image: cv2.typing.MatLike) -> cv2.typing.MatLike:
    """Textures are stretched to fit, so their proportions need not be kept."""
    size = [min(side, _WIDEST_TEXTURE) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def statements(path: Path, most_bytes: int = _MOST_BYTES) -> Iterator[Statement]:
    for line, text in enumerate(read_lines(path, most_bytes), 1):
        words = [quoted or bare for quoted, bare in _WORD.findall(text)]
        if words and not text.lstrip().startswith(("#", ";")):
            yield Statement(path, line, words)

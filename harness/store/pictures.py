"""A result set's pictures, and the columns of `frames` that name them.

A picture has no boxes, so all the networks share it. They are numbered from the most needed.
Earlier releases named theirs `row-N.jpg`, and drew one network's boxes in them.
"""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

PICTURES = "pictures"
PICTURE_COLUMNS = ("picture", "clean_picture")
_NAME = re.compile(r"(row|frame)-(\d+)\.jpg")


def picture_name(number: int) -> str:
    """A user's own names make no safe file names."""
    return f"{PICTURES}/frame-{number}.jpg"


def has_boxes(name: str) -> bool:
    return Path(name).name.startswith("row-")


def pictures_in(folder: Path) -> list[Path]:
    """The most needed first."""
    matches = {path: _NAME.fullmatch(path.name) for path in (folder / PICTURES).glob("*.jpg")}
    numbers = {path: int(match[2]) for path, match in matches.items() if match}
    return sorted(numbers, key=numbers.__getitem__)


def leading_pictures(folder: Path, most_bytes: int) -> list[Path]:
    """A result set may come from anyone, so links are not followed."""
    paths = [] if (folder / PICTURES).is_symlink() else pictures_in(folder)
    paths = [path for path in paths if path.is_file() and not path.is_symlink()]
    return paths[: (np.cumsum([path.stat().st_size for path in paths]) <= most_bytes).sum()]


def record_pictures(frames: pd.DataFrame, names: Mapping[int, tuple[str, str]]) -> None:
    """`names` has a picture and its clean form for places among each network's rows."""
    places = frames.groupby("network", observed=True).cumcount()
    for side, column in enumerate(PICTURE_COLUMNS):
        own = pd.Series({place: pair[side] for place, pair in names.items()}, dtype="str")
        frames[column] = own.reindex(places).array

"""What `eyechart limits` found, as it is kept in a result set's folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
from pydantic import BaseModel, Field, ValidationError

from harness.core.errors import InputError
from harness.core.files import check_version, read_json, write_json

LIMITS_VERSION = 2
LIMITS_FILE = "limits.json"
SCENES_FOLDER = "scenes"
SILENT_FOLDER = "silent"
SILENT_SUITE = "silent.yaml"

Status = Literal["breaks", "never", "already broken"]
# The record may come from anyone, so no name in it leads out of its own folder.
SavedFile = Annotated[str, Field(pattern=rf"^{SILENT_FOLDER}/(more/)?[^/\\:]+\.(yaml|jpg)$")]


class BreakingPoint(BaseModel):
    network: str
    condition: str
    status: Status
    severity: float | None  # where the requirement first fails, if it breaks
    low: float | None  # its 95% interval, cut off at severities 1 and 5
    high: float | None
    limit: str  # the same three in physical units; without a crossing, the range's nearer end
    limit_low: str
    limit_high: str
    falls: bool  # whether a smaller quantity is harsher, as with visibility
    objects: int  # in each variant
    frames: int  # that the search ran
    measured: dict[float, float]  # the requirement's metric, by severity


class Reach(BaseModel):
    network: str
    label: str
    condition: str = "clean"  # as `--conditions` takes it
    distance_m: float | None  # seen in half of the scenes. None if it is at no distance
    low_m: float | None
    high_m: float | None
    sure_m: float | None = None  # seen in nine of ten
    farthest_tried_m: float
    rooms: int  # or scenes outdoors
    outdoors: bool = False  # it is one of the user's own objects, and not the track's


class Cover(BaseModel):
    """How much of an object may be hidden."""

    network: str
    label: str
    distance_m: float
    found_unhidden: float  # the share of the scenes
    hidden: float | None  # the share of its box at which it is seen in half of them, if it ever is
    low: float | None
    high: float | None
    most_tried: float
    scenes: int


class SilentFailure(BaseModel):
    network: str
    label: str
    distance_m: float
    angle_deg: float
    conditions: str  # as `--conditions` takes them
    quantities: str
    harshness: float  # the sum of their severities
    missed: int
    false_detections: int
    alert: float
    scenario: SavedFile
    picture: SavedFile | None = None


def _table(rows: Sequence[BaseModel], kind: type[BaseModel]) -> pd.DataFrame:
    return pd.DataFrame([row.model_dump() for row in rows], columns=list(kind.model_fields))


class Limits(BaseModel):
    format_version: int = LIMITS_VERSION
    created: str  # its result set's, so that a later run in the folder does not adopt it
    requirement: str = ""
    camera: str = ""  # of the scenes outdoors, in words
    scenes: list[str] = []  # the scenario files that were built from photos
    breaking_points: list[BreakingPoint] = []
    reaches: list[Reach] = []
    covers: list[Cover] = []
    silent_failures: list[SilentFailure] = []  # for each network, the mildest first
    trials: dict[str, int] = {}  # frames in each network's search for silent failures
    broken: dict[str, str] = {}
    notes: list[str] = []
    path: Path = Field(default=Path(), exclude=True)

    @property
    def breaking(self) -> pd.DataFrame:
        return _table(self.breaking_points, BreakingPoint)

    @property
    def distances(self) -> pd.DataFrame:
        return _table(self.reaches, Reach)

    @property
    def hidden(self) -> pd.DataFrame:
        return _table(self.covers, Cover)

    @property
    def silent(self) -> pd.DataFrame:
        return _table(self.silent_failures, SilentFailure)

    def mildest(self, network: str) -> list[SilentFailure]:
        """The network's mildest silent failure in each view, mildest first."""
        own = [one for one in self.silent_failures if one.network == network]
        return [one for one in own if Path(one.scenario).parent == Path(SILENT_FOLDER)]

    def write(self) -> None:
        write_json(self.path / LIMITS_FILE, self.model_dump(mode="json"))

    @classmethod
    def read(cls, folder: Path) -> "Limits":
        path = folder / LIMITS_FILE
        if not path.is_file():
            raise InputError(
                f"{folder}: has no {LIMITS_FILE}. Give a folder that `eyechart limits` wrote."
            )
        content = read_json(path)
        try:
            if isinstance(content, dict):
                check_version(path, content.get("format_version"), LIMITS_VERSION)
            return cls.model_validate(content).model_copy(update={"path": folder})
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"{path}: damaged ({first['loc']}: {first['msg']}). Remove it, and search again."
            ) from error

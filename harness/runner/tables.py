"""Builds a result set's tables from what the workers brought back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.core.frames import FrameInfo, Truth
from harness.metrics.evaluation import CORNERS
from harness.metrics.independence import frame_groups, near_duplicates
from harness.runner.outputs import THUMBNAIL_SIDE, FrameFacts, Outputs
from harness.store.manifest import NetworkRecord

PLACE = ["scenario", "episode", "frame"]
_VARIANT_PLACE = ["network", *PLACE, "condition", "severity"]
_TRUTH_TYPES: dict[str, Any] = {
    "label": "category",
    "covers": "category",
    "ignore": bool,
    "object_id": int,
    "frame_id": int,
}


class Rows(NamedTuple):
    """Which frame and variant each of a network's outputs is about."""

    frame_id: Array
    variant: Array
    # By row: the fingerprint of what a user's own condition made of the frame.
    custom_pixels: Mapping[int, str] = {}

    @property
    def order(self) -> Array:
        """The tables' order, which does not depend on how the work was cut up."""
        return np.lexsort((self.frame_id, self.variant))


def _in_order(names: list[str]) -> "pd.Categorical[str]":
    return pd.Categorical(names, list(dict.fromkeys(names)))


def _repeats_previous(facts: Sequence[FrameFacts]) -> Array:
    """Whether each frame is a photo that is nearly the one before it."""
    size = THUMBNAIL_SIDE**2
    pixels = b"".join(bytes.fromhex(one.thumbnail) or bytes(size) for one in facts)
    return near_duplicates(np.frombuffer(pixels, np.uint8).reshape(-1, size))


@dataclass
class TableBuilder:
    facts: Sequence[FrameFacts]  # by frame id
    variants: Sequence[Variant]
    rows: Rows

    def __post_init__(self) -> None:
        sources = pd.DataFrame([one.info for one in self.facts], columns=FrameInfo._fields).drop(
            columns=["truth", "pixel_key"]
        )
        for column in sources.select_dtypes(exclude=["number", "bool"]):
            sources[column] = _in_order(sources[column].tolist())
        self._sources = sources.assign(
            frame_id=sources.index,
            width=[one.width for one in self.facts],
            height=[one.height for one in self.facts],
            group=frame_groups(sources, _repeats_previous(self.facts)),
        )

    def _pixels(self) -> "pd.Categorical[str]":
        """Each row's fingerprint. Under a built-in condition, that of its clean frame."""
        custom = self.rows.custom_pixels
        # Stored detections come without images, so their frames are known by their keys.
        clean = (one.pixels or one.info.episode_key for one in self.facts)
        places = self.rows.frame_id.copy()
        places[list(custom)] = len(self.facts) + np.arange(len(custom))
        return _in_order([*clean, *custom.values()]).take(places)

    def truth(self) -> pd.DataFrame:
        boxes = [
            (frame_id, *box) for frame_id, one in enumerate(self.facts) for box in one.info.truth
        ]
        columns = ["frame_id", *Truth._fields]
        table = pd.DataFrame(boxes, columns=columns).astype(
            dict.fromkeys(columns, float) | _TRUTH_TYPES
        )
        return pd.concat(
            [self._sources[PLACE].take(table["frame_id"].to_numpy()).reset_index(drop=True), table],
            axis=1,
        )

    def frames(
        self, records: Sequence[NetworkRecord], outputs: Mapping[str, Outputs]
    ) -> pd.DataFrame:
        order, names = self.rows.order, [record.name for record in records]
        variant = np.tile(self.rows.variant[order], len(names))
        table = self._sources.take(np.tile(self.rows.frame_id[order], len(names))).reset_index(
            drop=True
        )
        alert = np.concatenate([np.zeros(0), *(outputs[name].alerts[order] for name in names)])
        thresholds = np.repeat(
            np.array([record.alert_threshold for record in records], float), len(order)
        )
        table = table.assign(
            network=_in_order(names).repeat(len(order)),
            condition=_in_order([one.name for one in self.variants]).take(variant),
            severity=np.array([one.severity for one in self.variants])[variant],
            pixels=self._pixels().take(np.tile(order, len(names))),
            alert=alert,
            warning=pd.arrays.BooleanArray(alert > thresholds, np.isnan(alert)),
            picture=pd.Series(index=table.index, dtype="str"),
        )
        return table[[*_VARIANT_PLACE, *table.columns.drop(_VARIANT_PLACE)]]

    def detections(
        self, frames: pd.DataFrame, records: Sequence[NetworkRecord], outputs: Mapping[str, Outputs]
    ) -> pd.DataFrame:
        row_of = np.argsort(self.rows.order)
        labels = list(dict.fromkeys(name for record in records for name in record.classes if name))
        rows, values, codes = [np.zeros(0, int)], [np.zeros((0, 5), np.float32)], [np.zeros(0, int)]
        for number, record in enumerate(records):
            found = outputs[record.name]
            row = np.repeat(row_of, found.counts.astype(int))
            order = np.argsort(row, kind="stable")
            rows.append(row[order] + number * len(row_of))
            values.append(found.detections[order, :5])
            code_of = np.array([labels.index(name) if name else -1 for name in record.classes], int)
            codes.append(code_of[found.detections[order, 5].astype(int)])
        row = np.concatenate(rows)
        table = frames[_VARIANT_PLACE].take(row).reset_index(drop=True)
        table = table.assign(
            row=row, label=pd.Categorical.from_codes(np.concatenate(codes), pd.Index(labels))
        )
        return pd.concat(
            [table, pd.DataFrame(np.concatenate(values), columns=[*CORNERS, "confidence"])], axis=1
        )

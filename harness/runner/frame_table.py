"""The table of a job's source frames, with the group of each."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.core.frames import FrameInfo
from harness.metrics.independence import frame_groups, near_duplicates
from harness.runner.units import THUMBNAIL_SIDE, FrameFacts


def as_categories(names: list[str]) -> "pd.Categorical[str]":
    """Whose order is that in which they first come."""
    return pd.Categorical(names, list(dict.fromkeys(names)))


def source_frames(facts: Sequence[FrameFacts]) -> pd.DataFrame:
    table = pd.DataFrame([one.info for one in facts], columns=FrameInfo._fields)
    table = table.drop(columns=["truth", "pixel_key"])
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = as_categories(table[column].tolist())
    size = THUMBNAIL_SIDE**2
    thumbnails = b"".join(bytes.fromhex(one.thumbnail) or bytes(size) for one in facts)
    repeats_previous = near_duplicates(np.frombuffer(thumbnails, np.uint8).reshape(-1, size))
    return table.assign(
        frame_id=table.index,
        width=[one.width for one in facts],
        height=[one.height for one in facts],
        group=frame_groups(table, repeats_previous),
    )

"""`harness.suggest`: the frames most worth labelling, and their export with a model's boxes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from harness.analysis.labelling import frames_to_label
from harness.analysis.result_set import ResultSet
from harness.api.comparing import ResultLike, opened_result
from harness.core.boxes import iou
from harness.core.files import write_bytes
from harness.core.frames import Frame, Truth
from harness.core.images import encode_image
from harness.core.optics import size_of
from harness.core.writer import new_folder
from harness.metrics.matching import MATCH_IOU
from harness.runner.job import PathLike
from harness.runner.reopening import changed_sources, reopened
from harness.runner.samples import parts_holding
from harness.runner.units import FrameFacts
from harness.sources.exporting import (
    SavedFrame,
    checked_format,
    save_png,
    write_data_set,
)
from harness.store.tables import as_csv


def _distinct_objects(boxes: Sequence[Truth]) -> tuple[Truth, ...]:
    """With `--reference self`, several networks have each labelled the same object."""
    kept: list[Truth] = []
    for box in sorted(boxes, key=lambda box: -box.label_confidence):
        others = np.array(
            [one[1:5] for one in kept if one.labelled_for != box.labelled_for]
        ).reshape(-1, 4)
        if not (box.ignore or (iou(np.array(box[1:5]), others) >= MATCH_IOU).any()):
            kept.append(box)
    return tuple(kept)


def _frames(result: ResultSet, frame_ids: list[int]) -> Iterator[Frame]:
    clean = result.under("clean").frames.drop_duplicates("frame_id").set_index("frame_id")
    parts = parts_holding(reopened(result)[1], np.array(frame_ids))
    frames = (frame for part in parts for frame in part.frames())
    for frame_id, frame in zip(frame_ids, frames, strict=True):
        if FrameFacts.of(frame).pixels != clean["pixels"][frame_id]:
            raise changed_sources(result)
        yield replace(frame, info=frame.info._replace(truth=_distinct_objects(frame.info.truth)))


def suggest(
    result: ResultLike, count: int = 100, *, out: PathLike | None = None, format: str = "coco"
) -> pd.DataFrame:
    """The frames of a `--reference` run that are most worth labelling, the likeliest failure first.

    With `out`, they are also written to that new folder, with the model's boxes to correct.
    """
    format = checked_format(format)
    opened = opened_result(result)
    chosen = frames_to_label(opened, count)
    if out is not None:
        in_order = chosen.sort_values("frame_id")
        known = (name for one in opened.evaluations.values() for name in one.classes)
        classes = {opened.manifest.settings.key(name): name for name in known}
        named = {
            opened.manifest.settings.key(name): name for name in opened.truth["label"].unique()
        }
        names = list(dict.fromkeys([*(classes | named).values(), *opened.truth["label"].unique()]))
        with new_folder(Path(out)) as folder:
            saved = []
            for number, frame in enumerate(_frames(opened, in_order["frame_id"].tolist()), 1):
                file = save_png(encode_image(frame.image, ".png"), folder, number)
                saved.append(SavedFrame(file, frame.info, *size_of(frame.image)))
            write_data_set(format, {"": saved}, names, folder)
            images = [one.file.name for one in saved]
            write_bytes(folder / "frames.csv", as_csv(in_order.assign(image=images)))
            advice = "Correct and complete the boxes before you use them as labels."
            note = "\n".join([*opened.manifest.reference_notes, advice, ""])
            write_bytes(folder / "README.md", note.encode())
    return chosen

"""The frames that a Faster R-CNN is trained on. Free of torch, since workers make them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from harness.core.boxes import Array
from harness.core.digests import digest
from harness.core.drawing import fitted, fitting_scale
from harness.core.errors import InputError
from harness.core.progress import Progress
from harness.core.spool import Spool
from harness.networks.saved_rcnn import RCNN_FILE, RcnnRecord, read_record
from harness.runner.pipeline import Pipeline
from harness.runner.samples import Sample, units_of
from harness.runner.units import FrameView, Hook
from harness.training.examples import ClassIndex, Example


def _resized(class_index: ClassIndex, size: tuple[int, int], view: FrameView) -> dict[str, Array]:
    truth, image = class_index.truth(view.frame), view.image
    truth[:, :4] *= fitting_scale(image, *size)
    wanted = (truth[:, 4] == 0) & (truth[:, 2:4] - truth[:, :2] >= 1).all(axis=1)
    return {"image": fitted(image, *size), "truth": truth[wanted]}


@dataclass(frozen=True)
class RcnnData:
    classes: tuple[str | None, ...]
    size: tuple[int, int]
    examples: Sequence[Example]
    fingerprint: str

    @classmethod
    def of(
        cls,
        samples: Sequence[Sample],
        class_index: ClassIndex,
        size: tuple[int, int],
        pipeline: Pipeline,
    ) -> "RcnnData":
        images, truths, fingerprint = Spool(), [], ""
        units = units_of(samples, Hook(partial(_resized, class_index, size)), pipeline.job.seed)
        rows = (row for done in pipeline.run(units, "Training frames") for row in done.features)
        for image, truth in (row.values() for row in rows):
            images.append(image[None])
            truths.append(truth)
            fingerprint = digest(fingerprint, image, truth.tolist())
        if not any(map(len, truths)):
            raise InputError("the training frames have no labelled object to learn from.")
        examples = [
            Example(image, truth[:, :4], truth[:, 5].astype(int), np.ones(len(truth)))
            for image, truth in zip(images.rows(), truths, strict=True)
        ]
        return cls(class_index.classes, size, examples, fingerprint)

    def train(
        self, depth: int, folder: Path, steps: int, seed: int, start: str | None, progress: Progress
    ) -> Path:
        """Keeps a file in `folder` that the same frames and settings have made already."""
        from harness.training.rcnn import train_rcnn

        path, trained_on = folder / RCNN_FILE, digest(self.fingerprint, depth, steps, seed, start)
        record = RcnnRecord.model_validate(
            {"depth": depth, "classes": self.classes, "size": self.size, "trained_on": trained_on}
        )
        if not (path.exists() and read_record(path) == record):
            stage = f"Training {folder.name}"
            train_rcnn(
                record, self.examples, path, steps, seed, start, lambda n: progress(stage, n, steps)
            )
        return path

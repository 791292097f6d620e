"""A frame's truth, numbered as a network numbers its classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.core.boxes import Array
from harness.core.class_names import known_as
from harness.core.frames import Frame
from harness.metrics.scoring import Scoring

REGION = -1  # an ignore region that is no object of a scored class, such as KITTI's DontCare


@dataclass(frozen=True)
class ClassIndex:
    classes: tuple[str | None, ...]
    scoring: Scoring

    @cached_property
    def keys(self) -> list[str | None]:
        return [name and self.scoring.key(name) for name in self.classes]

    @cached_property
    def _scored(self) -> dict[str, str]:
        return self.scoring.scored(self.classes)

    def _place(self, name: str) -> int | None:
        key = known_as(self.scoring.key(name), self._scored)
        return self.keys.index(key) if key else None

    def truth(self, frame: Frame) -> Array:
        """Rows of x1, y1, x2, y2, ignore and a place in `classes`, which is REGION for none."""
        rows = []
        for box in frame.info.truth:
            if (place := self._place(box.label)) is not None:
                rows.append((*box[1:6], place))
            elif not box.label or self._place(box.covers) is not None:
                rows.append((*box[1:5], True, REGION))
        return np.array(rows, float).reshape(-1, 6)

"""A frame's truth, numbered as a network numbers its classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.boxes import Array
from harness.names import known_as
from harness.scenes.frames import Frame
from harness.scoring.settings import Scoring


@dataclass(frozen=True)
class Vocabulary:
    classes: tuple[str | None, ...]
    scoring: Scoring

    @cached_property
    def keys(self) -> list[str | None]:
        return [name and self.scoring.key(name) for name in self.classes]

    @cached_property
    def _scored(self) -> dict[str, str]:
        return self.scoring.scored(self.classes)

    def truth(self, frame: Frame) -> Array:
        """Rows of x1, y1, x2, y2, ignore and a place in `classes`, for the scored classes."""
        rows = [
            (*box[1:6], self.keys.index(key))
            for box in frame.info.truth
            if (key := known_as(self.scoring.key(box.label), self._scored))
        ]
        return np.array(rows, float).reshape(-1, 6)

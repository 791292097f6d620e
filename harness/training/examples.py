"""A training picture with its boxes, and what each anchor should predict for it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from harness.core.boxes import Array, area
from harness.core.class_names import known_as
from harness.core.frames import Frame
from harness.metrics.scoring import Scoring

BACKGROUND, UNDECIDED = -1, -2
# Between each pair of limits an object is too doubtful to teach either way.
_VISIBLE = (0.2, 0.5)
DOUBTFUL = sum(_VISIBLE) / 2  # the visible share that marks an ignore region
_SIDE = (6, 9)
_SIZE_RATIO = (1.7, 2.3)
_CELLS_AWAY = (0.65, 0.9)
REGION = -1  # an ignore region that is no object of a scored class, such as KITTI's DontCare


@dataclass(frozen=True)
class Example:
    image: Array
    boxes: Array
    labels: Array
    visible: Array  # each box's visible share; 0 teaches that it is background

    @classmethod
    def empty(cls, image: Array) -> "Example":
        return cls(image, np.zeros((0, 4), np.float32), np.zeros(0, int), np.zeros(0))

    def clipped(self) -> "Example":
        height, width = self.image.shape[:2]
        boxes = np.clip(self.boxes, 0, (width, height, width, height))
        return replace(self, boxes=boxes, visible=self.visible * area(boxes) / area(self.boxes))


@dataclass(frozen=True)
class Targets:
    labels: Array  # a class, BACKGROUND or UNDECIDED
    boxes: Array  # for every anchor that is not BACKGROUND


def assign(example: Example, anchors: Array) -> Targets:
    labels, boxes = np.full(len(anchors), BACKGROUND), np.zeros((len(anchors), 4), np.float32)
    sides = np.sqrt(area(example.boxes))
    kept = (example.visible >= _VISIBLE[0]) & (sides >= _SIDE[0])
    if not kept.any():
        return Targets(labels, boxes)
    truth, sides = example.boxes[kept], sides[kept, None]
    clear = (example.visible[kept, None] >= _VISIBLE[1]) & (sides >= _SIDE[1])
    centres = (truth[:, None, :2] + truth[:, None, 2:]) / 2
    sizes = truth[:, None, 2:] - truth[:, None, :2]
    away = (np.abs(centres - anchors[:, :2]) / np.maximum(anchors[:, 4:], 0.3 * sizes)).max(axis=2)
    ratio = np.maximum(sides / anchors[:, 2], anchors[:, 2] / sides)
    ratio[ratio == ratio.min(axis=1, keepdims=True)] = 1
    positive = clear & (ratio <= _SIZE_RATIO[0]) & (away <= _CELLS_AWAY[0])
    near = (ratio <= _SIZE_RATIO[1]) & (away <= _CELLS_AWAY[1])
    owner = np.where(near, away - positive, np.inf).argmin(axis=0)
    labels[near.any(axis=0)] = UNDECIDED
    trained = positive[owner, np.arange(len(anchors))]
    labels[trained] = example.labels[kept][owner[trained]]
    return Targets(labels, truth[owner].astype(np.float32))


@dataclass(frozen=True)
class ClassIndex:
    """Numbers a frame's truth as a network numbers its classes."""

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

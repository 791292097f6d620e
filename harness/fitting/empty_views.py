"""Views with no object in them, cut from footage in which nearly every frame has one.

An alert that has never seen an empty scene learns that no detection means failure, and then warns
all along a bare road.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np

from harness.core.boxes import Array, intersection
from harness.core.digests import digest
from harness.core.frames import Frame
from harness.runner.samples import ClipPart, Sample
from harness.runner.units import FrameFacts
from harness.training.examples import ClassIndex

LEAST_EMPTY_SHARE = 0.05
_FRAMES_A_VIEW = 4
_CORNERS = np.linspace(0, 1, 7)
# Rows of x1, y1, x2, y2 in normalised coordinates.
_WINDOWS = np.array(
    [
        (x * (1 - side), y * (1 - side), x * (1 - side) + side, y * (1 - side) + side)
        for side, x, y in product((0.7, 0.55, 0.45, 0.35), _CORNERS, _CORNERS)
    ]
)


def _free_window(facts: FrameFacts, class_index: ClassIndex, seed: int) -> Array | None:
    """One of the largest that touch no object."""
    objects = class_index.truth(Frame(facts.info, np.zeros(0)))[:, :4]
    windows = _WINDOWS * ((facts.width, facts.height) * 2)
    free = windows[~intersection(windows[:, None], objects).any(axis=1)]
    if not len(free):
        return None
    widths = free[:, 2] - free[:, 0]
    return np.asarray(np.random.default_rng(seed).choice(free[widths > 0.99 * widths[0]]))


@dataclass(frozen=True)
class EmptyViews(ClipPart):
    windows: tuple[tuple[int, ...], ...]  # for each place

    def content_key(self) -> str:
        return digest(super().content_key(), self.windows)

    def frames(self, places: Sequence[int] | None = None) -> Iterator[Frame]:
        wanted = range(len(self)) if places is None else places
        for place, frame in zip(wanted, super().frames(places), strict=True):
            x1, y1, x2, y2 = self.windows[place]
            image = cv2.resize(frame.image[y1:y2, x1:x2], frame.image.shape[1::-1])
            yield Frame(frame.info._replace(truth=(), pixel_key=digest(image)), image)


def empty_views(
    samples: Sequence[Sample], facts: Sequence[FrameFacts], class_index: ClassIndex
) -> list[Sample]:
    """`facts` are those of the samples' frames. A view stays in its frame's stretch."""
    views, frames = [], enumerate(facts)
    for sample in samples:
        own = [next(frames) for _ in sample.places]
        windows = {
            place: tuple(np.append(window[:2], np.ceil(window[2:])).astype(int).tolist())
            for place, (number, one) in enumerate(own)
            if number % _FRAMES_A_VIEW == 0
            and (window := _free_window(one, class_index, number)) is not None
        }
        if windows:
            part = sample.only(list(windows))
            clip = EmptyViews(part.clip, part.places, tuple(windows.values()))
            views.append(replace(part, clip=clip, places=tuple(range(len(clip)))))
    return views

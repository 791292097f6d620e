"""Makes chosen frames again, under their conditions. Runs in a worker."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import cv2

from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.core.drawing import Mark, annotated
from harness.core.frames import Clip
from harness.core.images import encode_image

_PICTURE_WIDTH = 640


class Still(NamedTuple):
    frame_id: int
    variant: Variant
    name: str = ""
    marks: Sequence[Mark] = ()
    caption: str = ""


class ClipStills(NamedTuple):
    clip: Clip
    first_frame_id: int
    stills: list[Still]
    seed: int

    def images(self) -> list[Array]:
        places = sorted({still.frame_id - self.first_frame_id for still in self.stills})
        frames = dict(zip(places, self.clip.frames(places), strict=True))
        return [
            still.variant.apply(frames[still.frame_id - self.first_frame_id], self.seed)
            for still in self.stills
        ]

    def pictures(self) -> dict[str, bytes]:
        """Annotated JPEGs, by name."""
        return {
            still.name: encode_image(
                annotated(image, still.marks, still.caption, _PICTURE_WIDTH),
                ".jpg",
                cv2.IMWRITE_JPEG_QUALITY,
                88,
            )
            for still, image in zip(self.stills, self.images(), strict=True)
        }


def by_clip(clips: Sequence[Clip], stills: Iterable[Still], seed: int) -> Iterator[ClipStills]:
    firsts = [0, *accumulate(map(len, clips))]
    wanted = defaultdict(list)
    for still in stills:
        wanted[bisect_right(firsts, still.frame_id) - 1].append(still)
    return (ClipStills(clips[place], firsts[place], own, seed) for place, own in wanted.items())

"""A clip whose labels come from elsewhere, such as from a reference network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from harness.core.digests import digest
from harness.core.frames import Clip, Frame, Truth


def follows_boxes(condition: str) -> bool:
    """Whether other labels give other pixels under a built-in condition, alone or combined."""
    return "occluder" in condition


@dataclass(frozen=True)
class LabelledClip:
    clip: Clip
    truths: Sequence[tuple[Truth, ...]]  # for each frame

    def __len__(self) -> int:
        return len(self.clip)

    def content_key(self) -> str:
        return digest(self.clip.content_key(), self.truths)

    def frames(self, places: Sequence[int] | None = None) -> Iterator[Frame]:
        chosen = range(len(self)) if places is None else places
        for place, frame in zip(chosen, self.clip.frames(places), strict=True):
            yield replace(frame, info=frame.info._replace(truth=self.truths[place], labelled=True))

"""A condition's randomness, keyed by seed, frame and condition: never by order or worker."""

from functools import cached_property

import numpy as np

from harness.core.digests import digest
from harness.core.frames import FrameInfo


class Randomness:
    """Severity is left out of the key, so that a worse fog is the same fog, thicker."""

    def __init__(self, seed: int, info: FrameInfo, condition: str) -> None:
        self._key = (seed, info.episode_key, condition)
        self._frame = info.frame

    def keyed(self, *what: object) -> np.random.Generator:
        return np.random.default_rng(int(digest(self._key + what), 16))

    @cached_property
    def episode(self) -> np.random.Generator:
        """Gives the same numbers in every frame of an episode: for dirt, lamps and raindrops."""
        return self.keyed()

    @cached_property
    def frame(self) -> np.random.Generator:
        return self.keyed("frame", self._frame)

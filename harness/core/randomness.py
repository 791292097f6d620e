"""A condition's randomness, keyed by seed, frame and condition: never by order or worker."""

from functools import cached_property, lru_cache

import numpy as np

from harness.core.digests import digest
from harness.core.frames import FrameInfo

Key = tuple[object, ...]


@lru_cache(maxsize=1024)
def _seed(key: Key) -> np.random.SeedSequence:
    return np.random.SeedSequence(int(digest(key), 16))


def generator(key: Key) -> np.random.Generator:
    """What depends only on a key can be cached, and so shared among frames and severities."""
    return np.random.default_rng(_seed(key))


class Randomness:
    """Severity is left out of the key, so that a worse fog is the same fog, thicker."""

    def __init__(self, seed: int, info: FrameInfo, condition: str) -> None:
        self.key: Key = (seed, info.episode_key, condition)
        self._frame = info.frame

    def keyed(self, *what: object) -> np.random.Generator:
        return generator(self.key + what)

    @cached_property
    def episode(self) -> np.random.Generator:
        """Gives the same numbers in every frame of an episode: for dirt, lamps and raindrops."""
        return self.keyed()

    @cached_property
    def frame(self) -> np.random.Generator:
        # A user's condition gets this one, and may spawn from it, which changes its seed.
        return np.random.default_rng(int(digest((*self.key, "frame", self._frame)), 16))

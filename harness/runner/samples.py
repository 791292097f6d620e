"""Labelled frames chosen for fitting, and their division by episode."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.conditions.variants import Variant, default_variants
from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.core.frames import Clip, Frame, Source
from harness.core.workers import streamed
from harness.sources.scenarios.simulated import SimulatedClip


@dataclass(frozen=True)
class Sample:
    """Some frames of a clip, each under every one of `variants`."""

    clip: Clip
    places: tuple[int, ...]
    episodes: tuple[str, ...]  # the key for each place
    variants: tuple[Variant, ...]

    def __len__(self) -> int:
        return len(self.places) * len(self.variants)

    def pictures(self, seed: int) -> Iterator[tuple[Frame, Variant, Array]]:
        frames = list(self.clip.frames(self.places))
        for variant in self.variants:
            for frame in frames:
                yield frame, variant, variant.apply(frame, seed)

    def picture(self, row: int) -> "Sample":
        """Only the one that `pictures` gives in this turn."""
        variant, frame = divmod(row, len(self.places))
        return Sample(
            self.clip, (self.places[frame],), (self.episodes[frame],), (self.variants[variant],)
        )


def episodes_in(samples: Iterable[Sample]) -> set[str]:
    return {key for sample in samples for key in sample.episodes}


def _episode_keys(clip: Clip) -> tuple[str, ...]:
    return tuple(frame.info.episode_key for frame in clip.frames())


def samples_of(
    sources: Sequence[Source], variants: Mapping[str, tuple[Variant, ...]], workers: int
) -> list[Sample]:
    for source in sources:
        if not source.labelled:
            raise InputError(f"{source.name}: has no labels, so nothing says which frames failed.")
    clips = [(clip, variants[source.name]) for source in sources for clip in source.clips]
    # A photo is known by its pixels, so that two copies of it stay on one side of a split.
    stored = streamed(
        _episode_keys, (clip for clip, _ in clips if not isinstance(clip, SimulatedClip)), workers
    )
    return [
        Sample(
            clip,
            tuple(range(len(clip))),
            (clip.episode.key,) * len(clip) if isinstance(clip, SimulatedClip) else next(stored),
            own,
        )
        for clip, own in clips
    ]


def deal_episodes(keys: Sequence[str], shares: Sequence[float], seed: int) -> Array:
    """The part that each key lands in. Equal keys land together."""
    distinct, episode = np.unique(keys, return_inverse=True)
    place = (np.random.default_rng(seed).permutation(len(distinct)) + 0.5) / len(distinct)
    return np.asarray(np.searchsorted(np.cumsum(shares), place)[episode])


def split(samples: Sequence[Sample], shares: Sequence[float], seed: int) -> list[list[Sample]]:
    dealt = iter(deal_episodes([key for one in samples for key in one.episodes], shares, seed))
    parts: list[list[Sample]] = [[] for _ in shares]
    for sample in samples:
        own = [next(dealt) for _ in sample.places]
        for part in sorted(set(own)):
            kept = [number for number, dealt_to in enumerate(own) if dealt_to == part]
            places = tuple(sample.places[number] for number in kept)
            episodes = tuple(sample.episodes[number] for number in kept)
            parts[part].append(replace(sample, places=places, episodes=episodes))
    return parts


def _with_fewer_variants(samples: Sequence[Sample], share: float, seed: int) -> list[Sample]:
    """Each keeps a random share of its own, and one at least."""
    rng = np.random.default_rng(seed)
    fewer = []
    for sample in samples:
        kept = rng.permutation(len(sample.variants))[: max(1, round(share * len(sample.variants)))]
        fewer.append(replace(sample, variants=tuple(sample.variants[n] for n in sorted(kept))))
    return fewer


def each_frame_once(
    sources: Sequence[Source], variants: tuple[Variant, ...] | None, seed: int, workers: int
) -> list[Sample]:
    """As in a data set: under one of `variants`, or else of its source's conditions."""
    own = {one.name: variants or default_variants(one) for one in sources}
    return _with_fewer_variants(samples_of(sources, own, workers), 0, seed)


def thinned(samples: Sequence[Sample], most_pictures: int, seed: int) -> list[Sample]:
    """Variants go first: many scenes under a few conditions teach more than a few under all."""
    fewer = _with_fewer_variants(samples, most_pictures / max(1, sum(map(len, samples))), seed)
    order = np.random.default_rng(seed).permutation(len(fewer))
    within = np.cumsum([len(fewer[place]) for place in order]) <= 1.1 * most_pictures
    return [fewer[place] for place in sorted(order[within])]

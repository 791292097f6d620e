"""Chooses frames: a few spread over a source, or labelled ones divided by group for fitting."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import TYPE_CHECKING

import numpy as np

from harness.conditions.variants import Variant, default_variants
from harness.core.boxes import Array
from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.frames import Clip, Frame, Source
from harness.metrics.independence import stretches
from harness.networks.network import Network
from harness.runner.frame_table import source_frames
from harness.runner.units import Hook, Unit
from harness.sources.scenarios.simulated import SimulatedClip

if TYPE_CHECKING:
    from harness.runner.pipeline import Pipeline

_STRETCHES_A_SOURCE = 40


@dataclass(frozen=True)
class ClipPart:
    clip: Clip
    places: Sequence[int]

    def __len__(self) -> int:
        return len(self.places)

    def content_key(self) -> str:
        return digest(self.clip.content_key(), self.places)

    def frames(self, places: Sequence[int] | None = None) -> Iterator[Frame]:
        return self.clip.frames(self.places if places is None else [self.places[n] for n in places])


def whole_clip(clip: Clip) -> Clip:
    return whole_clip(clip.clip) if isinstance(clip, ClipPart) else clip


def parts_holding(clips: Sequence[Clip], frame_ids: Array) -> list[ClipPart]:
    """`frame_ids` count through all the clips' frames, and must rise."""
    firsts = np.cumsum([0, *map(len, clips)])
    owners = np.searchsorted(firsts, frame_ids, "right") - 1
    indices, starts = np.unique(owners, return_index=True)
    places = np.split(frame_ids - firsts[owners], starts[1:])
    return [
        ClipPart(clips[index], own.tolist()) for index, own in zip(indices, places, strict=False)
    ]


def _frame_names(source: Source) -> Iterator[str]:
    for index, clip in enumerate(source.clips):
        if photos := getattr(clip, "photos", None):
            yield from (f"{one.photo.file} {one.photo.frame}" for one in photos)
        else:
            yield from (f"{index} {place}" for place in range(len(clip)))


def sampled(source: Source, count: int | None, seed: int) -> Source:
    """A frame at random from each of `count` equal stretches of the source.

    The draw goes by the frames' names, so that adding a photo changes few of those chosen.
    """
    if count is None or count >= sum(map(len, source.clips)):
        return source
    draws = np.array([digest(seed, name) for name in _frame_names(source)])
    edges = np.arange(count + 1) * len(draws) // count
    frame_ids = np.array([start + draws[start:end].argmin() for start, end in pairwise(edges)])
    return replace(source, clips=parts_holding(source.clips, frame_ids))


@dataclass(frozen=True)
class Sample:
    """Some frames of a clip, each under every one of `variants`."""

    clip: Clip
    places: tuple[int, ...]
    episodes: tuple[str, ...]  # the key for each place
    stretches: tuple[str, ...]  # likewise. Frames that share one are never split
    variants: tuple[Variant, ...]

    def __len__(self) -> int:
        return len(self.places) * len(self.variants)

    def only(self, frames: Sequence[int]) -> "Sample":
        """`frames` count through its own places."""
        return Sample(
            self.clip,
            tuple(self.places[frame] for frame in frames),
            tuple(self.episodes[frame] for frame in frames),
            tuple(self.stretches[frame] for frame in frames),
            self.variants,
        )

    def picture(self, row: int) -> "Sample":
        """Only the one that the pipeline gives in this row."""
        variant, frame = divmod(row, len(self.places))
        return replace(self.only([frame]), variants=(self.variants[variant],))


def units_of(
    samples: Iterable[Sample], hook: Hook, seed: int, networks: Sequence[Network] = ()
) -> list[Unit]:
    hook, networks = hook.keyed(), tuple(networks)
    return [
        Unit(ClipPart(one.clip, one.places), one.variants, networks, seed, hook) for one in samples
    ]


def episodes_in(samples: Iterable[Sample]) -> set[str]:
    return {key for sample in samples for key in sample.episodes}


def samples_of(
    sources: Sequence[Source], variants: Mapping[str, tuple[Variant, ...]], pipeline: "Pipeline"
) -> list[Sample]:
    for source in sources:
        if not source.labelled:
            raise InputError(
                f"{source.name}: has no labels, so nothing says which frames failed. "
                "For `alert fit`, a --reference network can make them."
            )
    clips = [(clip, variants[source.name]) for source in sources for clip in source.clips]
    # A photo is known by its pixels, so that two copies of it stay on one side of a split.
    units = [Unit(clip, ()) for clip, _ in clips if not isinstance(clip, SimulatedClip)]
    facts = [one for result in pipeline.run(units) for one in result.facts]
    runs = stretches(source_frames(facts), _STRETCHES_A_SOURCE) if facts else ()
    stored = ((one.info.episode_key, f"{run:06}") for one, run in zip(facts, runs, strict=True))
    samples = []
    for clip, own in clips:
        if isinstance(clip, SimulatedClip):
            episodes = in_stretches = (clip.episode.key,) * len(clip)
        else:
            episodes, in_stretches = zip(*islice(stored, len(clip)), strict=True)
        samples.append(Sample(clip, tuple(range(len(clip))), episodes, in_stretches, own))
    return samples


def split(samples: Sequence[Sample], shares: Sequence[float], seed: int) -> list[list[Sample]]:
    """Deals out whole stretches at random."""
    keys = [key for one in samples for key in one.stretches]
    distinct, stretch = np.unique(keys, return_inverse=True)
    place = (np.random.default_rng(seed).permutation(len(distinct)) + 0.5) / len(distinct)
    dealt = iter(np.searchsorted(np.cumsum(shares), place)[stretch])
    parts: list[list[Sample]] = [[] for _ in shares]
    for sample in samples:
        own = [next(dealt) for _ in sample.places]
        for part in sorted(set(own)):
            parts[part].append(sample.only([n for n, one in enumerate(own) if one == part]))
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
    sources: Sequence[Source], variants: tuple[Variant, ...] | None, pipeline: "Pipeline"
) -> list[Sample]:
    """As in a data set: under one of `variants`, or else of its source's conditions."""
    own = {one.name: variants or default_variants(one) for one in sources}
    return _with_fewer_variants(samples_of(sources, own, pipeline), 0, pipeline.job.seed)


def thinned(samples: Sequence[Sample], most_pictures: int, seed: int) -> list[Sample]:
    """Variants go first: many scenes under a few conditions teach more than a few under all."""
    fewer = _with_fewer_variants(samples, most_pictures / max(1, sum(map(len, samples))), seed)
    order = np.random.default_rng(seed).permutation(len(fewer))
    within = np.cumsum([len(fewer[place]) for place in order]) <= 1.1 * most_pictures
    return [fewer[place] for place in sorted(order[within])]

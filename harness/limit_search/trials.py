"""Runs a search's trials, round after round, through the same code as `eyechart run`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.analysis.result_set import ResultSet
from harness.conditions.variants import Variant
from harness.core.class_names import known_as
from harness.core.frames import Clip, Frame
from harness.metrics.scoring import Scoring
from harness.networks.network import Network
from harness.runner.pipeline import Pipeline
from harness.runner.tables import assemble
from harness.runner.units import Unit
from harness.sources.scenarios.simulated import SimulatedClip
from harness.store.manifest import Manifest

_MOST_REMEMBERED = 300 * 320 * 240  # pixels in each worker: 115 to 160 MB
_remembered: dict[str, list[Frame]] = {}


def _pixels(frames: Sequence[Frame]) -> int:
    return sum(frame.image.size // 3 for frame in frames)


class RememberedClip(SimulatedClip):
    """Stays in the worker that rendered it, since the next round will want it again."""

    def frames(self, places: Sequence[int] | None = None) -> Iterator[Frame]:
        key = self.content_key()
        frames = _remembered[key] = _remembered.pop(key, []) or list(super().frames())
        while sum(_pixels(own) for own in _remembered.values()) > _MOST_REMEMBERED:
            del _remembered[next(iter(_remembered))]
        return iter(frames if places is None else [frames[place] for place in places])


def remembered(clip: Clip) -> Clip:
    return RememberedClip(clip.episode, clip.span) if isinstance(clip, SimulatedClip) else clip


def is_scored(scoring: Scoring, network: Network, label: str) -> bool:
    return known_as(scoring.key(label), scoring.scored(network.classes)) is not None


@dataclass
class TrialRunner:
    manifest: Manifest
    pipeline: Pipeline

    @property
    def broken(self) -> dict[str, str]:
        return self.pipeline.broken

    def run(
        self,
        networks: Sequence[Network],
        trials: Sequence[tuple[Clip, Sequence[Variant]]],
        seed: int = 0,
        stage: str = "",
    ) -> ResultSet:
        """Frames are numbered in the order of `trials`. A network that fails is left out."""
        working = tuple(one for one in networks if one.name not in self.broken)
        units = [Unit(clip, tuple(variants), working, seed) for clip, variants in trials]
        results = list(self.pipeline.run(units, stage))
        manifest = self.manifest.model_copy(update={"seed": seed})
        return assemble(manifest, working, self.broken, units, results)

"""Runs a search's trials, round after round, through the same code as `eyechart run`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from harness.analysis.result_set import ResultSet
from harness.conditions.variants import Variant
from harness.core.class_names import known_as
from harness.core.frames import Clip, Frame
from harness.networks.network import Network
from harness.runner.pipeline import Pipeline
from harness.runner.tables import assemble
from harness.runner.units import Unit
from harness.sources.scenarios.episodes import Episode
from harness.sources.scenarios.expand import expand
from harness.sources.scenarios.schema import Scenario
from harness.sources.scenarios.simulated import SimulatedClip
from harness.store.manifest import Manifest
from sim_bridge.scene import CLASSES

_MOST_REMEMBERED = 300  # frames in each worker: 115 MB
_remembered: dict[str, list[Frame]] = {}


class RememberedClip(SimulatedClip):
    """Stays in the worker that rendered it, since the next round will want it again."""

    def frames(self, places: Sequence[int] | None = None) -> Iterator[Frame]:
        key = self.content_key()
        frames = _remembered[key] = _remembered.pop(key, []) or list(super().frames())
        while sum(map(len, _remembered.values())) > _MOST_REMEMBERED:
            del _remembered[next(iter(_remembered))]
        return iter(frames if places is None else [frames[place] for place in places])


def remembered(clip: Clip) -> Clip:
    return RememberedClip(clip.episode, clip.span) if isinstance(clip, SimulatedClip) else clip


def scripted(content: dict[str, Any]) -> list[Episode]:
    """The episodes that a scenario file with this content gives."""
    return list(expand(Scenario.model_validate(content), content["name"], None))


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
    ) -> ResultSet:
        """Frames are numbered in the order of `trials`. A network that fails is left out."""
        working = tuple(one for one in networks if one.name not in self.broken)
        units = [Unit(clip, tuple(variants), working, seed) for clip, variants in trials]
        results = list(self.pipeline.run(units))
        manifest = self.manifest.model_copy(update={"seed": seed})
        return assemble(manifest, working, self.broken, units, results)

    def kinds(self, network: Network) -> list[str]:
        """What the simulator can show that the network is scored on."""
        scoring = self.manifest.settings
        scored = scoring.scored(network.classes)
        return [kind for kind in CLASSES if known_as(scoring.key(kind), scored)]

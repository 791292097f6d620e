"""The three searches, each of which adds its answers to one record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CONDITIONS
from harness.conditions.units import Setting
from harness.conditions.variants import Variant
from harness.core.digests import digest
from harness.core.files import safe_name
from harness.core.frames import Clip
from harness.core.progress import Progress
from harness.limit_search.breaking import BreakingSearch, Requirement
from harness.limit_search.reach import covers, reaches
from harness.limit_search.saving import save_findings, save_suite
from harness.limit_search.silent import SilentSearch
from harness.limit_search.space import Space
from harness.limit_search.stages import OutdoorStage, Stage
from harness.limit_search.trials import TrialRunner
from harness.networks.network import Network
from harness.runner.samples import whole_clip
from harness.sources.scenarios.simulated import SimulatedClip
from harness.store.limits import Limits


def silent_space(
    stages: Sequence[Stage], network: Network, conditions: Sequence[str], seed: int
) -> Space:
    prefix = safe_name(network.name)
    # Two names can give the same safe one.
    prefix += "" if prefix == network.name else f"-{digest(network.name)[:6]}"
    return Space(f"{prefix}-{seed}", stages, conditions)


def _world_scale(clip: Clip) -> float:
    if isinstance(whole := whole_clip(clip), SimulatedClip):
        return whole.episode.world_scale
    return next(clip.frames([0])).world_scale


@dataclass
class Searches:
    networks: Sequence[Network]
    stages: Mapping[str, Sequence[Stage]]  # by network: what it is fair to show it
    conditions: Sequence[Variant]
    runner: TrialRunner
    limits: Limits
    progress: Progress

    @property
    def _working(self) -> list[Network]:
        return [one for one in self.networks if one.name not in self.runner.broken]

    def _setting(self, first: ResultSet, clips: Sequence[Clip]) -> Setting:
        """That of the middling frame, with a note where frames differ."""
        sizes = first.frames[["width", "height"]]
        pixels = sizes.prod(axis=1).sort_values()
        width, height = sizes.loc[pixels.index[len(pixels) // 2]]
        if pixels.max() > 1.2 * pixels.min():
            self.limits.notes.append(
                f"These frames differ in size. Blur is in the pixels of one of {width}×{height}."
            )
        has_depth = all(one.has_depth for one in first.manifest.scenarios)
        scales = set(map(_world_scale, clips)) if has_depth else {1}
        if len(scales) > 1:
            self.limits.notes.append(
                "These scenarios differ in scale. Visibility is that in the smallest, and is "
                f"{max(scales) / min(scales):.2g} times as far in the largest."
            )
        return Setting.sized(has_depth, min(scales), width, height)

    def breaking(self, requirement: Requirement, first: ResultSet, clips: Sequence[Clip]) -> None:
        """`first` is the run of `clean` and `first_variants`, on `clips`."""
        networks = self._working
        setting = self._setting(first, clips) if networks else Setting()
        for done, network in enumerate(networks, 1):
            search = BreakingSearch(first, network, self.conditions, requirement, setting)
            if search.obstacle:
                self.limits.notes.append(f"{network.name}: no breaking points: {search.obstacle}.")
            else:
                self.limits.breaking_points += search.run(self.runner, clips)
            self.progress("Breaking points", done, len(networks))

    def distance(self, outdoors: Sequence[Variant]) -> None:
        stages = list(dict.fromkeys(stage for own in self.stages.values() for stage in own))
        for done, stage in enumerate(stages, 1):
            networks = [one for one in self._working if stage in self.stages[one.name]]
            if isinstance(stage, OutdoorStage):
                self.limits.reaches += reaches(self.runner, networks, stage, outdoors)
                self.limits.covers += covers(self.runner, networks, stage)
            else:
                self.limits.reaches += reaches(self.runner, networks, stage, [Variant()])
            self.progress("Distances", done, len(stages))

    def silent(self, trials: int, harshest: float) -> None:
        names = [one.name for one in self.conditions if one.name in CONDITIONS]
        networks = [one for one in self._working if self.stages[one.name]]
        seed = self.runner.manifest.seed
        for done, network in enumerate(networks, 1):
            if network.alert and names:
                space = silent_space(self.stages[network.name], network, names, seed)
                search = SilentSearch(replace(space, harshest=harshest), trials, seed)
                search.run(self.runner, network)
                findings = {trial: search.tried[trial] for trial in search.findings}
                save_findings(self.limits, self.runner, network, findings)
                self.limits.trials[network.name] = len(search.tried)
            else:
                lack = "an alert, from `eyechart alert fit`" if names else "a built-in condition"
                self.limits.notes.append(
                    f"{network.name}: the search for silent failures needs {lack}."
                )
            self.progress("Silent failures", done, len(networks))
        save_suite(self.limits, networks)

"""Keeps a network from being scored on track objects that only share a name with its classes.

The track's `pedestrian` is a blue sign, and its `ball` need not be anyone else's ball.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.conditions.variants import Variant
from harness.core.errors import InputError
from harness.core.frames import Source
from harness.limit_search.reach import backing_away, sightings
from harness.limit_search.stages import TrackStage
from harness.limit_search.trials import TrialRunner, is_scored
from harness.networks.catalog import BUILTIN
from harness.networks.network import Network
from harness.runner.plan import Plan, make_plan
from harness.runner.samples import whole_clip
from harness.sources.scenarios.simulated import SimulatedClip
from sim_bridge.scene import CLASSES, SIGNS

TRACK = [TrackStage(kind) for kind in CLASSES]
# A network knows an object if it finds it in this share of the closest views.
_RECOGNISED, _CLOSEST = 0.25, slice(0, 9, 4)


def is_built_in(network: Network) -> bool:
    return network.origin.startswith(BUILTIN)


def is_track(source: Source) -> bool:
    return source.classes == CLASSES


def _shown(source: Source) -> set[str]:
    """The built-in objects in it. A recording may hold any."""
    clips = [clip for clip in map(whole_clip, source.clips) if isinstance(clip, SimulatedClip)]
    props = (prop for clip in clips for prop in clip.episode.scene.props)
    return {prop.kind for prop in props if not prop.shape} if clips else set(CLASSES)


def namesakes(plan: Plan, runner: TrialRunner) -> Iterator[tuple[Network, str]]:
    """The track's objects that other people's networks have a name for, and do not recognise."""
    strangers = {one.name: one for one in plan.networks if not is_built_in(one)}
    for stage in TRACK:
        if naming := [
            one for one in strangers.values() if is_scored(plan.scoring, one, stage.kind)
        ]:
            clips = backing_away(stage, stage.distances_mm[_CLOSEST], 0)
            for name, found in sightings(runner, naming, clips, [Variant()]):
                if found.mean() < _RECOGNISED:
                    yield strangers[name], stage.kind


def namesake_note(network: Network, kind: str) -> str:
    what = "a road sign" if kind in SIGNS else "a drawn model"
    return (
        f"{network.name} does not recognise the track's '{kind}' ({what}) even close up, so the "
        "two only share a name"
    )


def without_namesakes(plan: Plan, found: Sequence[tuple[Network, str]]) -> Plan:
    """Scored on the other classes, where the sources show one of these objects."""
    shown = set().union(*(_shown(source) for source in plan.sources if is_track(source)))
    if not (wrong := [(network, kind) for network, kind in found if kind in shown]):
        return plan
    scoring = plan.scoring
    dropped = {scoring.key(kind) for _, kind in wrong}
    left = {scoring.key(kind) for kind in CLASSES} - dropped
    scored = [scoring.scored(network.classes) for network in plan.networks]
    if not all(map(is_track, plan.sources)) or not all(left & own.keys() for own in scored):
        raise InputError(
            f"{namesake_note(*wrong[0])}. Give only sources that show its own objects, as in "
            "`eyechart limits PHOTOS --height person=1700`."
        )
    kept = {name: None for own in scored for key, name in own.items() if key not in dropped}
    return make_plan(replace(plan.job, classes=tuple(kept)))

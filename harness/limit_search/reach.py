"""How far off each class is seen, and how much of it may be hidden."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.conditions.variants import Variant, parse_conditions
from harness.core.boxes import Array
from harness.core.frames import clip_ranges
from harness.limit_search.crossings import crossing_interval, first_crossing
from harness.limit_search.stages import STEP_MM, OutdoorStage, Stage
from harness.limit_search.trials import RememberedClip, TrialRunner
from harness.networks.network import Network
from harness.sources.scenarios.simulated import SimulatedClip
from harness.store.limits import Cover, Reach

_RESAMPLES = 400
# An object counts as seen where it is found in half of the scenes.
_SEEN, _SURELY_SEEN = 0.5 - 1e-9, 0.9 - 1e-9
_HIDDEN_PERCENT = np.arange(0, 100, 10)
_CLOSE_UP_SHARE, _CLOSE_UPS = 1 / 3, 40


def backing_away(stage: Stage, distances_mm: Array, seed: int) -> list[SimulatedClip]:
    nearest, farthest = stage.distances_mm[[0, -1]].tolist()
    content = stage.head_on(nearest, Path())
    content |= {"name": f"reach-{stage.kind}", "seed": seed, "episodes": stage.scenes, "fps": 1}
    content["camera"] |= {"speed": STEP_MM, "drive": [{"straight": nearest - farthest}]}
    frames = (distances_mm - nearest) // STEP_MM
    return [
        SimulatedClip(episode, frames[part].tolist())
        for episode in stage.episodes(content)
        for part in clip_ranges(len(frames))
    ]


def close_up_mm(stage: OutdoorStage) -> int:
    return stage.distance_filling(_CLOSE_UP_SHARE)


def close_ups(stage: OutdoorStage, seed: int, scale: float | None = None) -> list[RememberedClip]:
    content = stage.head_on(close_up_mm(stage), Path()) | {"weather_scale": scale}
    content |= {"name": f"close-{stage.kind}", "seed": seed, "episodes": _CLOSE_UPS, "frames": 1}
    return [RememberedClip(episode, range(1)) for episode in stage.episodes(content)]


def sightings(
    runner: TrialRunner,
    networks: Sequence[Network],
    clips: Sequence[SimulatedClip],
    variants: Sequence[Variant],
) -> Iterator[tuple[str, Array]]:
    """For each network, whether it finds the one object: a row a variant, and a column a frame."""
    result = runner.run(networks, [(clip, variants) for clip in clips], runner.manifest.seed)
    # Elsewhere a small object is an ignore region. Here it is the question.
    truth = result.truth
    result = replace(result, truth=truth.assign(ignore=truth["ignore"] & (truth["object_id"] < 0)))
    for name, evaluation in result.evaluations.items():
        frames = evaluation.frames
        rows = [
            (frames["condition"] == one.name) & (frames["severity"] == one.severity)
            for one in variants
        ]
        yield name, np.array([evaluation.hits[own] > 0 for own in rows])


def _interval(places: Array, found: Array, sign: int) -> tuple[float, float]:
    """Of the place where the share found first rises (1) or falls (-1) through a half."""
    scenes = np.random.default_rng(0).integers(len(found), size=(_RESAMPLES, len(found)))
    return crossing_interval(places, sign * (_SEEN - found[scenes].mean(axis=1)))


def _reach(network: str, stage: Stage, variant: Variant, found: Array) -> Reach:
    """`found` has a row for each scene, from near to far. The search comes in from afar."""
    metres, found = stage.distances_mm[::-1] / 1000, found[:, ::-1]
    shares = found.mean(axis=0)
    distance, sure = (
        float(first_crossing(metres, level - shares)) if (shares > level).any() else None
        for level in (_SEEN, _SURELY_SEEN)
    )
    low, high = _interval(metres, found, 1) if distance else (None, None)
    return Reach(
        network=network,
        label=stage.kind,
        condition=str(variant),
        distance_m=distance,
        low_m=low,
        high_m=high,
        sure_m=sure,
        farthest_tried_m=metres[0],
        rooms=len(found),
        outdoors=isinstance(stage, OutdoorStage),
    )


def reaches(
    runner: TrialRunner, networks: Sequence[Network], stage: Stage, variants: Sequence[Variant]
) -> list[Reach]:
    clips = backing_away(stage, stage.distances_mm, runner.manifest.seed)
    return [
        _reach(name, stage, variant, own.reshape(stage.scenes, -1))
        for name, found in sightings(runner, networks, clips, variants)
        for variant, own in zip(variants, found, strict=True)
    ]


def _cover(network: str, stage: OutdoorStage, found: Array) -> Cover:
    """`found` has a row for each scene, from unhidden to nearly hidden."""
    shares, hidden = found.mean(axis=0), _HIDDEN_PERCENT / 100
    is_seen = shares[0] > _SEEN
    low, high = _interval(hidden, found, -1) if is_seen else (None, None)
    return Cover(
        network=network,
        label=stage.kind,
        distance_m=close_up_mm(stage) / 1000,
        found_unhidden=shares[0],
        hidden=float(first_crossing(hidden, shares - _SEEN)) if is_seen else None,
        low=low,
        high=high,
        most_tried=hidden[-1],
        scenes=len(found),
    )


def covers(runner: TrialRunner, networks: Sequence[Network], stage: OutdoorStage) -> list[Cover]:
    variants = parse_conditions(["clean", *(f"occluder:{one}%" for one in _HIDDEN_PERCENT[1:])])
    clips = close_ups(stage, runner.manifest.seed)
    return [
        _cover(name, stage, found.T) for name, found in sightings(runner, networks, clips, variants)
    ]

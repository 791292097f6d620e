"""The greatest distance at which each class is seen: the camera backs away from one object."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.core.frames import clip_ranges
from harness.limit_search.crossings import crossing_interval, first_crossing
from harness.limit_search.trials import TrialRunner, scripted
from harness.networks.network import Network
from harness.sources.scenarios.simulated import SimulatedClip
from harness.store.limits import Reach
from sim_bridge.scene import S4, SIGNS

_ROOMS = 12
_OBJECT_X = 4200
_STEP_MM = 10
_DISTANCES_MM = np.round(np.geomspace(300, 4000, 24) / _STEP_MM).astype(int) * _STEP_MM
_RESAMPLES = 400
_DETECTED = 0.5 - 1e-9  # in this share of the rooms


def _clips(kind: str, seed: int) -> list[SimulatedClip]:
    nearest, farthest = _DISTANCES_MM[[0, -1]].tolist()
    content = {
        "name": f"reach-{kind}",
        "seed": seed,
        "episodes": _ROOMS,
        "fps": 1,
        "objects": [
            {"kind": kind, "at": [_OBJECT_X, 1650, "165..195" if kind in SIGNS else "0..360"]}
        ],
        "camera": {
            "start": [_OBJECT_X - S4.forward - nearest, "1620..1680", 0],
            "speed": _STEP_MM,
            "drive": [{"straight": nearest - farthest}],
        },
    }
    frames = (_DISTANCES_MM - nearest) // _STEP_MM
    return [
        SimulatedClip(episode, frames[part].tolist())
        for episode in scripted(content)
        for part in clip_ranges(len(frames))
    ]


def _reach(network: str, kind: str, found: Array) -> Reach:
    """`found` has a row for each room, from near to far. The search comes in from afar."""
    metres, found = _DISTANCES_MM[::-1] / 1000, found[:, ::-1]
    distance = low = high = None
    if (found.mean(axis=0) > _DETECTED).any():
        distance = float(first_crossing(metres, _DETECTED - found.mean(axis=0)))
        rooms = np.random.default_rng(0).integers(_ROOMS, size=(_RESAMPLES, _ROOMS))
        low, high = crossing_interval(metres, _DETECTED - found[rooms].mean(axis=1))
    return Reach(
        network=network,
        label=kind,
        distance_m=distance,
        low_m=low,
        high_m=high,
        farthest_tried_m=metres[0],
        rooms=_ROOMS,
    )


def reaches(runner: TrialRunner, networks: Sequence[Network], kind: str, seed: int) -> list[Reach]:
    knowing = [one for one in networks if kind in runner.kinds(one)]
    result = runner.run(knowing, [(clip, [Variant()]) for clip in _clips(kind, seed)])
    # Elsewhere a small object is an ignore region. Here it is the question.
    result = replace(result, truth=result.truth.assign(ignore=False))
    found = []
    for name, evaluation in result.evaluations.items():
        hits = evaluation.hits[np.argsort(evaluation.frames["frame_id"])]
        found.append(_reach(name, kind, hits.reshape(_ROOMS, -1)))
    return found

"""Chooses the frames that a report shows, so that every figure on it leads to some examples.

Every network sees the same frames in the same order, so a frame is known by its place among one
network's rows, and one picture serves all the networks that fail on it.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CLEAN
from harness.core.boxes import Array
from harness.metrics.evaluation import Evaluation
from harness.metrics.groups import stable_order
from harness.metrics.slices import ATTRIBUTES, usual_slices

FRAME_SLICES = {"scenario": "scenario", "weather": "weather", "time_of_day": "time of day"}
_MOST_EXAMPLES = 500
_SHORTLIST = 256
# A source frame that is used again needs no new clean picture, but many uses make a dull gallery.
_MOST_USES = 5


class _Need(NamedTuple):
    """Each distinct key needs at `least` so many of the places that have it."""

    priority: int  # the lowest comes first
    least: int
    places: Array
    keys: Array


def clean_places(evaluation: Evaluation) -> Array:
    """For each frame, the place of its clean form, or -1 if that was not run."""
    frame_ids = evaluation.frames["frame_id"].to_numpy()
    clean = np.flatnonzero(evaluation.frames["condition"] == CLEAN)
    by_frame_id = np.full(frame_ids.max(initial=0) + 1, -1)
    by_frame_id[frame_ids[clean]] = clean
    return np.asarray(by_frame_id[frame_ids])


def _class_mistakes(evaluation: Evaluation) -> tuple[Array, Array]:
    """A place and a key for each miss and each false detection: the class, or -1 minus it."""
    frame, predicted, actual, _, _ = evaluation.outcomes
    missed, false = (
        (predicted != actual) & (side < len(evaluation.classes)) for side in (actual, predicted)
    )
    return np.append(frame[missed], frame[false]), np.append(actual[missed], -1 - predicted[false])


def object_slices(result: ResultSet, network: str) -> dict[str, Array]:
    """The usual slices and the network's weakest ones, by name, as masks over its objects."""
    objects = result.objects(network)
    masks = {name: mask for by in ATTRIBUTES for name, _, mask in usual_slices(objects, by)}
    for part, *_ in result.weakest_slices(network):
        masks[str(part)] = part.holds(objects)
    return masks


def _slice_misses(result: ResultSet, network: str) -> _Need:
    """Clean frames have keys of their own, since the weakest slices are judged on those."""
    evaluation = result.evaluations[network]
    frames, missed = evaluation.matching.truth.frames, ~evaluation.found_objects
    parts = [frames[mask & missed] for mask in object_slices(result, network).values()]
    places = np.concatenate([frames[:0], *parts])
    is_clean = (evaluation.frames["condition"] == CLEAN).to_numpy()[places]
    return _Need(3, 2, places, 2 * np.arange(len(parts)).repeat([*map(len, parts)]) + is_clean)


def _needs(evaluation: Evaluation, changed: Array | None) -> Iterator[_Need]:
    condition = evaluation.frames["condition"].cat.codes.to_numpy()
    failed, warned = evaluation.failure == 1, evaluation.warning == 1
    everywhere = np.zeros(len(failed), int)

    def need(priority: int, count: int, frames: Array, keys: Array) -> _Need:
        return _Need(priority, count, np.flatnonzero(frames), keys[frames])

    yield need(0, 3, failed, condition)
    yield need(0, 3, warned & ~evaluation.labelled, condition)
    if changed is not None:
        yield need(1, 8, np.isin(np.arange(len(failed)), changed[:_SHORTLIST]), everywhere)
    yield need(2, 1, failed, evaluation.variant)
    yield need(2, 4, failed, warned)
    yield need(3, 1, failed, 2 * condition.astype(int) + warned)
    yield _Need(3, 2, *_class_mistakes(evaluation))
    for column in evaluation.frames.columns.intersection([*FRAME_SLICES]):
        yield need(4, 2, failed, evaluation.frames[column].cat.codes.to_numpy())
    yield need(4, 12, failed & (condition == np.bincount(condition, failed).argmax()), everywhere)
    yield need(4, 12, warned & ~evaluation.labelled, everywhere)
    yield need(4, 6, ~evaluation.labelled, everywhere)
    yield need(5, 2, failed, evaluation.variant)


class _Chooser:
    def __init__(self, result: ResultSet, available: Array | None) -> None:
        evaluations = list(result.evaluations.values())
        frames = evaluations[0].frames
        self._frame_id = frames["frame_id"].to_numpy()
        self._group, self._clean = evaluations[0].group, clean_places(evaluations[0])
        self._available = np.full(len(frames), True) if available is None else available
        self._failing = np.sum([one.failure == 1 for one in evaluations], axis=0)
        self._luck = np.random.default_rng(0).random(len(frames))
        self._uses = np.zeros(self._frame_id.max() + 1, int)
        self._is_chosen = np.full(len(frames), False)
        self.chosen: list[int] = []

    def ranks(self, evaluation: Evaluation) -> Array:
        """Best is a failure that its condition caused, and that many networks share."""
        failed = evaluation.failure == 1
        fails_clean_too = failed[self._clean] & (self._clean >= 0)
        alert = np.where(evaluation.labelled, 0, np.nan_to_num(evaluation.alert).round(1))
        keys = (self._luck, evaluation.frame_score, -alert, -self._failing, fails_clean_too)
        return np.argsort(np.lexsort((*keys, ~failed)))

    def take(self, place: int) -> None:
        self.chosen.append(place)
        self._is_chosen[place] = True
        self._uses[self._frame_id[place]] += 1

    def _pick(self, ranked: Array, count: int) -> None:
        own, others = ranked[self._is_chosen[ranked]], ranked[~self._is_chosen[ranked]][:_SHORTLIST]
        while len(own) < count and len(others) and len(self.chosen) < _MOST_EXAMPLES:
            uses, repeats = (
                self._uses[self._frame_id[others]],
                np.isin(self._group[others], self._group[own]),
            )
            cost = np.where(uses < _MOST_USES, uses == 0, uses)
            # The cheapest of the few best, from a group that this need has not drawn on yet.
            place = others[np.lexsort((cost, np.arange(len(others)) // 8, repeats))[0]]
            self.take(int(place))
            own, others = np.append(own, place), others[others != place]

    def meet(self, need: _Need, ranks: Array) -> None:
        usable = self._available[need.places]
        if len(self.chosen) >= _MOST_EXAMPLES or not usable.any():
            return
        places, keys = need.places[usable], need.keys[usable].astype(int)
        order = np.argsort(ranks[places])
        order = order[stable_order(keys[order] - keys.min())]
        places, keys = places[order], keys[order]
        distinct = np.append(True, (np.diff(places) != 0) | (np.diff(keys) != 0))
        places, keys = places[distinct], keys[distinct]
        for ranked in np.split(places, np.flatnonzero(np.diff(keys)) + 1):
            self._pick(ranked, need.least)


def example_places(
    result: ResultSet,
    changed: Mapping[str, Array] | None = None,
    available: Array | None = None,
    given: Iterable[int] = (),
) -> list[int]:
    """The most needed first. `changed` has the places at which a network lost against a baseline,
    the largest loss first. The mask `available` limits the choice, and `given` are chosen already.
    """
    chooser, needs = _Chooser(result, available), []
    for place in dict.fromkeys(given):
        chooser.take(place)
    for name, evaluation in result.evaluations.items():
        ranks = chooser.ranks(evaluation)
        own = [*_needs(evaluation, (changed or {}).get(name)), _slice_misses(result, name)]
        needs += [(need, ranks) for need in own]
    for need, ranks in sorted(needs, key=lambda pair: pair[0].priority):
        chooser.meet(need, ranks)
    return chooser.chosen

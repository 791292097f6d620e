"""Pools a session's `eye_test` calls into as few ordinary runs as cover them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.conditions.variants import in_order
from harness.runner.job import PathLike
from harness.runner.keys import network_key
from harness.runner.plan import Plan


class Pooled(NamedTuple):
    origins: tuple[tuple[PathLike, ...], ...]  # what the call named, for each of its sources
    plan: Plan

    @property
    def settings(self) -> str:
        return repr((self.plan.scoring, self.plan.job.seed, self.plan.job.device))

    @property
    def places(self) -> dict[str, tuple[PathLike, ...]]:
        names = (source.name for source in self.plan.sources)
        return dict(zip(names, self.origins, strict=True))


def _with_frames_of(pool: Pooled, call: Pooled) -> Pooled | None:
    """None where a scenario's name would stand for two things."""
    if any(pool.places.get(name, origin) != origin for name, origin in call.places.items()):
        return None
    sources = {one.name: one for one in (*pool.plan.sources, *call.plan.sources)}
    variants = {
        name: in_order([*pool.plan.variants.get(name, ()), *call.plan.variants.get(name, ())])
        for name in sources
    }
    plan = replace(pool.plan, sources=list(sources.values()), variants=variants)
    return Pooled(tuple((pool.places | call.places).values()), plan)


def _with_network_of(pool: Pooled, other: Pooled) -> Pooled | None:
    """None unless it saw the same frames, under a name of its own."""
    (network,) = other.plan.networks
    same = (pool.settings, pool.places, pool.plan.variants) == (
        other.settings,
        other.places,
        other.plan.variants,
    )
    if not same or any(one.name == network.name for one in pool.plan.networks):
        return None
    networks, notes = (
        [*pool.plan.networks, network],
        list(dict.fromkeys(pool.plan.notes + other.plan.notes)),
    )
    return pool._replace(plan=replace(pool.plan, networks=networks, notes=notes))


def _merged(
    items: Sequence[Pooled], join: Callable[[Pooled, Pooled], Pooled | None]
) -> list[Pooled]:
    pools: list[Pooled] = []
    for item in items:
        for place, pool in enumerate(pools):
            if joined := join(pool, item):
                pools[place] = joined
                break
        else:
            pools.append(item)
    return pools


def pooled(calls: Sequence[Pooled]) -> list[Pooled]:
    by_network = defaultdict(list)
    for call in calls:
        (network,) = call.plan.networks
        by_network[network.name, network_key(network), call.settings].append(call)
    return _merged(
        [pool for own in by_network.values() for pool in _merged(own, _with_frames_of)],
        _with_network_of,
    )

"""Sends a worker its units without their models, which it mostly has open already.

Eight models take longer to send than a clip of clean frames takes to run.
"""

from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import replace
from typing import cast

from harness.networks.network import Network
from harness.runner.keys import ModelNeeded, StandIn, network_key
from harness.runner.work import Unit, UnitResult, do_unit

_MOST_IN_FLIGHT = 1024
_waiters = ThreadPoolExecutor(_MOST_IN_FLIGHT)


def without_models(unit: Unit) -> Unit:
    stand_ins = (StandIn(one.name, network_key(one)) for one in unit.networks)
    return replace(unit, networks=cast(tuple[Network], tuple(stand_ins)))


def submit_lightly(pool: Executor, unit: Unit) -> Future[UnitResult]:
    """A worker that lacks a model says so before it does any work, and the whole unit follows."""
    first = pool.submit(do_unit, without_models(unit))

    def outcome() -> UnitResult:
        try:
            return first.result()
        except ModelNeeded:
            return pool.submit(do_unit, unit).result()

    return _waiters.submit(outcome)

"""The accuracy pass: spreads units over the workers, and outlives a network that kills one."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass, replace
from typing import Protocol

from harness.core.errors import InputError
from harness.core.progress import Progress
from harness.core.workers import stop_workers, worker_pool
from harness.runner.stand_ins import submit_lightly
from harness.runner.work import Unit, UnitResult

_QUEUED_PER_WORKER = 2


@dataclass
class AccuracyPass:
    units: Sequence[Unit]
    results: list[UnitResult]
    broken: dict[str, str]


class UnitExecutor(Protocol):
    """Whoever does the units."""

    @property
    def slots(self) -> int:
        """How many at once."""

    def submit(self, unit: Unit) -> Future[UnitResult]:
        """It fails with `BrokenExecutor` if the process that had it dies."""


@dataclass(frozen=True)
class _ThisMachine:
    slots: int

    def submit(self, unit: Unit) -> Future[UnitResult]:
        return submit_lightly(worker_pool(self.slots), unit)


def _survives(unit: Unit, executor: UnitExecutor) -> bool:
    try:
        executor.submit(unit).result()
    except BrokenExecutor:
        return False
    return True


def _culprits(unit: Unit, executor: UnitExecutor) -> dict[str, str]:
    """A dead worker says nothing, so each network is tried alone."""
    if not _survives(replace(unit, networks=(), cache=None), executor):
        raise InputError(
            "a worker died while making frames. "
            "The machine may be out of memory: try fewer --workers."
        )
    verdict = f"crashed its worker, or gave no answer in {unit.hang_seconds:g} s"
    return {
        one.name: verdict
        for one in unit.networks
        if not _survives(replace(unit, networks=(one,)), executor)
    }


def accuracy_pass(
    units: Sequence[Unit], workers: int, progress: Progress, executor: UnitExecutor | None = None
) -> AccuracyPass:
    executor = executor or _ThisMachine(workers)
    waiting = deque(range(len(units)))
    running: dict[Future[UnitResult], int] = {}
    results: dict[int, UnitResult] = {}
    broken: dict[str, str] = {}
    suspected: set[int] = set()
    sizes = [len(unit.clip) * len(unit.variants) for unit in units]
    done, total = 0, sum(sizes)

    def healthy(place: int) -> Unit:
        return replace(
            units[place],
            networks=tuple(one for one in units[place].networks if one.name not in broken),
        )

    progress("Frames", done, total)
    try:
        while waiting or running:
            try:
                while waiting and len(running) < _QUEUED_PER_WORKER * executor.slots:
                    running[executor.submit(healthy(waiting[0]))] = waiting[0]
                    waiting.popleft()
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    result = results[running[future]] = future.result()
                    broken = result.errors | broken
                    done += sizes[running.pop(future)]
                    progress("Frames", done, total)
            except BrokenExecutor:
                wait(running)
                dead = [one for one in running if isinstance(one.exception(), BrokenExecutor)]
                lost = sorted(map(running.pop, dead))
                # One culprit usually explains them all. Another would show itself in its turn.
                found = next(filter(None, (_culprits(healthy(n), executor) for n in lost)), {})
                broken |= found
                if lost and not found and suspected.issuperset(lost):
                    raise InputError(
                        "workers keep dying. The machine may be out of memory: try fewer --workers."
                    ) from None
                suspected.update(lost)
                waiting.extendleft(reversed(lost))
    except BaseException:
        stop_workers()
        raise
    return AccuracyPass(units, [results[place] for place in range(len(units))], broken)

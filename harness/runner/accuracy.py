"""The accuracy pass: spreads units over the workers, and outlives a network that kills one."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass, replace

from harness.errors import InputError
from harness.runner.progress import Progress
from harness.runner.work import Unit, UnitResult, do_unit
from harness.workers import stop_workers, worker_pool

_QUEUED_PER_WORKER = 2


@dataclass
class AccuracyPass:
    units: Sequence[Unit]
    results: list[UnitResult]
    broken: dict[str, str]


def _survives(unit: Unit, workers: int) -> bool:
    try:
        worker_pool(workers).submit(do_unit, unit).result()
    except BrokenExecutor:
        return False
    return True


def _culprits(unit: Unit, workers: int) -> dict[str, str]:
    """A dead worker says nothing, so each network is tried alone."""
    if not _survives(replace(unit, networks=(), cache=None), workers):
        raise InputError(
            "a worker died while making frames. "
            "The machine may be out of memory: try fewer --workers."
        )
    verdict = f"crashed its worker, or gave no answer in {unit.hang_seconds:g} s"
    return {
        one.name: verdict
        for one in unit.networks
        if not _survives(replace(unit, networks=(one,)), workers)
    }


def accuracy_pass(units: Sequence[Unit], workers: int, progress: Progress) -> AccuracyPass:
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
                while waiting and len(running) < _QUEUED_PER_WORKER * workers:
                    running[worker_pool(workers).submit(do_unit, healthy(waiting[0]))] = waiting[0]
                    waiting.popleft()
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    result = results[running[future]] = future.result()
                    broken = result.errors | broken
                    done += sizes[running.pop(future)]
                    progress("Frames", done, total)
            except BrokenExecutor:
                lost, before = sorted(running.values()), len(broken)
                running.clear()
                for place in lost:
                    broken |= _culprits(healthy(place), workers)
                if len(broken) == before and suspected.issuperset(lost):
                    raise InputError(
                        "workers keep dying. The machine may be out of memory: try fewer --workers."
                    ) from None
                suspected.update(lost)
                waiting.extendleft(reversed(lost))
    except BaseException:
        stop_workers()
        raise
    return AccuracyPass(units, [results[place] for place in range(len(units))], broken)

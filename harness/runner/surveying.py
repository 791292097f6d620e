"""Has the workers look at each picture of some samples."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from itertools import accumulate
from typing import TypeVar

from harness.conditions.variants import Variant
from harness.core.boxes import Array
from harness.core.errors import InputError
from harness.core.frames import Frame
from harness.core.workers import streamed
from harness.inference.detections import Detections
from harness.networks.network import Network
from harness.runner.guard import cause, monitor_for, watchdog
from harness.runner.samples import Sample

Note = TypeVar("Note")
Look = Callable[[Frame, Variant, Array], Note]
_HANG_SECONDS = 120
_PICTURES_A_BATCH = 128  # networks travel with each batch


def detect(network: Network, image: Array) -> Detections:
    try:
        with watchdog(_HANG_SECONDS):
            return monitor_for(network).detector.detect(image)
    except (Exception, SystemExit) as error:
        raise InputError(f"{network.name} failed to run: {cause(error)}") from error


def _look_at(look: Look[Note], seed: int, samples: Sequence[Sample]) -> list[Note]:
    return [look(*picture) for sample in samples for picture in sample.pictures(seed)]


def survey(
    look: Look[Note],
    samples: Sequence[Sample],
    seed: int,
    workers: int,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[Note]:
    """In the order that the samples give their pictures."""
    batches, done, total = defaultdict(list), 0, sum(map(len, samples))
    for sample, end in zip(samples, accumulate(map(len, samples)), strict=True):
        batches[(end - 1) // _PICTURES_A_BATCH].append(sample)
    on_progress(done, total)
    try:
        for notes in streamed(partial(_look_at, look, seed), batches.values(), workers):
            yield from notes
            done += len(notes)
            on_progress(done, total)
    except BrokenExecutor as error:
        raise InputError(
            "a worker died: a network crashed or hung, or the machine is out of memory. "
            "`eyechart run` on the same frames says which."
        ) from error

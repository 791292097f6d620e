"""Shows progress on stderr: bars on a terminal, and a few lines in a log."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from harness.core.progress import Progress

_LOG_LINES = 4


@contextmanager
def shown_progress() -> Iterator[Progress]:
    from rich import progress as bars  # slow to import
    from rich.console import Console

    console = Console(stderr=True, highlight=False)
    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    tasks: dict[str, bars.TaskID] = {}
    logged: dict[str, int] = {}
    # It redraws only when told to, so that no thread of its own runs during the latency pass.
    with bars.Progress(
        *columns,
        console=console,
        transient=True,
        auto_refresh=False,
        disable=not console.is_terminal,
    ) as display:

        def report(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = display.add_task(stage)
            display.update(tasks[stage], completed=done, total=total, refresh=True)
            if not console.is_terminal and done * _LOG_LINES // total > logged.get(stage, 0):
                logged[stage] = done * _LOG_LINES // total
                console.print(f"{stage}: {done:,} of {total:,}")

        # The pipeline logs its estimate of the time.
        logger, handler = logging.getLogger("eyechart"), logging.StreamHandler(sys.stderr)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        try:
            yield report
        finally:
            logger.removeHandler(handler)

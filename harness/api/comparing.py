"""`harness.compare`, `harness.rank` and `harness.report`."""

from collections.abc import Sequence
from pathlib import Path

from harness.api.arguments import PathLike, listed
from harness.comparing import criteria
from harness.comparing.history import read_history, steps
from harness.comparing.ranking import DEFAULT_BUDGET_MS, Ranking
from harness.comparing.verdicts import Comparison
from harness.conditions.variants import parse_conditions
from harness.errors import InputError, unknown_name
from harness.files import write_bytes
from harness.runner.annotating import write_annotated
from harness.runner.progress import Progress, silent
from harness.store.folder import REPORT_FILE
from harness.store.result_set import ResultSet, load

ResultLike = ResultSet | PathLike
_PLOT_FORMATS = ("png", "svg")


def _opened(result: ResultLike) -> ResultSet:
    return result if isinstance(result, ResultSet) else load(result)


def rank(
    result: ResultLike, *, budget_ms: float = DEFAULT_BUDGET_MS, latency_ms: criteria.Numbers = None
) -> Ranking:
    """A result set's networks side by side. `latency_ms` replaces measured latencies, by
    network.
    """
    opened = _opened(result)
    return Ranking(
        opened, budget_ms, criteria.named_numbers("--latency-ms", latency_ms, opened.networks)
    )


def compare(
    baseline: ResultLike, result: ResultLike, *, tolerances: criteria.Numbers = None
) -> Comparison:
    """Judges `result` against `baseline`."""
    limits = criteria.tolerances(tolerances)
    return Comparison(_opened(baseline), _opened(result), limits)


def report(
    result: ResultLike,
    out: PathLike | None = None,
    *,
    baseline: ResultLike | Comparison | None = None,
    history: PathLike | None = None,
    budget_ms: float = DEFAULT_BUDGET_MS,
    latency_ms: criteria.Numbers = None,
    tolerances: criteria.Numbers = None,
    plots: PathLike | None = None,
    plot_format: str = "png",
) -> Path:
    """Writes the HTML report, by default into the result set, and each plot into the folder
    `plots`.
    """
    from harness.reports.page import Report

    if plot_format not in _PLOT_FORMATS:
        raise InputError(unknown_name("plot format", plot_format, _PLOT_FORMATS))
    ranking = rank(result, budget_ms=budget_ms, latency_ms=latency_ms)
    if baseline is not None and not isinstance(baseline, Comparison):
        baseline = compare(baseline, ranking.result, tolerances=tolerances)
    runs = None if history is None else read_history(Path(history))
    page = Report(
        ranking,
        baseline,
        runs,
        None if runs is None else steps(runs, criteria.tolerances(tolerances)),
    )
    path = Path(out or Path(ranking.result.path or "", REPORT_FILE))
    write_bytes(path, page.html().encode())
    for name, content in page.rendered_charts(plot_format).items() if plots else ():
        write_bytes(Path(plots or "", f"{name}.{plot_format}"), content)
    return path


def annotate(
    result: ResultLike,
    out: PathLike,
    *,
    networks: str | Sequence[str] | None = None,
    conditions: str | Sequence[str] | None = None,
    progress: Progress = silent,
) -> Path:
    """Writes every frame with its misses, false boxes and alert: into a folder, or as a video."""
    opened = _opened(result)
    names: list[str] = listed(networks)
    for name in names:
        if name not in opened.networks:
            raise InputError(unknown_name("network", name, opened.networks))
    variants = (
        [(one.name, one.severity) for one in parse_conditions(listed(conditions))]
        if conditions
        else None
    )
    part = opened.select(names or None, variants=variants)
    if not len(part.frames):
        raise InputError(f"{opened.path} has no frame under those --conditions.")
    write_annotated(part, Path(out), progress)
    return Path(out)

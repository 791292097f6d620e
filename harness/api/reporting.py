"""`harness.report` and `harness.annotate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.analysis import criteria
from harness.analysis.history import read_history, steps
from harness.analysis.result_set import ResultSet
from harness.analysis.verdicts import Comparison
from harness.api.comparing import ResultLike, compare, opened_result, rank, realism
from harness.conditions.variants import parse_conditions
from harness.core.errors import InputError, unknown_name
from harness.core.progress import Progress, silent
from harness.core.writer import Form, Writer
from harness.reports.annotating import write_annotated
from harness.runner.job import Job, PathLike, listed
from harness.store.folder import REPORT_FILE
from harness.store.limits import LIMITS_FILE, Limits

_PLOT_FORMATS = ("png", "svg")


def _paths(inputs: Sequence[ResultLike | Limits | None]) -> list[Path]:
    paths = (one.path if isinstance(one, ResultSet | Limits) else one for one in inputs)
    return [Path(path) for path in paths if path]


def _limits_for(result: ResultSet, limits: Limits | PathLike | None) -> Limits | None:
    """By default those that were found with this result set, if any."""
    if limits is not None:
        return limits if isinstance(limits, Limits) else Limits.read(Path(limits))
    if result.path is None or not (result.path / LIMITS_FILE).exists():
        return None
    own = Limits.read(result.path)
    return own if own.created == result.manifest.created else None


def report(
    result: ResultLike,
    out: PathLike | None = None,
    *,
    baseline: ResultLike | Comparison | None = None,
    history: PathLike | None = None,
    budget_ms: float = Job.budget_ms,
    latency_ms: criteria.Numbers = None,
    tolerances: criteria.Numbers = None,
    plots: PathLike | None = None,
    plot_format: str = "png",
    limits: Limits | PathLike | None = None,
    real: ResultLike | None = None,
    simulated: ResultLike | None = None,
    overwrite: bool = False,
    **driving: Any,
) -> Path:
    """Writes the HTML report, by default into the result set, and each plot into the folder
    `plots`. `real` is set against `simulated`, or else against `result`.
    """
    from harness.reports.page import Report

    if plot_format not in _PLOT_FORMATS:
        raise InputError(unknown_name("plot format", plot_format, _PLOT_FORMATS))
    if simulated is not None and real is None:
        raise InputError("--simulated is compared with --real. Give that too.")
    ranking = rank(result, budget_ms=budget_ms, latency_ms=latency_ms, **driving)
    if baseline is not None and not isinstance(baseline, Comparison):
        baseline = compare(baseline, ranking.result, tolerances=tolerances)
    runs = None if history is None else read_history(Path(history))
    read = [ranking.result, baseline.a if baseline else None, history, limits, real, simulated]
    writer = Writer("report", _paths(read), overwrite)
    usual = Path(ranking.result.path or "", REPORT_FILE)
    path = Path(out or usual)
    ours = ranking.result.path is not None and path.resolve() == usual.resolve()
    writer.check(path, ours)
    page = Report(
        ranking,
        baseline,
        runs,
        None if runs is None else steps(runs, criteria.Tolerances.of(tolerances)),
        _limits_for(ranking.result, limits),
        None if real is None else realism(simulated or ranking.result, real),
    )
    charts = page.rendered_charts(plot_format) if plots else {}
    files = {Path(plots or "", f"{name}.{plot_format}"): chart for name, chart in charts.items()}
    for file in files:
        writer.check(file)
    writer.write(path, page.html().encode(), Form.MARKUP, ours)
    for file, chart in files.items():
        writer.write(file, chart, Form.MEDIA if plot_format == "png" else Form.MARKUP)
    return path


def annotate(
    result: ResultLike,
    out: PathLike,
    *,
    networks: str | Sequence[str] | None = None,
    conditions: str | Sequence[str] | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Writes every frame with its misses, false boxes and alert: into a folder, or as a video."""
    opened = opened_result(result)
    names: list[str] = listed(networks)
    for name in names:
        if name not in opened.networks:
            raise InputError(unknown_name("network", name, opened.networks))
    chosen = parse_conditions(listed(conditions)) if conditions else ()
    variants = [(one.name, one.severity) for one in chosen]
    part = opened.select(names or None, variants=variants or None)
    if not len(part.frames):
        raise InputError(f"{opened.path} has no frame under those --conditions.")
    write_annotated(part, Path(out), overwrite, progress)
    return Path(out)

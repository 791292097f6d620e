"""`harness.report` and `harness.annotate`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.analysis import criteria
from harness.analysis.history import read_history, steps
from harness.analysis.result_set import ResultSet
from harness.analysis.verdicts import Comparison
from harness.api.comparing import ResultLike, compare, opened_result, rank, realism
from harness.core.errors import InputError, unknown_name
from harness.core.progress import Progress, silent
from harness.core.writer import Form, Writer
from harness.reports.annotating import write_annotated
from harness.runner.job import Job, PathLike, listed
from harness.store.folder import REPORT_FILE
from harness.store.limits import LIMITS_FILE, Limits

Names = str | Sequence[str] | None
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


def _narrowed(result: ResultSet, networks: Names, conditions: Names) -> ResultSet:
    names: list[str] = listed(networks)
    for name in names:
        if name not in result.networks:
            raise InputError(unknown_name("network", name, result.networks))
    part = result.select(names) if names else result
    part = part.under(conditions) if conditions else part
    if part is result:
        return result
    note = f"This shows only a part of the result set: {', '.join([*names, *listed(conditions)])}."
    others = tuple(f"{name}: " for name in result.networks if name not in part.networks)
    kept = (one for one in part.manifest.notes if not one.startswith(others))
    return part.with_manifest(notes=(note, *kept))


def _narrowed_comparison(whole: Comparison, part: ResultSet) -> Comparison:
    """The baseline is narrowed alike, so that nothing seems to be missing."""
    variants = [(one.name, one.severity) for one in part.manifest.conditions]
    old = whole.a.select(variants=variants)
    return Comparison(old if len(old.frames) else whole.a, part, whole.tolerances, whole.pairs)


def report(
    result: ResultLike,
    out: PathLike | None = None,
    *,
    baseline: ResultLike | Comparison | None = None,
    history: PathLike | None = None,
    max_false_per_frame: float | None = None,
    budget_ms: float = Job.budget_ms,
    latency_ms: criteria.Numbers = None,
    tolerances: criteria.Numbers = None,
    plots: PathLike | None = None,
    plot_format: str = "png",
    limits: Limits | PathLike | None = None,
    real: ResultLike | None = None,
    simulated: ResultLike | None = None,
    networks: Names = None,
    conditions: Names = None,
    overwrite: bool = False,
    **driving: Any,
) -> Path:
    """Writes the HTML report to the file or into the folder `out`, by default the result set's,
    and each plot into the folder `plots`. `real` is set against `simulated`, or else against
    `result`. `networks` and `conditions` narrow the report.
    """
    from harness.reports.page import Report

    if plot_format not in _PLOT_FORMATS:
        raise InputError(unknown_name("plot format", plot_format, _PLOT_FORMATS))
    if simulated is not None and real is None:
        raise InputError("--simulated is compared with --real. Give that too.")
    whole = opened_result(result)
    part = _narrowed(whole, networks, conditions)
    typed = criteria.named_numbers("--latency-ms", latency_ms, whole.networks)
    typed = {name: ms for name, ms in typed.items() if name in part.networks}
    ranking = rank(
        part,
        max_false_per_frame=max_false_per_frame,
        budget_ms=budget_ms,
        latency_ms=typed,
        **driving,
    )
    if baseline is not None and not isinstance(baseline, Comparison):
        baseline = compare(baseline, whole, tolerances=tolerances)
    if baseline is not None and part is not whole:
        baseline = _narrowed_comparison(baseline, part)
    runs = None if history is None else read_history(Path(history))
    if runs is not None and networks:
        runs = runs[runs["network"].isin(part.networks)]
    read = [ranking.result, baseline.a if baseline else None, history, limits, real, simulated]
    writer = Writer("report", _paths(read), overwrite)
    usual = Path(ranking.result.path or "", REPORT_FILE)
    path = Path(out or usual)
    if path.is_dir() or str(out).endswith(("/", os.sep)):
        path /= REPORT_FILE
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
    charts = page.charts if plots else []
    files = {Path(plots or "", f"{chart.name}.{plot_format}"): chart for chart in charts}
    for file in files:
        writer.check(file)
    writer.write(path, page.html().encode(), Form.MARKUP, ours)
    for file, chart in files.items():
        form = Form.MEDIA if plot_format == "png" else Form.MARKUP
        writer.write(file, chart.render(plot_format), form)
    return path


def annotate(
    result: ResultLike,
    out: PathLike,
    *,
    networks: Names = None,
    conditions: Names = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Writes every frame with its misses, false boxes and alert: into a folder, or as a video."""
    part = _narrowed(opened_result(result), networks, conditions)
    write_annotated(part, Path(out), overwrite, progress)
    return Path(out)

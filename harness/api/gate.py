"""`harness.init`, `nightly` and `promote`: sets up the regression gate, and runs it."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import pandas as pd

from harness.analysis import history
from harness.analysis.criteria import Tolerances
from harness.analysis.result_set import ResultSet, load
from harness.analysis.verdicts import Comparison
from harness.api.comparing import rank
from harness.api.project import PROJECT_FILE, as_toml, project_layers
from harness.core.errors import InputError
from harness.core.progress import Progress, silent
from harness.core.writer import Form, Writer
from harness.networks.catalog import load_networks, path_origin
from harness.networks.loading import MODEL_SUFFIXES
from harness.networks.network import UnnamedClasses
from harness.runner.baselines import files_to_keep, repeated_job
from harness.runner.job import Job, PathLike
from harness.runner.plan import make_plan
from harness.runner.run import run_plan
from harness.sources.catalog import open_sources, stored_name
from harness.store.baseline import BASELINE, promote_to
from harness.store.folder import REPORT_FILE, is_finished
from harness.store.manifest import MANIFEST_FILE, Manifest

_TEMPLATES = Path(__file__).with_name("templates")
_TEST, _WORKFLOW = Path("tests/test_eyechart.py"), Path(".github/workflows/eyechart.yml")
_DEMONSTRATION = {"sources": ["builtin:zone"], "networks": ["builtin:signs-0.25"]}
_DEEPEST = 4
_MOST_CANDIDATES = 8
NIGHTLY, HISTORY_FILE = "nightly", "history.jsonl"


def _project_folders(folder: Path = Path()) -> Iterator[Path]:
    """Not hidden ones, virtual environments or result sets."""
    for path in sorted(folder.glob("[!.]*/")):
        is_environment = (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()
        if not (is_environment or path.name in ("results", "node_modules")):
            yield path


def _models(folder: Path = Path()) -> Iterator[Path]:
    yield from sorted(path for path in folder.iterdir() if path.suffix.lower() in MODEL_SUFFIXES)
    for inner in _project_folders(folder) if len(folder.parts) < _DEEPEST else ():
        yield from _models(inner)


def _data_sets(folder: Path = Path()) -> Iterator[Path]:
    for path in _project_folders(folder):
        with suppress(InputError):
            if all(source.labelled for source in open_sources(path)):
                yield path
                continue
        if len(path.parts) < _DEEPEST:
            yield from _data_sets(path)


def _labels(model: Path) -> Path | None:
    """The label file that the model needs, where only one beside it or in this folder fits."""
    with suppress(UnnamedClasses):
        load_networks([model], alerts=False)
        return None
    files = {path for folder in (model.parent, Path()) for path in folder.glob("*")}
    fitting: dict[str, Path] = {}
    for path in sorted(path for path in files if path.suffix in (".txt", ".pbtxt", ".names")):
        if not path.name.lower().startswith(("requirements", "readme", "licen")):
            with suppress(InputError):
                (network,) = load_networks([model], path, alerts=False)
                fitting.setdefault(network.fingerprint, path)
    if len(fitting) > 1:
        choices = " or ".join(map(str, fitting.values()))
        raise InputError(f"{model}: its class names could be in {choices}. Choose with --labels.")
    return next(iter(fitting.values()), None)


def _found_here(options: dict[str, Any]) -> dict[str, Any]:
    """What the options leave open."""
    models = [] if options.get("networks") else list(_models())
    data = [] if options.get("sources") else list(_data_sets())
    if max(len(models), len(data)) > _MOST_CANDIDATES:
        raise InputError("there are many models or data sets here. Name a source and a --network.")
    found: dict[str, Any] = {
        "sources": [*map(stored_name, data)],
        "networks": [*map(path_origin, models)],
    }
    if models and not options.get("labels"):
        found["labels"] = list(filter(None, map(_labels, models)))
    return {name: value for name, value in found.items() if value}


def _installed_from() -> str:
    """What pip can install eyechart from on another machine, if this installation shows it."""
    origin = json.loads(distribution("eyechart").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if "vcs_info" in origin and url.scheme == "https":
        host = url.netloc.rpartition("@")[2]  # without a password or token
        return f"git+https://{host}{url.path}@{origin['vcs_info']['commit_id']}"
    path = Path(unquote(url.path))
    inside = url.scheme == "file" and path.is_relative_to(Path.cwd()) and path != Path.cwd()
    return f"./{os.path.relpath(path)}" if inside else ""


def init(*sources: PathLike, overwrite: bool = False, **options: Any) -> list[Path]:
    """Writes eyechart.toml, a test and a CI workflow in the working folder, and returns them."""
    writer, paths = Writer("init", overwrite=overwrite), [Path(PROJECT_FILE), _TEST, _WORKFLOW]
    for path in paths:
        writer.check(path, costly=True)
    options = {"sources": list(sources) or None} | options
    chosen = {name: value for name, value in options.items() if value is not None}
    chosen = _found_here(chosen) | chosen or _DEMONSTRATION
    job = Job.of(chosen)
    make_plan(job)  # so that a mistake shows now, and not tonight
    workflow = (_TEMPLATES / "workflow.yml").read_text("utf-8")
    for mark, text in (("@PACKAGE@", _installed_from()), ("@RESULTS@", job.results.as_posix())):
        workflow = workflow.replace(mark, text.replace("'", "''"))
    project = as_toml(chosen) + (_TEMPLATES / PROJECT_FILE).read_text("utf-8")
    test = (_TEMPLATES / "test.py.txt").read_text("utf-8")
    for path, text in zip(paths, (project, test, workflow), strict=True):
        writer.write(path, text.encode(), costly=True)
    return paths


@dataclass(frozen=True)
class Night:
    result: ResultSet
    comparison: Comparison | None  # None on the run that made the baseline
    steps: pd.DataFrame
    report: Path
    job: Job

    def exit_status(self, allow_incomparable: bool = False) -> int:
        if self.comparison is None:
            return int(bool(self.result.broken))
        return self.comparison.exit_status(allow_incomparable or self.job.allow_incomparable)


def _job(
    options: Mapping[str, Any], project: PathLike | bool | None
) -> tuple[Job, ResultSet | None]:
    """And the baseline. Without a project file, its job fills in all that `options` leave out."""
    layers = [*project_layers("nightly", project, options), options]
    folder = Job.of(*layers).results / BASELINE
    if not any(folder.glob("*")):
        return Job.of(*layers), None
    baseline = load(folder)
    chosen = {name: one for layer in layers for name, one in layer.items() if one is not None}
    if len(layers) == 1:
        return Job.of(repeated_job(baseline.manifest, chosen), options), baseline
    # A project file states the whole job, but built-in defaults never replace the baseline's.
    lacking = [name for name in ("sources", "networks") if name not in chosen]
    needed = [*lacking, *({"sources": "images", "networks": "labels"}[name] for name in lacking)]
    return Job.of(repeated_job(baseline.manifest, chosen, needed), *layers), baseline


def nightly(
    *sources: PathLike,
    project: PathLike | bool | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Night:
    """Runs, compares with the baseline, adds to the history and writes the report.

    With no baseline, this run becomes it.
    """
    from harness.reports.page import Report

    job, baseline = _job(options | ({"sources": sources} if sources else {}), project)
    plan, nights, writer = make_plan(job), job.results / NIGHTLY, Writer("nightly")
    tolerances = Tolerances.of(job.tolerances)
    tolerances.check_networks(
        [*(one.name for one in plan.networks), *(baseline.networks if baseline else ())]
    )
    has_history = (nights / HISTORY_FILE).exists()
    if has_history:
        history.read_history(nights / HISTORY_FILE)  # a damaged one is refused before the work
    writer.check(nights / REPORT_FILE, ours=has_history)
    # Microseconds keep apart two runs that share a history.
    folder = nights / datetime.now(UTC).strftime("%Y-%m-%dT%H%M%S.%f")
    result = run_plan(plan, folder, progress=progress, baseline=baseline)

    comparison = Comparison(baseline, result, tolerances) if baseline else None
    if baseline is None and not result.broken:
        promote_to(folder, job.results / BASELINE, files_to_keep(result.manifest, plan.networks))
    verdict = comparison.verdict if comparison else "broken" if result.broken else "new"
    history.append(nights / HISTORY_FILE, result, verdict)
    runs = history.read_history(nights / HISTORY_FILE)
    steps = history.steps(runs, tolerances)
    ranking = rank(result, budget_ms=job.budget_ms, max_false_per_frame=job.max_false_per_frame)
    page = Report(ranking, comparison, runs, steps).html().encode()
    for place in (folder, nights):
        writer.write(place / REPORT_FILE, page, Form.MARKUP, ours=True)
    return Night(result, comparison, steps, nights / REPORT_FILE, job)


def promote(result: PathLike | None = None, *, results: PathLike = Job.results) -> Path | None:
    """Makes `result`, or the latest nightly run, the baseline. Returns where the old one is."""
    nights = Path(results, NIGHTLY)
    latest_first = sorted((path.parent for path in nights.glob(f"*/{MANIFEST_FILE}")), reverse=True)
    folder = result or next(filter(is_finished, latest_first), None)
    if folder is None:
        raise InputError(f"{nights} holds no finished run. Name the result set to promote.")
    networks = files_to_keep(Manifest.read(Path(folder)))
    return promote_to(Path(folder), Path(results, BASELINE), networks)

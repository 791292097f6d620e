"""`harness.init`: sets up a user's repository for the regression gate."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from harness.api.project import PROJECT_FILE, as_toml
from harness.core.errors import InputError
from harness.core.writer import Writer
from harness.networks.card_file import MODEL_SUFFIXES
from harness.networks.catalog import load_networks, path_origin
from harness.networks.network import UnnamedClasses
from harness.runner.job import Job, PathLike
from harness.runner.plan import make_plan
from harness.sources.catalog import open_sources, stored_name

_TEMPLATES = Path(__file__).with_name("templates")
_TEST, _WORKFLOW = Path("tests/test_eyechart.py"), Path(".github/workflows/eyechart.yml")
_DEMONSTRATION = {"sources": ["builtin:zone"], "networks": ["builtin:signs-0.25"]}
_DEEPEST = 4
_MOST_CANDIDATES = 8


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
        found["labels"] = next(filter(None, map(_labels, models)), None)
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

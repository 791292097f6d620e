"""Opens whatever a user names as a source."""

import zipfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from harness.core.errors import InputError, unknown_name
from harness.core.frames import Source
from harness.core.yaml_file import YAML_SUFFIXES, YamlFile
from harness.sources.datasets.photo_clips import photo_source
from harness.sources.datasets.recognise import read_data_set
from harness.sources.datasets.yolo import is_yolo_config
from harness.sources.recording import RECORDING_SUFFIX, read_recording
from harness.sources.scenarios.scripts import builtin_scenarios, builtin_suites, read_scripts

DEFAULT_SUITE = "quick"


def source_path(name: str | Path) -> Path:
    """A built-in name wins over a folder of that name, which `./name` still reaches."""
    builtin = builtin_suites() | builtin_scenarios()
    if isinstance(name, str) and name in builtin:
        return builtin[name]
    path = Path(name).expanduser()
    if path.exists():
        return path
    if len(path.parts) > 1 or path.suffix:
        raise InputError(f"{path}: no such file or folder.")
    raise InputError(unknown_name("source", str(name), builtin) + " Or give a path.")


def is_script(path: Path) -> bool:
    return path.suffix.lower() in YAML_SUFFIXES and not is_yolo_config(path)


def is_recording(path: Path) -> bool:
    return path.is_file() and (path.suffix.lower() == RECORDING_SUFFIX or zipfile.is_zipfile(path))


def open_sources(name: str | Path, images: Path | None = None) -> list[Source]:
    """A suite gives one source for each of its scenarios."""
    path = source_path(name)
    if is_script(path):
        return [script.source() for script in read_scripts(YamlFile(path))]
    if is_recording(path):
        return read_recording(path)
    return [photo_source(read_data_set(path, images), images)]


def open_all(names: Sequence[str | Path], images: Path | None = None) -> list[Source]:
    """No name at all means the default suite."""
    sources = [source for name in names or [DEFAULT_SUITE] for source in open_sources(name, images)]
    name, times = Counter(source.name for source in sources).most_common(1)[0]
    if times > 1 or name == "all":
        raise InputError(
            f"the name '{name}' is taken by another source or by the summary. "
            "Give each source once, under its own name."
        )
    return sources

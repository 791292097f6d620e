"""Opens whatever a user names as a source."""

import os
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from harness.core.errors import InputError
from harness.core.frames import Source, as_text
from harness.core.yaml_file import YAML_SUFFIXES, YamlFile
from harness.sources.bags import split_topic
from harness.sources.datasets.photo_clips import PhotoClip, photo_source
from harness.sources.datasets.recognise import read_data_set
from harness.sources.datasets.yolo import is_yolo_config
from harness.sources.names import DEFAULT_SUITE as DEFAULT_SUITE
from harness.sources.names import source_path as source_path
from harness.sources.names import stored_name as stored_name
from harness.sources.recording import RECORDING_SUFFIX, read_recording

_SUMMARY_NAME = "all"


def is_script(path: Path) -> bool:
    is_bag = split_topic(path)[0] != path
    return path.suffix.lower() in YAML_SUFFIXES and not (is_bag or is_yolo_config(path))


def is_recording(path: Path) -> bool:
    return path.is_file() and (path.suffix.lower() == RECORDING_SUFFIX or zipfile.is_zipfile(path))


def open_sources(
    name: str | Path, images: Path | None = None, images_option: str = "--images"
) -> list[Source]:
    """A suite gives one source for each of its scenarios. Errors name `images_option`."""
    path = source_path(name)
    if is_script(path):
        from harness.sources.scenarios.scripts import read_scripts  # slow to import

        return [script.source() for script in read_scripts(YamlFile(path))]
    if is_recording(path):
        return read_recording(path)
    return [photo_source(path, read_data_set(path, images, images_option), images, images_option)]


def _place(source: Source, path: str) -> tuple[str, ...]:
    """The parts of a source's path. A recording holds several sources, so their names follow."""
    parts = Path(as_text(path)).parts
    return (*parts, source.name) if is_recording(source.files[0]) else parts


def _refuse_repeats(sources: Sequence[Source]) -> None:
    known: set[object] = set()
    for source in sources:
        keys: set[object] = {_place(source, os.path.realpath(source.files[0]))}
        if clips := [clip for clip in source.clips if isinstance(clip, PhotoClip)]:
            # A data set can be named by its folder or by its label file, and a bag by its topics.
            keys.add(frozenset(map(os.path.abspath, source.files[1:])))
            sequences = frozenset(one.photo.sequence for clip in clips for one in clip.photos)
            keys = {(key, sequences) for key in keys}
        if keys & known:
            raise InputError(f"the source '{source.name}' is given twice. Give each source once.")
        known |= keys


def _path_names(sources: Sequence[Source], taken: set[str]) -> list[str]:
    """The shortest endings of their paths that tell them apart."""
    places = [_place(one, os.path.abspath(one.files[0])) for one in sources]
    for length in range(1, max(map(len, places)) + 1):
        names = [Path(*place[-length:]).as_posix() for place in places]
        if len(set(names) - taken) == len(names):
            break
    return names


def _renamed(source: Source, name: str) -> Source:
    clips = [cast(Any, clip).renamed(name) for clip in source.clips]
    return replace(source, name=name, clips=clips)


def open_all(
    names: Sequence[str | Path], images: Path | None = None, images_option: str = "--images"
) -> list[Source]:
    """No name at all means the default suite. Sources that share a name are named by path."""
    sources = [
        source
        for name in names or [DEFAULT_SUITE]
        for source in open_sources(name, images, images_option)
    ]
    if len(sources) > 1:
        _refuse_repeats(sources)
    by_name = defaultdict(list)
    for index, source in enumerate(sources):
        by_name[source.name].append(index)
    taken = {_SUMMARY_NAME, *by_name}
    for name, indices in by_name.items():
        if len(indices) > 1 or name == _SUMMARY_NAME:
            distinct = _path_names([sources[index] for index in indices], taken)
            taken.update(distinct)
            for index, new_name in zip(indices, distinct, strict=True):
                sources[index] = _renamed(sources[index], new_name)
    return sources

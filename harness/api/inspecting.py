"""`harness.inspect`: says what a file or folder holds."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

from harness.api.eyesim import inspect_eyesim_file, is_eyesim_file
from harness.conditions.variants import default_variants
from harness.core.errors import InputError
from harness.core.yaml_file import YamlFile
from harness.inference.card import CARD_FILE
from harness.networks.card_file import MODEL_SUFFIXES, is_card
from harness.networks.catalog import builtin_networks, load_networks
from harness.networks.network import UnnamedClasses
from harness.runner.job import PathLike, optional_path
from harness.sources.catalog import is_recording, is_script, source_path
from harness.sources.datasets.image_finder import locate_images
from harness.sources.datasets.listing import names_in
from harness.sources.datasets.recognise import read_data_set
from harness.sources.recording import RecordedClip, read_recording
from harness.sources.scenarios.scripts import read_scripts


def _data_set(path: Path, images: Path | None) -> dict[str, Any]:
    data = read_data_set(path, images)
    boxes = [box for photo in data.photos for box in photo.truth]
    objects = Counter(box.label for box in boxes if not box.ignore)
    paths = locate_images(data, images)
    return {
        "kind": "data set",
        "format": data.format,
        "frames": len(data.photos),
        "boxes": objects.total(),
        "ignore_regions": len(boxes) - objects.total(),
        "empty_frames": sum(all(box.ignore for box in photo.truth) for photo in data.photos),
        "sequences": len({photo.sequence for photo in data.photos} - {""}) or None,
        "classes": dict(objects.most_common()),
        "weather": dict(Counter(one.weather for one in data.photos if one.weather)) or None,
        "time_of_day": dict(Counter(one.time_of_day for one in data.photos if one.time_of_day))
        or None,
        "notes": list(data.notes) or None,
        "missing_images": [
            photo.file for photo, found in zip(data.photos, paths, strict=True) if found is None
        ],
    }


def _scripts(path: Path) -> dict[str, Any]:
    scripts = read_scripts(YamlFile(path))
    for script in scripts:
        default_variants(script.source())  # a wrong condition is an error here, as in a run
    episodes = [episode for script in scripts for episode in script.episodes()]
    return {
        "kind": "scenario" if scripts[0].path == path else "suite",
        "scenarios": [script.name for script in scripts],
        "episodes": len(episodes),
        "frames": sum(episode.frames for episode in episodes),
        "conditions": list(
            dict.fromkeys(entry for script in scripts for entry in script.scenario.conditions)
        ),
        "objects": dict(
            Counter(prop.kind for episode in episodes for prop in episode.scene.props).most_common()
        ),
    }


def _recording(path: Path) -> dict[str, Any]:
    sources = read_recording(path)
    infos = [
        info
        for source in sources
        for clip in source.clips
        for info in cast(RecordedClip, clip).infos
    ]
    objects = Counter(box.label for info in infos for box in info.truth if not box.ignore)
    return {
        "kind": "recording",
        "scenarios": [source.name for source in sources],
        "episodes": len({(info.scenario, info.episode) for info in infos}),
        "frames": len(infos),
        "boxes": objects.total(),
        "classes": dict(objects.most_common()),
    }


def _network(name: PathLike, labels: Path | None) -> dict[str, Any]:
    try:
        (network,), needs = load_networks([name], labels), None
    except UnnamedClasses as error:
        network, needs = error.network, str(error)
    if network.card is None:
        raise InputError(network.inferred.get("fault", f"{name}: has no card to show."))
    alert = network.alert
    card = asdict(network.card)
    if anchors := card["decoding"]["options"].get("anchors"):
        card["decoding"]["options"]["anchors"] = len(anchors)
    return {
        "kind": "network",
        **card,
        "needs": needs,
        "runtime": network.runtime,
        "most_boxes": network.most_boxes,
        "inferred": network.inferred or None,
        "nms_iou": network.nms_iou,
        "fingerprint": network.fingerprint,
        "alert": alert
        and {"features": alert.features, "threshold": alert.threshold} | alert.held_out,
    }


def inspect(
    path: PathLike, *, images: PathLike | None = None, labels: PathLike | None = None
) -> dict[str, Any]:
    """Takes a data set, scenario, suite or network, by path or built-in name."""
    if isinstance(path, str) and path in builtin_networks():
        return _network(path, None)
    found = source_path(path)
    if (
        found.suffix.lower() in MODEL_SUFFIXES
        or is_card(found)
        or names_in(found, MODEL_SUFFIXES)
        or is_card(found / CARD_FILE)
    ):
        return _network(found, optional_path(labels))
    if is_script(found):
        return _scripts(found)
    if is_eyesim_file(found):
        return inspect_eyesim_file(found)
    if is_recording(found):
        return _recording(found)
    return _data_set(found, optional_path(images))

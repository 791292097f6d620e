"""`harness.inspect` and `harness.preview`: what a file or folder holds, in facts or pictures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import numpy as np

from harness.api.eyesim import inspect_eyesim_file, is_eyesim_file
from harness.conditions.units import Setting
from harness.conditions.variants import (
    ConditionLike,
    Variant,
    default_variants,
    parse_conditions,
    with_functions_loaded,
)
from harness.core.boxes import Array
from harness.core.drawing import VIDEO_CODECS, Mark, annotated, contact_sheet, write_video
from harness.core.errors import InputError
from harness.core.frames import Clip, Frame, files_of
from harness.core.images import encode_image
from harness.core.writer import Form, Writer
from harness.core.yaml_file import YamlFile
from harness.inference.card import CARD_FILE
from harness.networks.catalog import builtin_networks, load_networks
from harness.networks.loading import MODEL_SUFFIXES, PYTORCH_SUFFIXES, is_card
from harness.networks.network import UnnamedClasses
from harness.runner.job import PathLike, listed, optional_path
from harness.runner.samples import parts_holding
from harness.sources.catalog import is_recording, is_script, open_all, source_path
from harness.sources.datasets.image_finder import locate_images
from harness.sources.datasets.listing import names_in
from harness.sources.datasets.recognise import read_data_set
from harness.sources.recording import RecordedClip, read_recording
from harness.sources.scenarios.assets import Asset
from harness.sources.scenarios.gallery import with_gallery
from harness.sources.scenarios.scripts import read_scripts

_SHEETS = (".png", ".jpg", ".jpeg")
_TILES, _MOST_TILES, _TILE_WIDTH = 30, 400, 400
_VIDEO_FPS = 5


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
    conditions = (entry for script in scripts for entry in script.scenario.conditions)
    objects = Counter(prop.kind for episode in episodes for prop in episode.scene.props)
    return {
        "kind": "scenario" if scripts[0].path == path else "suite",
        "scenarios": [script.name for script in scripts],
        "episodes": len(episodes),
        "frames": sum(episode.frames for episode in episodes),
        "conditions": list(dict.fromkeys(conditions)),
        "objects": dict(objects.most_common()),
        "notes": list(dict.fromkeys(note for one in episodes for note in one.notes)) or None,
    }


def _recording(path: Path) -> dict[str, Any]:
    sources = read_recording(path)
    clips = [cast(RecordedClip, clip) for source in sources for clip in source.clips]
    infos = [info for clip in clips for info in clip.infos]
    objects = Counter(box.label for info in infos for box in info.truth if not box.ignore)
    return {
        "kind": "recording",
        "scenarios": [source.name for source in sources],
        "episodes": len({(info.scenario, info.episode) for info in infos}),
        "frames": len(infos),
        "conditions": list(dict.fromkeys(entry for one in sources for entry in one.conditions)),
        "boxes": objects.total(),
        "classes": dict(objects.most_common()),
    }


def _network(name: PathLike, labels: PathLike | Sequence[PathLike] | None) -> dict[str, Any]:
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
    path: PathLike,
    *,
    images: PathLike | None = None,
    labels: PathLike | Sequence[PathLike] | None = None,
) -> dict[str, Any]:
    """Takes a data set, scenario, suite or network, by path or built-in name."""
    if isinstance(path, str) and path in builtin_networks():
        return _network(path, None)
    found = source_path(path)
    is_model = found.suffix.lower() in (*MODEL_SUFFIXES, *PYTORCH_SUFFIXES)
    if is_model or names_in(found, MODEL_SUFFIXES) or is_card(found) or is_card(found / CARD_FILE):
        return _network(found, labels)
    if is_script(found):
        return _scripts(found)
    if is_eyesim_file(found):
        return inspect_eyesim_file(found)
    if is_recording(found):
        return _recording(found)
    return _data_set(found, optional_path(images))


def _drawn(frame: Frame, variant: Variant, widest: int | None) -> Array:
    info = frame.info
    marks = [
        Mark("ignored", box[1:5]) if box.ignore else Mark("truth", box[1:5], box.label)
        for box in info.truth
    ]
    if variant.condition is None:
        caption = info.file or f"{info.scenario} {info.episode}, frame {info.frame}"
    else:
        caption = f"{variant}  {variant.describe(Setting.of(frame))}"
    return annotated(variant.apply(frame, 0), marks, caption.replace("×", "x"), widest)


def _spread(clips: Sequence[Clip], count: int | None) -> Iterator[Frame]:
    """`count` frames from evenly spaced places, or all of them."""
    total = sum(map(len, clips))
    count = min(count or total, total)
    for part in parts_holding(clips, ((np.arange(count) + 0.5) * total / count).astype(int)):
        yield from part.frames()


def _columns(variants: int) -> int:
    """Where it can be done, each frame fills whole rows."""
    if 3 <= variants <= 8:
        return variants
    return next((count for count in (5, 4) if variants % count == 0), 5)


def _assets(sources: Sequence[PathLike]) -> list[tuple[str, Asset]]:
    paths = filter(is_script, map(source_path, sources))
    worlds = (script.world for path in paths for script in read_scripts(YamlFile(path)))
    named = (one for world in worlds if world for one in world.assets.items())
    return list({(name, asset.looks): (name, asset) for name, asset in named}.values())


def preview(
    source: PathLike | Sequence[PathLike],
    out: PathLike = "preview.png",
    *,
    conditions: ConditionLike | Sequence[ConditionLike] | None = None,
    frames: int | None = None,
    images: PathLike | None = None,
    overwrite: bool = False,
) -> Path:
    """Writes a contact sheet or a video, by the ending of `out`. Grey boxes are ignore regions.

    A sheet also shows each scenario's assets on their own.
    """
    path = Path(out)
    variants = parse_conditions(with_functions_loaded(listed(conditions)) or ["clean"])
    suffix = path.suffix.lower()
    if suffix not in (*_SHEETS, *VIDEO_CODECS):
        raise InputError(f"--out {path}: end it in one of {', '.join([*_SHEETS, *VIDEO_CODECS])}.")
    if frames is not None and (
        frames < 1 or (suffix in _SHEETS and frames * len(variants) > _MOST_TILES)
    ):
        raise InputError(
            f"--frames {frames}: a sheet holds 1 to {_MOST_TILES} pictures. "
            "For more, write a video."
        )
    sources = open_all(listed(source), optional_path(images))
    clips = [clip for one in sources for clip in one.clips]
    writer = Writer("preview", files_of(sources), overwrite)
    writer.check(path)
    if suffix in VIDEO_CODECS:
        pictures = (_drawn(frame, v, None) for v in variants for frame in _spread(clips, frames))
        write_video(pictures, path, _VIDEO_FPS, writer)
    else:
        chosen = _spread(clips, frames or max(1, _TILES // len(variants)))
        tiles = [_drawn(frame, variant, _TILE_WIDTH) for frame in chosen for variant in variants]
        sheet = contact_sheet(tiles, _columns(len(variants)))
        sheet = with_gallery(sheet, _assets(listed(source)))
        writer.write(path, encode_image(sheet, suffix), Form.MEDIA)
    return path

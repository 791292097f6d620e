"""Turns a data set's objects into scenario files: drives towards each class, outdoors."""

import math
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from harness.conditions.variants import Variant
from harness.core.digests import digest
from harness.core.errors import InputError, unknown_name
from harness.core.files import safe_name, write_bytes
from harness.core.frames import Clip
from harness.core.writer import Writer
from harness.limit_search.saving import write_scenario
from harness.limit_search.scene_options import DEFAULT_CAMERA, OwnScenes, as_key
from harness.limit_search.stages import Content, OutdoorStage, own_stages
from harness.networks.catalog import load_reference
from harness.runner.job import Job
from harness.runner.plan import Plan
from harness.runner.samples import ClipPart
from harness.sources.cutouts import CutOut, cut_outs_among, labelled_photos
from harness.sources.datasets.photo_clips import LocatedPhoto, PhotoClip
from harness.sources.labelled_clip import LabelledClip
from harness.sources.scenarios.schema import PRESETS
from sim_bridge.scene import OUTDOOR

# Unlabelled footage is labelled at this many frames of each source, unless --sample says otherwise.
FRAMES_TO_LABEL = 300
_DRIVES, _FPS, _MOST_FRAMES = 12, 10, 120
_START_SHARE = 1 / 16  # of the picture's height


def _model_labelled(clip: Clip) -> list[LocatedPhoto]:
    """What the reference is unsure of is left out: it is mostly a second box on one object."""
    if isinstance(clip, ClipPart):
        whole = _model_labelled(clip.clip)
        return [whole[place] for place in clip.places]
    if isinstance(clip, LabelledClip):
        sure = (tuple(box for box in truth if not box.ignore) for truth in clip.truths)
        return [
            one._replace(photo=one.photo._replace(truth=truth))
            for one, truth in zip(_model_labelled(clip.clip), sure, strict=True)
        ]
    return list(clip.photos) if isinstance(clip, PhotoClip) else []


def _photos(plan: Plan) -> Iterator[LocatedPhoto]:
    """`plan` has its reference labels, if it needs any."""
    for source in plan.sources:
        photos = [one for clip in source.clips for one in _model_labelled(clip)]
        if not photos:
            raise InputError(
                f"--height cuts objects out of photos or footage, and {source.name} is simulated. "
                "Give a data set, or leave --height out: a scenario's assets have their own."
            )
        is_by_model = isinstance(source.clips[0], LabelledClip)
        yield from (photos if is_by_model else labelled_photos(source.files[0], plan.job.images))


def _cut_outs(plan: Plan, photos: Sequence[LocatedPhoto], name: str) -> list[CutOut]:
    """Where each network labelled the photos for itself, each one's examples are pooled."""
    key, place = plan.scoring.key, ", ".join(map(str, plan.job.names))
    owners = {
        box.labelled_for for one in photos for box in one.photo.truth if key(box.label) == key(name)
    }
    found = []
    for owner in sorted(owners) or [""]:
        renamed = []
        for one in photos:
            truth = tuple(
                box._replace(label=name) if key(box.label) == key(name) else box
                for box in one.photo.truth
                if box.labelled_for in (owner, "")
            )
            renamed.append(one._replace(photo=one.photo._replace(truth=truth)))
        found += cut_outs_among(renamed, name, place)
    return found


def check_heights(scenes: OwnScenes, plan: Plan) -> None:
    keys = [plan.scoring.key(name) for name in scenes.heights]
    if len(set(keys)) < len(keys):
        raise InputError("--height: two of these names are one class. Give each class once.")
    for network in plan.networks:
        scored = plan.scoring.scored(network.classes)
        for name, key in zip(scenes.heights, keys, strict=True):
            if key not in scored:
                raise InputError(
                    f"--height: {network.name}: {unknown_name('class', name, scored.values())} "
                    "Pair two names with --map from=to."
                )


def _drives(stage: OutdoorStage) -> Content:
    """At a speed whose stopping distance, in the replay, is about a quarter of the way."""
    start = max(stage.distance_filling(_START_SHARE), int(stage.distances_mm[1]))
    length = start - int(stage.distances_mm[0])
    speed = max(math.sqrt(1000 * start / 4), length * _FPS / _MOST_FRAMES)
    content = stage.head_on(start, stage.path.parent)
    content["camera"] |= {"speed": float(f"{speed:.2g}"), "drive": [{"straight": length}]}
    description = f"Drives towards each {stage.kind}, which is cut from photos"
    return {"description": description, **content, "episodes": _DRIVES, "fps": _FPS}


def _write_class(
    folder: Path,
    name: str,
    cut_outs: Sequence[CutOut],
    scenes: OwnScenes,
    variants: Sequence[Variant],
) -> Path:
    stem = safe_name(name)
    stem += "" if stem == name else f"-{digest(name)[:6]}"
    for number, one in enumerate(cut_outs):
        png = cv2.imencode(".png", cv2.cvtColor(one.picture, cv2.COLOR_RGBA2BGRA))[1]
        write_bytes(folder / stem / f"cut-out-{number:03}.png", png.tobytes())
    path, camera = folder / f"{stem}.yaml", scenes.camera_keys
    if camera.get("model", DEFAULT_CAMERA) not in PRESETS:
        calibration = Path(camera["model"]).expanduser()
        camera["model"] = f"camera.calibration{calibration.suffix}"
        shutil.copyfile(calibration, folder / camera["model"])
    assets = {name: {"photos": stem, "height": as_key(scenes.heights[name])}}
    objects = [{"kind": name, "at": [0, 0]}]
    # How long the drives are depends on what the camera makes of these objects.
    write_scenario(path, {"world": OUTDOOR, "assets": assets, "objects": objects, "camera": camera})
    content = _drives(*own_stages([path])) | {"conditions": [*map(str, variants)]}
    write_scenario(path, content)
    return path


def write_scenes(
    scenes: OwnScenes, plan: Plan, variants: Sequence[Variant], folder: Path
) -> list[Path]:
    """A scenario for each class, beside its cut-outs. Nothing is written unless all can be."""
    photos, writer = list(_photos(plan)), Writer("limits", plan.files, overwrite=True)
    with TemporaryDirectory() as scratch:
        paths = [
            _write_class(Path(scratch), name, _cut_outs(plan, photos, name), scenes, variants)
            for name in scenes.heights
        ]
        files = {
            folder / one.relative_to(scratch): one
            for one in Path(scratch).rglob("*")
            if one.is_file()
        }
        stale = [one for path in paths for one in (folder / path.stem).glob("cut-out-*.png")]
        for path in (*files, *stale):
            writer.check(path, ours=True)
        for path in stale:
            path.unlink()
        for path, written in files.items():
            writer.write(path, written.read_bytes(), ours=True)
    return [folder / path.name for path in paths]


def scenes_job(plan: Plan, names: Sequence[str], paths: Sequence[Path]) -> Job:
    """The plan's job, on these scenes in place of its photos."""
    job, scoring = plan.job, plan.scoring
    known = [*names, *(name for one in plan.networks for name in one.classes if name)]
    in_use = set(map(scoring.own_key, known))
    renames = {old: new for old, new in scoring.class_map.items() if scoring.own_key(old) in in_use}
    # An alert holds only for the classes that it was fitted with.
    classes = job.classes if any(one.alert for one in plan.networks) else tuple(names)
    labels = job.labels
    if plan.reference and job.reference is not None:
        labels = load_reference(job.reference, job.networks, labels)[1]
    return replace(
        job,
        sources=tuple(paths),
        conditions=(),
        map=(renames,),
        classes=classes,
        labels=labels,
        images=None,
        sample=None,
        reference=None,
        partial_labels=False,
    )

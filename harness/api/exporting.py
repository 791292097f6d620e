"""`harness.export`: frames, clean or degraded, as a data set that other tools can train on."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.analysis.result_set import load
from harness.analysis.weighting import weighted_variants
from harness.api.project import job_for
from harness.conditions.variants import (
    Variant,
    default_variants,
    parse_conditions,
    with_functions_loaded,
)
from harness.core.errors import InputError
from harness.core.frames import Clip, Source
from harness.core.progress import Progress, silent
from harness.core.writer import new_folder
from harness.metrics.independence import held_out_frames
from harness.metrics.scoring import check_wanted_classes
from harness.runner.frame_table import source_frames
from harness.runner.job import Job, PathLike, check_names
from harness.runner.pipeline import temporary_pipeline
from harness.runner.plan import uses_custom
from harness.runner.reopening import reopened, stored_variants
from harness.runner.samples import ClipPart, sampled
from harness.runner.tasks import lossless_picture
from harness.runner.units import FrameFacts, Hook, Unit
from harness.sources.catalog import open_all
from harness.sources.exporting import SavedFrame, checked_format, save_png, write_data_set
from harness.store.manifest import MANIFEST_FILE

EXPORT_OPTIONS = ("sources", "images", "conditions", "classes", "sample", "seed", "workers")
_USUAL_VALIDATION = 0.2
_log = logging.getLogger("eyechart")
_Work = tuple[Clip, tuple[Variant, ...]]


def _each_frame(clips: Sequence[Clip]) -> Iterator[Clip]:
    return (ClipPart(clip, [place]) for clip in clips for place in range(len(clip)))


def _as_listed(job: Job) -> tuple[list[Source], list[_Work]]:
    chosen = parse_conditions(with_functions_loaded(job.conditions)) if job.conditions else None
    sources = [sampled(one, job.sample, job.seed) for one in open_all(job.names, job.images)]
    work: list[_Work] = []
    for source in sources:
        variants = chosen or default_variants(source)
        # A whole clip under many variants would be too much to hold at once.
        clips = source.clips if len(variants) == 1 else _each_frame(source.clips)
        work += [(clip, variants) for clip in clips]
    return sources, work


def _as_failed(job: Job) -> tuple[list[Source], list[_Work]]:
    if job.names[1:] or job.sample or job.images:
        raise InputError("a result set is exported alone, with neither --sample nor --images.")
    result = load(job.names[0])
    result = result.under([*map(str, job.conditions)]) if job.conditions else result
    if result.manifest.reference or not result.frames["labelled"].all():
        raise InputError(
            f"{result.path}: its frames have no real labels to train on. With a --reference, "
            "`eyechart suggest` exports those most worth labelling."
        )
    named = {(one.name, one.severity): one for one in stored_variants(result)}
    sources, clips = reopened(result)
    drawn = (map(named.__getitem__, own) for own in weighted_variants(result, job.seed))
    _log.info("Once a network has trained on these frames, test it on others.")
    return sources, [
        (clip, (Variant(), *own)) for clip, own in zip(_each_frame(clips), drawn, strict=True)
    ]


def _classes(sources: Sequence[Source], job: Job) -> list[str]:
    known = [name for source in sources for name in source.classes]
    check_wanted_classes(job.scoring, known)
    return [name for name in dict.fromkeys(known) if job.scoring.scored([name])]


def export(
    *sources: PathLike,
    out: PathLike,
    format: str = "coco",
    validation: float | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Path:
    """Writes sources under their conditions as a COCO, VOC or YOLO data set in a new folder.

    From a result set, it writes the frames weighted towards what failed. `options` are `images`,
    `conditions`, `classes`, `sample`, `seed`, `workers` and `project`.
    """
    check_names(options, [*EXPORT_OPTIONS, "project"])
    format = checked_format(format)
    if not 0 <= (validation or 0) < 1:
        raise InputError("--validation: give a share from 0 to under 1, such as 0.2.")
    job = job_for("export", sources, {"project": False} | options, ("sources", "images"))
    is_result = any(Path(name, MANIFEST_FILE).is_file() for name in job.names)
    opened, work = _as_failed(job) if is_result else _as_listed(job)
    classes, variants = _classes(opened, job), {one for _, own in work for one in own}
    if validation is None:
        validation = _USUAL_VALIDATION if format == "yolo" or variants != {Variant()} else 0
    units = [Unit(clip, own, (), job.seed, Hook(lossless_picture)) for clip, own in work]
    with (
        new_folder(Path(out)) as folder,
        TemporaryDirectory(dir=folder) as scratch,
        temporary_pipeline(job, progress, uses_custom([*variants]), False) as pipeline,
    ):
        facts, saved = list[FrameFacts](), list[tuple[int, SavedFrame]]()
        for unit, result in zip(units, pipeline.local.run(units, "Frames"), strict=True):
            for row, features in enumerate(result.features):
                variant, place = divmod(row, len(unit.clip))
                file = save_png(features["png"].tobytes(), Path(scratch), len(saved) + 1)
                frame = SavedFrame(file, *result.facts[place][:3], str(unit.variants[variant]))
                saved.append((len(facts) + place, frame))
            facts += result.facts
        held = held_out_frames(source_frames(facts), validation, job.seed)
        if validation and not held.any():
            _log.info("These frames are all one group, so there is no validation split.")
        splits: dict[str, list[SavedFrame]] = {}
        for frame_id, frame in saved:
            name = ("val" if held[frame_id] else "train") if held.any() else ""
            splits.setdefault(name, []).append(frame)
        write_data_set(format, splits, classes, folder)
    return Path(out)

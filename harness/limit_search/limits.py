"""The whole job of `eyechart limits`: the scenes, a first run, then the three searches."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.conditions.catalog import MILDEST, WORST
from harness.conditions.variants import Variant, in_order, parse_conditions, with_functions_loaded
from harness.core.errors import InputError, unknown_name
from harness.core.progress import Progress
from harness.core.writer import Writer
from harness.limit_search import namesakes
from harness.limit_search.breaking import Requirement, first_variants
from harness.limit_search.own_scenes import (
    FRAMES_TO_LABEL,
    check_heights,
    scenes_job,
    write_scenes,
)
from harness.limit_search.reach import close_up_mm, close_ups
from harness.limit_search.saving import remove_saved
from harness.limit_search.scene_options import OwnScenes
from harness.limit_search.searches import Searches
from harness.limit_search.silent import FEWEST_TRIALS, MOST_TRIALS
from harness.limit_search.stages import OutdoorStage, Stage, own_stages
from harness.limit_search.trials import TrialRunner, is_scored, remembered
from harness.runner.job import Job
from harness.runner.pipeline import opened_pipeline, temporary_pipeline
from harness.runner.plan import Plan, make_plan
from harness.runner.reference import labelled_first, reference_record, with_reference_labels
from harness.runner.run import run_plan
from harness.runner.tables import new_manifest
from harness.sources.scenarios.expand import weather_scale
from harness.store.folder import claimed, next_folder, scratch_folder
from harness.store.limits import LIMITS_FILE, SCENES_FOLDER, SILENT_FOLDER, SILENT_SUITE, Limits

SEARCHES = ("breaking", "distance", "silent")
_SEARCHING = ".searching"
_USUAL_FOG = "fog:30m"


@dataclass(frozen=True)
class Question:
    requirement: Requirement
    searches: Collection[str]
    trials: int
    harshest: float
    scenes: OwnScenes = field(default_factory=OwnScenes)

    def __post_init__(self) -> None:
        for name in self.searches:
            if name not in SEARCHES:
                raise InputError("--only: " + unknown_name("search", name, SEARCHES))
        if not FEWEST_TRIALS <= self.trials <= MOST_TRIALS:
            raise InputError(
                f"--trials {self.trials}: give a number from {FEWEST_TRIALS} to {MOST_TRIALS:,}."
            )
        if not MILDEST <= self.harshest <= WORST:
            raise InputError(f"--harshest {self.harshest:g}: a severity is a number from 1 to 5.")


def _conditions(job: Job) -> tuple[list[Variant], tuple[Variant, ...]]:
    """Each once, since its severity is what is sought; and the variants for distances outdoors."""
    variants = parse_conditions(with_functions_loaded(job.conditions or ["all"]))
    scaled = (replace(one, unit=None) for one in variants if one.condition)
    conditions = list({one.name: one for one in scaled}.values())
    if not conditions:
        raise InputError("--conditions: name one besides clean, such as fog or weather.")
    in_units = [one for one in variants if one.unit] or parse_conditions([_USUAL_FOG])
    return conditions, in_order([Variant(), *in_units])


def _checked_writer(folder: Path, plan: Plan, names: Sequence[str], overwrite: bool) -> Writer:
    for name in names:
        if (folder / name).exists() and not overwrite:
            raise InputError(
                f"{folder} already holds {name}. Give another --out, or add --overwrite."
            )
    writer = Writer("limits", plan.files, overwrite)
    for path in (folder / SILENT_SUITE, *(folder / SILENT_FOLDER).rglob("*.*")):
        writer.check(path, ours=True)
    return writer


def _in_own_scenes(
    photos: Plan, scenes: OwnScenes, variants: Sequence[Variant], folder: Path, progress: Progress
) -> Plan:
    """Writes the scenes, and gives the plan that runs them."""
    notes = list(photos.notes)
    if reference := reference_record(photos):
        photos = labelled_first(photos, progress)
        whose = f"{reference.name} found" if reference.fingerprint else "the networks found"
        notes.append(
            f"Model-labelled: the objects were cut from boxes that {whose} with confidence. What "
            "the reference cannot see is not counted, so real objects may be harder than these."
        )
    progress("Cut-outs", 0, 1)
    paths = write_scenes(scenes, photos, variants, folder / SCENES_FOLDER)
    (folder / _SEARCHING).touch()
    progress("Cut-outs", 1, 1)
    plan = make_plan(scenes_job(photos, list(scenes.heights), paths))
    return replace(plan, notes=list(dict.fromkeys([*notes, *plan.notes])))


def _fair_stages(plan: Plan, progress: Progress) -> tuple[Plan, dict[str, list[Stage]]]:
    """What each network may be shown: the sources' own objects, or the track's if it knows them."""
    stages: Sequence[Stage] = own_stages(plan.job.names)
    on_track = any(map(namesakes.is_track, plan.sources))
    found = []
    if on_track and not all(map(namesakes.is_built_in, plan.networks)):
        with temporary_pipeline(plan.job, progress, plan.runs_user_code, True) as pipeline:
            found = list(
                namesakes.namesakes(plan, TrialRunner(new_manifest(plan.scoring), pipeline))
            )
        plan = namesakes.without_namesakes(plan, found)
        notes = (f"{namesakes.namesake_note(*one)}. It is left out." for one in found)
        plan = replace(plan, notes=[*plan.notes, *notes])
    unfair = {(network.name, kind) for network, kind in found}
    fair = {}
    for network in plan.networks:
        may_see_track = on_track or (namesakes.is_built_in(network) and not stages)
        track = [one for one in namesakes.TRACK if (network.name, one.kind) not in unfair]
        own = [*stages, *(track if may_see_track else ())]
        fair[network.name] = [one for one in own if is_scored(plan.scoring, network, one.kind)]
    return plan, fair


def _camera_in_words(stages: Sequence[OutdoorStage]) -> str:
    cameras = dict.fromkeys(stage.world.camera for stage in stages)
    return "; ".join(
        f"{one.width}×{one.height}, {one.vertical_fov:.3g}° from top to bottom, {one.up:.0f} mm up"
        + (f", pitched {one.pitch:g}°" if one.pitch else "")
        for one in cameras
    )


def _breaking(question: Question, searches: Searches, stages: Sequence[OutdoorStage]) -> None:
    """On close views, since most frames of a drive show an object that is too far to lose."""
    seed, scale = searches.runner.manifest.seed, weather_scale([*map(close_up_mm, stages)])
    clips = [clip for stage in stages for clip in close_ups(stage, seed, scale)]
    variants = [Variant(), *first_variants(searches.conditions)]
    first = searches.runner.run(
        searches.networks, [(one, variants) for one in clips], seed, "Conditions"
    )
    searches.breaking(question.requirement, first, clips)
    places = ", ".join(f"each {one.kind} at {close_up_mm(one) / 1000:.2g} m" for one in stages)
    searches.limits.notes.append(f"The breaking points are for {places}.")


def find_limits(
    job: Job, question: Question, out: Path | None, overwrite: bool, progress: Progress
) -> Limits:
    (conditions, outdoors), builds_scenes = _conditions(job), bool(question.scenes.heights)
    plan = make_plan(replace(job, sample=job.sample or FRAMES_TO_LABEL) if builds_scenes else job)
    if plan.job.reference is None and not all(source.labelled for source in plan.sources):
        raise InputError(
            "limits are found on labelled frames. Add --reference NETWORK or --reference self, "
            "and a model will label them."
        )
    check_heights(question.scenes, plan)
    folder = out or next_folder(job.results, "limits")
    earlier = Limits.read(folder) if (folder / LIMITS_FILE).exists() else None
    # The result set is finished long before the searches are, so this says that it is ours to redo.
    searching = folder / _SEARCHING
    overwrite = overwrite or searching.exists()
    names = [LIMITS_FILE, SILENT_FOLDER, SILENT_SUITE, *[SCENES_FOLDER] * builds_scenes]
    writer = _checked_writer(folder, plan, names, overwrite)
    if builds_scenes:
        with claimed(folder, "limits", writer):
            plan = _in_own_scenes(plan, question.scenes, outdoors, folder, progress)
    plan, stages = _fair_stages(plan, progress)
    if not builds_scenes:
        degraded = first_variants(conditions) if "breaking" in question.searches else []
        plan = replace(
            plan, variants=dict.fromkeys(plan.variants, in_order([Variant(), *degraded]))
        )
    first = run_plan(plan, folder, overwrite, progress)
    searching.touch()

    shown = dict.fromkeys(stage for own in stages.values() for stage in own)
    own = [stage for stage in shown if isinstance(stage, OutdoorStage)]
    limits = Limits(
        created=first.manifest.created,
        requirement=str(question.requirement),
        camera=_camera_in_words(own),
        scenes=[f"{SCENES_FOLDER}/{Path(name).name}" for name in plan.job.names if builds_scenes],
        notes=[*first.manifest.reference_notes, *first.manifest.notes],
        path=folder,
    )
    with (
        claimed(folder, "limits", replace(writer, overwrite=True)),
        opened_pipeline(
            job, scratch_folder(folder), progress, plan.runs_user_code, True
        ) as pipeline,
    ):
        pipeline.broken |= first.broken
        runner = TrialRunner(first.manifest, pipeline)
        searches = Searches(plan.networks, stages, conditions, runner, limits, progress)
        if "breaking" in question.searches and builds_scenes:
            _breaking(question, searches, own)
        elif "breaking" in question.searches:
            clips = with_reference_labels(plan, pipeline).clips
            searches.breaking(question.requirement, first, [*map(remembered, clips)])
        if "distance" in question.searches:
            searches.distance(outdoors)
        if earlier:
            remove_saved(earlier)
        if "silent" in question.searches:
            searches.silent(question.trials, question.harshest)
        if set(question.searches) != {"breaking"}:
            limits.notes += [
                f"{name} has no distances and no silent failures, which need scenes of its own "
                "objects. To build them from photos, add their height, as in --height person=1700."
                for name, fair in stages.items()
                if not fair
            ]
        limits.broken = runner.broken
        limits.write()
        searching.unlink()
    return limits

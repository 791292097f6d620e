"""The main job, from plan to result set."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from math import nan
from pathlib import Path

from harness.analysis.result_set import ResultSet
from harness.core.errors import InputError
from harness.core.progress import Progress, silent
from harness.core.writer import Writer
from harness.networks.network import Network
from harness.networks.trained_frames import trained_frame_notes
from harness.runner.baselines import counterparts, stored_job
from harness.runner.dask.cluster import Cluster
from harness.runner.diagnoses import diagnose
from harness.runner.latency import measure_latency
from harness.runner.pictures import worst_pictures
from harness.runner.pipeline import Pipeline, opened_pipeline
from harness.runner.plan import Plan
from harness.runner.reference import reference_record, with_reference_labels
from harness.runner.robot import check_robot
from harness.runner.tables import assemble, new_manifest
from harness.runner.units import Unit, UnitResult
from harness.store.folder import claimed, is_finished, scratch_folder
from harness.store.manifest import RESULT_VERSION, Manifest


def _forget_fitted_frames(
    networks: Sequence[Network], units: Sequence[Unit], results: Sequence[UnitResult]
) -> list[str]:
    """An alert would do too well on what it was fitted on, so there its output is emptied."""
    notes = []
    for network in networks:
        fitted_on, shared = network.alert.fitted_on if network.alert else frozenset(), set()
        for unit, result in zip(units, results, strict=True):
            infos = [facts.info for facts in result.facts]
            is_seen = [info.labelled and info.episode_key in fitted_on for info in infos]
            if any(is_seen) and network.name in result.outputs:
                result.outputs[network.name].alerts[is_seen * len(unit.variants)] = nan
                shared |= {info.episode_key for info in compress(infos, is_seen)}
        if shared:
            notes.append(
                f"{network.name}: its alert was fitted on {len(shared):,} of these episodes or "
                "photos, so they are left out of the alert's figures."
            )
    return notes


def _record_equipment(manifest: Manifest, pipeline: Pipeline) -> None:
    manifest.notes += tuple(pipeline.notes)
    if pipeline.simulator:
        manifest.versions["simulator"] = pipeline.simulator.identity
    if isinstance(pipeline.cluster, Cluster):
        manifest.machine["cluster"] = dict(pipeline.cluster.hardware)
        if differing := pipeline.cluster.other_hardware:
            note = f"The cluster's {differing}, so a run on this machine alone may differ slightly."
            manifest.notes += (note,)


def _with_latency(
    result: ResultSet, plan: Plan, pipeline: Pipeline, baseline: ResultSet | None
) -> ResultSet:
    working = [network for network in plan.networks if network.name in result.networks]
    paired = counterparts(baseline, result.manifest.networks, working) if baseline else {}
    measured = measure_latency(replace(plan, networks=working), pipeline, paired, plan.job.soak)
    notes = (*result.manifest.notes, *measured.notes)
    update = {"timing": measured.timing, "soak": tuple(measured.soak), "notes": notes}
    manifest = result.manifest.model_copy(update=update)
    result = result.with_same_matches(manifest=manifest, latency=measured.samples)
    return result.without(measured.broken) if measured.broken else result


def run_plan(
    plan: Plan,
    out: Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    baseline: ResultSet | None = None,
) -> ResultSet:
    """The networks of `baseline` are timed in turn with the plan's."""
    job, stored = plan.job, stored_job(plan)
    manifest = new_manifest(plan.scoring, job=stored, seed=job.seed, notes=plan.notes)
    manifest.sources, manifest.images = tuple(stored["sources"]), stored["images"]
    if reference := reference_record(plan):
        manifest.reference, manifest.format_version = reference, RESULT_VERSION
    if job.simulator != type(job).simulator and not plan.renders:
        raise InputError("--simulator: none of these sources is a scenario. Leave it out.")
    if job.device:
        check_robot(job.device, job.keys, plan.networks)
    label = Path(manifest.sources[0].removeprefix("builtin:")).stem
    with claimed(out, label, Writer("run", plan.files, overwrite), job.results) as folder:
        if not is_finished(folder):
            manifest.write(folder)
        scratch = scratch_folder(folder)
        with opened_pipeline(job, scratch, progress, plan.runs_user_code, plan.renders) as pipeline:
            _record_equipment(manifest, pipeline)
            plan = with_reference_labels(plan, pipeline)
            units = plan.units(pipeline.executor.slots)
            results = list(pipeline.run(units, "Frames"))
            manifest.notes += tuple(_forget_fitted_frames(plan.networks, units, results))
            frames = [facts.info for result in results for facts in result.facts]
            manifest.notes += tuple(trained_frame_notes(plan.networks, frames))
            broken = dict(pipeline.broken)
            manifest.notes += tuple(diagnose(plan, pipeline, units, results))
            result = assemble(manifest, plan.networks, broken, units, results)
            pictures = worst_pictures(result, plan.clips, plan.all_variants, pipeline, baseline)
            if job.latency and result.networks:
                result = _with_latency(result, plan, pipeline, baseline)
            return result.write(folder, pictures)

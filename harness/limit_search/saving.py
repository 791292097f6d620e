"""Writes silent failures as scenario files, with a suite that lists them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from harness.conditions.variants import in_order
from harness.core.files import write_bytes
from harness.limit_search.silent import TrialResult, clip_of, run_trials
from harness.limit_search.space import Trial, Viewpoint
from harness.limit_search.stages import Content
from harness.limit_search.trials import TrialRunner
from harness.networks.network import Network
from harness.runner.pictures import annotated_pictures
from harness.store.limits import SILENT_FOLDER, SILENT_SUITE, Limits, SilentFailure

_PICTURES, _IN_THE_SUITE = 3, 10


def write_scenario(path: Path, content: Content) -> None:
    text = yaml.safe_dump(
        content, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )
    write_bytes(path, text.encode())


def _pictures(
    limits: Limits, runner: TrialRunner, network: Network, trials: Sequence[Trial]
) -> dict[Trial, str]:
    """Each trial has a view of its own."""
    result, clips = run_trials(runner, network, trials), [clip_of(one.view) for one in trials]
    variants, names = in_order(one.variant for one in trials), {}
    drawn = annotated_pictures(result, clips, variants, runner.pipeline)
    for frame_id, jpeg in zip(result.frames["frame_id"], drawn, strict=True):
        trial = trials[frame_id]
        names[trial] = f"{SILENT_FOLDER}/{trial.view.name}.jpg"
        write_bytes(limits.path / names[trial], jpeg)
    return names


def save_findings(
    limits: Limits, runner: TrialRunner, network: Network, findings: Mapping[Trial, TrialResult]
) -> None:
    """A view's mildest finding has a file of its own, and its others share a second."""
    mildest: dict[Viewpoint, Trial] = {}
    files, shared = {}, defaultdict(list)
    for trial in findings:
        more = "" if mildest.setdefault(trial.view, trial) == trial else "more/"
        files[trial] = f"{SILENT_FOLDER}/{more}{trial.view.name}.yaml"
        shared[files[trial], trial.view].append(str(trial.variant))
    for (name, view), conditions in shared.items():
        description = f"{network.name} fails on this {view.kind}, and its alert says nothing"
        path = limits.path / name
        scenario = view.scenario(path.parent)
        write_scenario(path, {"description": description, **scenario, "conditions": conditions})
    shown = list(mildest.values())[:_PICTURES]
    pictures = _pictures(limits, runner, network, shown) if shown else {}
    limits.silent_failures += [
        SilentFailure(
            network=network.name,
            label=trial.view.kind,
            distance_m=trial.view.distance_mm / 1000,
            angle_deg=trial.view.angle,
            conditions=str(trial.variant),
            quantities=trial.variant.describe(trial.view.stage.setting),
            harshness=trial.harshness,
            missed=outcome.missed,
            false_detections=outcome.false_detections,
            alert=outcome.alert,
            scenario=files[trial],
            picture=pictures.get(trial),
        )
        for trial, outcome in findings.items()
    ]


def save_suite(limits: Limits, networks: Sequence[Network]) -> None:
    """Short, since each condition that joins a nightly run is one more test to correct for."""
    files = {one.name: limits.mildest(one.name)[:_IN_THE_SUITE] for one in networks}
    origins = [one.origin for one in networks if files[one.name] and one.origin]
    content = {
        "description": "The mildest silent failures that `eyechart limits` found",
        **({"networks": origins} if origins else {}),
        "scenarios": [one.scenario for own in files.values() for one in own],
    }
    if limits.silent_failures:
        write_scenario(limits.path / SILENT_SUITE, content)


def remove_saved(limits: Limits) -> None:
    """Only what the record names, since the user may keep files of their own beside them."""
    names = {name for one in limits.silent_failures for name in (one.scenario, one.picture) if name}
    for name in (*names, SILENT_SUITE) if names else ():
        (limits.path / name).unlink(missing_ok=True)

"""`harness.fit_alert`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from harness.alert.model import Alert, DamagedAlert
from harness.api.project import job_for
from harness.core.digests import file_digest
from harness.core.errors import InputError
from harness.core.files import safe_name
from harness.core.progress import Progress, silent
from harness.core.writer import Writer
from harness.fitting.alerts import FITTING_SUITE, fit_alerts
from harness.fitting.goal import BEST_FEATURES, AlertGoal
from harness.inference.card import ALERT_FILE
from harness.metrics.alerts import STAKES
from harness.networks.network import Network
from harness.runner.job import PathLike
from harness.runner.latency import measure_latency
from harness.runner.pipeline import feature_pipeline
from harness.runner.plan import make_plan
from harness.runner.reference import labelled_first, reference_record
from harness.runner.robot import check_robot


def _destination(network: Network, out: PathLike | None) -> Path:
    if network.fingerprint == network.run_key:
        raise InputError(
            f"{network.name}: an alert is bound to its network, so a Python detector needs a "
            "`fingerprint`: a string that you change whenever its answers would change."
        )
    path = (
        network.alert_file if out is None else Path(out, f"{safe_name(network.name)}.{ALERT_FILE}")
    )
    if path is None:
        raise InputError(
            f"{network.name} has no file to keep its alert beside. Give a folder with --out."
        )
    return path


def _is_damaged(path: Path) -> bool:
    try:
        Alert.read(path)
    except InputError as error:
        return isinstance(error, DamagedAlert)
    return False


def _write(alert: Alert, path: Path, writer: Writer) -> None:
    if _is_damaged(path):  # it may be somebody's file all the same, so it is kept
        path.rename(path.with_name(f"{path.name}.damaged-{file_digest(path)[:6]}"))
    writer.write(path, alert.to_bytes(), ours=True, costly=True)


def fit_alert(
    *sources: PathLike,
    out: PathLike | None = None,
    features: str = BEST_FEATURES,
    true_warning_rate: float | None = None,
    points: tuple[float, float] = STAKES,
    failure_percentile: float | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> pd.DataFrame:
    """Fits an alert for each network, and writes it beside the network or into `out`.

    Returns each one's file and its cross-validated figures, with remarks in `attrs["notes"]`. An
    alert that does not beat both no alert and the best free number is not written, and has no
    file. If that goes for all of them, it is an `InputError`.
    """
    goal = AlertGoal(features, true_warning_rate, points, failure_percentile)
    job = job_for("fit", sources, options)
    job = replace(job, threads=job.threads[:1])  # a network has one alert, however it is timed
    plan = make_plan(
        replace(job, sources=job.sources or [FITTING_SUITE], use_alerts=False, alerts=())
    )
    writer = Writer("alert", plan.files, overwrite)
    paths = [_destination(one, out) for one in plan.networks]
    for path in paths:
        if out or not _is_damaged(path):
            writer.check(path, ours=True, costly=True)
    if job.device:
        check_robot(job.device, job.keys, plan.networks)
    reference = reference_record(plan)
    plan = labelled_first(plan, progress)
    rows, fitted, refusals, notes = [], [], [], [reference.note] if reference else []
    with feature_pipeline(
        job, Path(out or job.results), progress, plan.runs_user_code, plan.renders
    ) as pipeline:
        outcomes = fit_alerts(plan, goal, pipeline)
        for network, path, outcome in zip(plan.networks, paths, outcomes, strict=True):
            alert, shortcoming = outcome.alert, outcome.shortcoming
            if shortcoming:
                refusals.append(f"{network.name}: no alert was written, since {shortcoming}")
            else:
                _write(alert, path, writer)
                fitted.append(replace(network, alert=alert))
            notes += outcome.notes
            row = {"network": network.name, "file": None if shortcoming else str(path)}
            failure = {
                "features": alert.features,
                "failure_threshold": alert.meaning.failure_threshold,
            }
            rows.append({**row, **failure, "threshold": alert.threshold, **alert.held_out})
        if not fitted:
            raise InputError("\n".join(refusals))
        table = pd.DataFrame(rows).set_index("network")
        table.attrs["notes"] = notes + refusals
        if job.latency:
            latency = measure_latency(replace(plan, networks=fitted), pipeline).samples
            table["alert_ms"] = latency.groupby("network")["alert_ms"].median()
    return table

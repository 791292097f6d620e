"""`harness.fit_alert`."""

from pathlib import Path
from typing import Unpack

import pandas as pd

from harness.api.arguments import JobOptions, PathLike, job_from
from harness.core.errors import InputError
from harness.core.files import safe_name
from harness.core.progress import Progress, silent
from harness.core.workers import all_cores
from harness.fitting.alerts import FITTING_SUITE, fit_alerts
from harness.fitting.goal import BEST_FEATURES, AlertGoal
from harness.inference.card import ALERT_FILE
from harness.metrics.alerts import STAKES
from harness.networks.network import Network
from harness.runner.plan import make_plan


def _destination(network: Network, out: PathLike | None, overwrite: bool) -> Path:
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
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Give another folder with --out, or add --overwrite.")
    return path


def fit_alert(
    *sources: PathLike,
    out: PathLike | None = None,
    features: str = BEST_FEATURES,
    true_warning_rate: float | None = None,
    points: tuple[float, float] = STAKES,
    failure_percentile: float | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    progress: Progress = silent,
    **options: Unpack[JobOptions],
) -> pd.DataFrame:
    """Fits an alert for each network, and writes it beside the network or into `out`.

    Returns each one's file, and its figures on episodes that were held out.
    """
    goal = AlertGoal(features, true_warning_rate, points, failure_percentile)
    plan = make_plan(job_from(sources or [FITTING_SUITE], options | {"use_alerts": False}))
    paths = [_destination(network, out, overwrite) for network in plan.networks]
    rows = []
    for network, path, alert in zip(
        plan.networks,
        paths,
        fit_alerts(plan, goal, workers or all_cores(), progress),
        strict=True,
    ):
        alert.write(path)
        rows.append(
            {"network": network.name, "file": str(path), "features": alert.features}
            | {"failure_threshold": alert.meaning.failure_threshold, "threshold": alert.threshold}
            | alert.held_out
        )
    return pd.DataFrame(rows).set_index("network")

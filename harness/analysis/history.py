"""The nightly history: a line of JSON for each run, and the runs at which a metric stepped."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from harness.analysis.criteria import ACCURACY_METRICS, CRITERIA, LATENCY, Tolerances
from harness.analysis.latency import relative_latency
from harness.analysis.pairing import scoring_rules, timing_basis
from harness.analysis.result_set import ResultSet
from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.files import check_version, read_text, write_bytes
from harness.metrics.significance import find_steps

HISTORY_VERSION = 1
_COLUMNS = ["run", "created", "commit", "network", "metric", "value", "basis"]


def _accuracy_basis(result: ResultSet, name: str) -> str:
    """A history holds whole figures, so all the frames, conditions and rules must agree."""
    manifest, frames = result.manifest, result.evaluations[name].frames
    return digest(
        sorted((one.pixels, one.truth) for one in manifest.scenarios),
        sorted(frames["pixels"].unique()) if "pixels" in frames else None,
        [record.model_dump() for record in manifest.conditions],
        manifest.seed,
        scoring_rules(manifest),
    )


def _figures(result: ResultSet, name: str) -> list[dict[str, object]]:
    """`basis` is equal between runs whose values can be compared."""
    basis = _accuracy_basis(result, name)
    values = [(metric, float(result.overall[metric][name]), basis) for metric in ACCURACY_METRICS]
    if result.manifest.timing and not result.manifest.throttled:
        sizes = sorted(result.frames[["width", "height"]].drop_duplicates().to_numpy().tolist())
        relative = relative_latency(result.latency[result.latency["network"] == name])
        values.append((LATENCY, relative, digest(timing_basis(result) | {"the frame size": sizes})))
    return [
        {"network": name, "metric": metric, "value": value, "basis": basis}
        for metric, value, basis in values
        if not math.isnan(value)
    ]


def append(path: Path, result: ResultSet, verdict: str) -> None:
    entry = {
        "format_version": HISTORY_VERSION,
        "run": result.path.name if result.path else "",
        "created": result.manifest.created,
        "commit": result.manifest.commit,
        "verdict": verdict,
        "figures": [figure for name in result.networks for figure in _figures(result, name)],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    # Replaced whole, so that a full disk or a kill never leaves half a line.
    with FileLock(path.with_name(f".{path.name}.lock")):
        lines = read_text(path).splitlines() if path.exists() else []
        write_bytes(path, "".join(f"{line}\n" for line in [*lines, json.dumps(entry)]).encode())


def read_history(path: Path) -> pd.DataFrame:
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            if line.strip():
                entry = json.loads(line)
                check_version(path, entry["format_version"], HISTORY_VERSION)
                rows += [entry | figure for figure in entry["figures"]]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path}:{number}: not a line of history. Mend or delete the line."
            ) from error
    return pd.DataFrame(rows, columns=_COLUMNS)


def steps(history: pd.DataFrame, tolerances: Tolerances) -> pd.DataFrame:
    """Accuracy repeats exactly, so one run makes a step. Latency has to hold for two."""
    found = []
    for _, series in history.groupby(["network", "metric", "basis"], sort=False):
        metric, values = series["metric"].iloc[0], series["value"].to_numpy()
        tolerance = tolerances.limit(metric, series["network"].iloc[0])
        if metric == LATENCY:
            in_logs = find_steps(np.log(values), math.log1p(tolerance), 2)
            levels = [(at, math.exp(old), math.exp(new)) for at, old, new in in_logs]
        else:
            levels = find_steps(values, tolerance, 1)
        for at, old, new in levels:
            change = new / old - 1 if metric == LATENCY else new - old
            direction = "better" if (change > 0) == CRITERIA[metric].higher_is_better else "worse"
            step = {"change": change, "direction": direction, "before": old, "after": new}
            found.append(series.iloc[at].to_dict() | step)
    columns = [*_COLUMNS[:5], "change", "direction", "before", "after"]
    table = pd.DataFrame(found, columns=columns)
    return table.sort_values("created", ascending=False, kind="stable")

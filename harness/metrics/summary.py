"""The rows of `summary.csv`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from harness.metrics.evaluation import Evaluation
from harness.metrics.figures import figures, robustness

ALL = "all"
KEYS = ["network", "scenario", "condition", "severity"]
_QUANTILES = {"min": 0, "p50": 0.5, "p90": 0.9, "p99": 0.99, "max": 1}


def latency_figures(samples: "pd.Series[float]") -> dict[str, float]:
    quantiles = {
        f"latency_{name}_ms": float(samples.quantile(share)) for name, share in _QUANTILES.items()
    }
    mean = float(samples.mean())
    return quantiles | {"latency_mean_ms": mean, "fps": 1000 / mean if mean else np.nan}


def _network_rows(name: str, evaluation: Evaluation, latency: pd.DataFrame) -> pd.DataFrame:
    cells = figures(evaluation, KEYS[1:])
    cells["severity"] = cells["severity"].map("{:g}".format)
    mpc, rpc = robustness(evaluation)
    timing = latency_figures(latency.loc[latency["network"] == name, "total_ms"])
    overall = figures(evaluation).assign(mpc=mpc, rpc=rpc, **timing)
    rows = pd.concat(
        [cells, figures(evaluation, ["condition"]), overall], ignore_index=True
    ).assign(network=name)
    rows[KEYS] = rows[KEYS].astype(object).fillna(ALL).astype(str)
    return rows[[*KEYS, *rows.columns.drop(KEYS)]]


def summarise(evaluations: Mapping[str, Evaluation], latency: pd.DataFrame) -> pd.DataFrame:
    tables = [_network_rows(name, one, latency) for name, one in evaluations.items()]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=KEYS)

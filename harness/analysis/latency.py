"""Latency figures that a noisy machine does not move.

Other work only ever adds time, so each round is judged by its faster frames. A slower machine
slows the reference job too, so each round is measured against the reference's time in that round.
"""

import numpy as np
import pandas as pd

from harness.core.boxes import Array
from harness.metrics.significance import Estimate, difference_of_means

_QUIET = 0.25


def _rounds(samples: pd.DataFrame) -> tuple[Array, Array]:
    """The log of each round's quiet time: as measured, and relative to the reference."""
    quiet = np.log(
        samples.groupby("round")[["total_ms", "reference_ms"]].quantile(_QUIET).to_numpy()
    )
    return quiet[:, 0], quiet[:, 0] - quiet[:, 1]


def _tamed(values: Array) -> Array:
    """A round that was disturbed from end to end counts no more than an ordinary slow one."""
    return np.asarray(np.clip(values, *np.quantile(values, (0.2, 0.8))))


def relative_latency(samples: pd.DataFrame) -> float:
    """In units of the reference job, for comparing across days."""
    return float(np.exp(_tamed(_rounds(samples)[1]).mean()))


def latency_change(before: pd.DataFrame, after: pd.DataFrame) -> Estimate:
    """The log of the ratio."""
    change = difference_of_means(*(_tamed(_rounds(samples)[1]) for samples in (before, after)))
    # Winsorising hides some spread; Yuen's test restores it by the share of values left alone.
    return change._replace(error=change.error / 0.6)


def quantile_interval(samples: pd.DataFrame, share: float) -> tuple[float, float]:
    """For a quantile of `total_ms`, resampling whole rounds."""
    rounds = [one.to_numpy() for _, one in samples.groupby("round")["total_ms"]]
    if not rounds:
        return np.nan, np.nan
    drawn = np.random.default_rng(0).integers(len(rounds), size=(400, len(rounds)))
    low, high = np.quantile(
        np.quantile(np.stack(rounds)[drawn].reshape(len(drawn), -1), share, axis=1), (0.025, 0.975)
    )
    return float(low), float(high)

"""Latency figures that a noisy machine does not move.

Time spent waiting for the processor is taken out of each sample. Other work only ever adds time, so
each round is then judged by its faster frames. A slower machine slows everything, so a round is
measured against the baseline's network in the same round, or else against a fixed reference job.
"""

import math

import numpy as np
import pandas as pd

from harness.core.boxes import Array
from harness.metrics.significance import Estimate, difference_of_means

_QUIET = 0.25
# Winsorising hides some spread. Yuen's test restores it by the share of values left alone.
_UNTAMED = 0.6
# The standard error between two runs of one network, which the rounds within a run cannot show.
_BETWEEN_RUNS = 0.03
# Busy neighbours slow the short reference job by up to this much, and a network by about half as
# much. A larger change is one of the processor's own speed, which slows both alike.
_BUSY_NEIGHBOURS = 0.25


def busy_ms(samples: pd.DataFrame) -> "pd.Series[float]":
    """What each frame would have taken with the processor to itself."""
    return samples["total_ms"] - samples.get("waiting_ms", 0)


def _rounds(samples: pd.DataFrame, yardstick: str = "reference_ms", weight: float = 1) -> Array:
    """The log of each round's quiet time over that of the column `yardstick`."""
    times = pd.DataFrame({"own": busy_ms(samples), "yardstick": samples[yardstick]})
    quiet = np.log(times.groupby(samples["round"]).quantile(_QUIET).dropna().to_numpy())
    return np.asarray(quiet[:, 0] - weight * quiet[:, 1])


def _tamed(values: Array) -> Array:
    """A round that was disturbed from end to end counts no more than an ordinary slow one."""
    return np.asarray(np.clip(values, *np.quantile(values, (0.2, 0.8))))


def relative_latency(samples: pd.DataFrame) -> float:
    """In units of the reference job, for comparing across days."""
    return float(np.exp(_tamed(_rounds(samples)).mean()))


def _machine_change(before: pd.DataFrame, after: pd.DataFrame) -> float:
    """The log of how much slower the reference job ran."""
    old, new = (samples["reference_ms"].quantile(_QUIET) for samples in (before, after))
    return math.log(new / old)


def latency_change(before: pd.DataFrame, after: pd.DataFrame) -> Estimate:
    """The log of the ratio between two runs."""
    if np.array_equal(before["total_ms"], after["total_ms"]):  # one run, scored twice
        return Estimate(0, 0, math.inf)
    weight = 0.5 if abs(_machine_change(before, after)) < _BUSY_NEIGHBOURS else 1
    change = difference_of_means(*(_tamed(_rounds(one, weight=weight)) for one in (before, after)))
    return change._replace(error=math.hypot(change.error / _UNTAMED, _BETWEEN_RUNS))


def interleaved_change(samples: pd.DataFrame) -> Estimate:
    """The log of the ratio to the baseline's network, which was timed in the same rounds."""
    ratios = _tamed(_rounds(samples, "baseline_ms"))
    error = ratios.std(ddof=1) / math.sqrt(len(ratios)) / _UNTAMED
    return Estimate(float(ratios.mean()), float(error), len(ratios) - 1)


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

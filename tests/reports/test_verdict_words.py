"""What the verdict and the trends say."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.analysis.criteria import Tolerances
from harness.analysis.history import steps
from harness.reports.comparison import steps_table, verdict_summary
from harness.reports.curves import comparable_stretches
from tests.degrading import losing_objects


@pytest.fixture(scope="module")
def two():
    whole = harness.load(Path(__file__).parents[2] / "results" / "baseline")
    return whole.select(["signs-1.0", "signs-0.25"], ["zone", "lap"], [("clean", 0)])


def test_a_missing_network_does_not_cover_a_fall(two):
    episode = two.with_rows(
        (two.frames["episode_key"] == two.frames["episode_key"][0]).to_numpy().nonzero()[0]
    )
    first, second, *_ = verdict_summary(
        harness.compare(episode, losing_objects(episode.select(["signs-0.25"]), 1))
    )
    assert first.startswith("Verdict: inconclusive, and the gate fails. signs-0.25, sensitivity:")
    assert "to 0.000" in first
    level = episode.overall["sensitivity"]["signs-1.0"]
    assert second == f"signs-1.0: missing: only in A. Its sensitivity there is {level:.3f}."


def test_better_and_inconclusive_come_with_figures(two):
    one = two.select(["signs-1.0"])
    worse = losing_objects(one, 0.6)
    old, new = (side.overall["sensitivity"].iloc[0] for side in (worse, one))
    assert verdict_summary(harness.compare(worse, one))[0].startswith(
        f"Verdict: better. signs-1.0, sensitivity: better, from {old:.3f} to {new:.3f}"
    )
    assert verdict_summary(harness.compare(losing_objects(one, 0.05), one))[0].startswith(
        "Verdict: inconclusive. signs-1.0: too little data to tell whether these moved: "
        "sensitivity +0."
    )


def test_latency_has_a_unit_and_figures_that_agree(two):
    one = two.select(["signs-1.0"])
    times = {
        "total_ms": 2 * one.latency["total_ms"],
        "reference_ms": 1.2 * one.latency["reference_ms"],
        "baseline_ms": 1.2 * one.latency["total_ms"],
    }
    comparison = harness.compare(one, replace(one, latency=one.latency.assign(**times)))
    (row,) = comparison.regressions.to_dict("records")
    assert row["b"] / row["a"] - 1 == pytest.approx(row["change"])
    first, note = verdict_summary(comparison)
    assert f"from {row['a']:.3f} ms to {row['b']:.3f} ms, a change of {row['change']:+.1%}" in first
    assert f"A itself measured {one.latency['total_ms'].median():.3f} ms" in note


def test_another_machine_is_said_to_affect_only_latency(two):
    elsewhere = two.with_manifest(timing=two.manifest.timing | {"cores": 99})
    _, line = verdict_summary(harness.compare(two, elsewhere))
    assert line.startswith("signs-1.0, signs-0.25: only latency is incomparable: timed differently")
    assert line.endswith("Accuracy was compared.")


def test_a_step_is_no_verdict_and_a_trend_breaks_where_runs_do_not_compare():
    history = pd.DataFrame(
        {"run": [*"abcd"], "created": [*"1234"], "commit": None, "network": "n"}
        | {"metric": "sensitivity", "value": [0.8, 0.7, 0.2, 0.2], "basis": [*"xxyy"]}
    )
    (row,) = steps_table(steps(history, Tolerances())).rows
    assert row[-3:] == ["fell by 0.100", "0.800", "0.700"]
    assert comparable_stretches(history)["stretch"].tolist() == [0, 0, 1, 1]

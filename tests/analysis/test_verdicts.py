import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import harness
from harness.analysis.latency import latency_change
from harness.analysis.result_set import ResultSet
from tests.coco_files import scored
from tests.degrading import losing_objects

BOX = (0, 0, 0, 9, 9)


def finds(folder, found, **options):
    """One photo for each entry, with one object that is found or not."""
    return scored(
        folder, [([(*BOX, False)], [(*BOX, 0.9)] * bool(hit)) for hit in found], **options
    )


def verdict(comparison, metric="sensitivity", condition="all"):
    return comparison.verdicts.set_index(["condition", "metric"])["verdict"][condition, metric]


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    (folder / "suite.yaml").write_text(
        "scenarios: [approach, zone]\nepisodes: 8\nframes: 4\nconditions: [clean, 'fog:1..2', "
        "'rain:1']"
    )
    return harness.run(
        folder / "suite.yaml", networks=["signs-0.5", "signs-0.25"], out=folder / "result"
    )


def test_each_verdict(tmp_path):
    base = finds(tmp_path / "base", [1] * 400)
    worse = finds(tmp_path / "worse", np.arange(400) >= 30)
    assert (verdict(harness.compare(base, base)), harness.compare(base, base).exit_status()) == (
        "same",
        0,
    )
    assert (verdict(harness.compare(base, worse)), harness.compare(base, worse).exit_status()) == (
        "worse",
        1,
    )
    assert (verdict(harness.compare(worse, base)), harness.compare(worse, base).exit_status()) == (
        "better",
        0,
    )
    assert verdict(harness.compare(base, worse, tolerances={"sensitivity": 0.2})) == "same"
    assert (
        verdict(harness.compare(base, finds(tmp_path / "few", np.arange(400) >= 3)))
        == "inconclusive"
    )
    assert harness.compare(base, worse).changed_frames["episode"].tolist() == [
        f"{n}.png" for n in range(1, 31)
    ]


def test_intervals_are_as_wide_as_the_binomial_says(tmp_path):
    row = harness.rank(finds(tmp_path, np.random.default_rng(0).random(1000) < 0.8)).table.iloc[0]
    assert row["sensitivity_high"] - row["sensitivity_low"] == pytest.approx(
        2 * 1.96 * np.sqrt(0.16 / 1000), rel=0.2
    )


def test_a_loss_in_one_episode_is_not_many_independent_losses(simulated):
    first = simulated.frames["episode_key"] == simulated.frames["episode_key"].iloc[0]
    row = (
        harness.compare(simulated, losing_objects(simulated, 1, first))
        .verdicts.query("condition == 'all' and metric == 'sensitivity'")
        .iloc[0]
    )
    assert row["change"] < -0.02
    assert row["verdict"] == "inconclusive"


def test_a_loss_only_in_fog_is_reported_under_fog(simulated):
    chosen = (simulated.frames["condition"] == "fog") & (simulated.frames["network"] == "signs-0.5")
    regressions = harness.compare(simulated, losing_objects(simulated, 0.3, chosen)).regressions
    assert set(regressions["network"]) == {"signs-0.5"}
    assert set(regressions["condition"]) - {"all"} == {"fog"}


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"seed": 1}, "--seed is 0 in A and 1 in B"),
        ({"conditions": "fog:2"}, "fog:1 (only in A); fog:2 (only in B)"),
        ({"partial_labels": True}, "--partial-labels"),
        ({"source": "crossing"}, "the scenes differ"),
    ],
)
def test_other_scenes_or_settings_are_incomparable(scenario, tmp_path, options, reason):
    same = {"networks": "signs-0.25", "conditions": "fog:1", "latency": False}
    a = harness.run(scenario, out=tmp_path / "a", **same)
    b = harness.run(
        options.get("source", scenario),
        out=tmp_path / "b",
        **same | {k: v for k, v in options.items() if k != "source"},
    )
    comparison = harness.compare(a, b)
    assert (
        comparison.verdict,
        comparison.exit_status(),
        comparison.exit_status(allow_incomparable=True),
    ) == ("incomparable", 2, 0)
    assert reason in comparison.incomparable["reason"].iloc[0]


def test_another_machine_leaves_only_latency_incomparable(simulated):
    manifest = simulated.manifest.model_copy(
        update={"timing": simulated.manifest.timing | {"processor": "Raspberry Pi 4"}}
    )
    comparison = harness.compare(
        simulated,
        ResultSet(
            manifest, simulated.frames, simulated.truth, simulated.detections, simulated.latency
        ),
    )
    assert set(comparison.verdicts.query("verdict == 'incomparable'")["metric"]) == {"latency"}
    assert (comparison.verdict, comparison.exit_status()) == ("same", 0)


def test_latency_sees_through_a_slow_machine_and_interruptions():
    rng = np.random.default_rng(0)

    def samples(network=1.0, machine=1.0):
        interruptions = 4 * (rng.random((2, 240)) < 0.3)
        times = (
            machine * np.array([[2 * network], [0.3]]) * rng.normal(1, 0.02, (2, 240))
            + interruptions
        )
        return pd.DataFrame(
            {"round": np.arange(240) // 16, "total_ms": times[0], "reference_ms": times[1]}
        )

    assert abs(latency_change(samples(), samples(machine=1.6)).value) < 0.02
    slower = latency_change(samples(), samples(network=1.15, machine=0.7))
    assert np.exp(slower.value) == pytest.approx(1.15, abs=0.02)
    assert slower.p_value < 0.001


def test_the_recommendation_is_the_most_accurate_within_the_budget(simulated):
    result = losing_objects(simulated, 0.3, simulated.frames["network"] == "signs-0.25")
    pi = {"signs-0.5": 300, "signs-0.25": 150}
    assert [
        harness.rank(result, budget_ms=budget, latency_ms=pi).recommended
        for budget in (100, 200, 300)
    ] == [[], ["signs-0.25"], ["signs-0.5"]]
    assert harness.rank(result, latency_ms=pi).table["pareto"].all()
    assert harness.rank(result, latency_ms=pi | {"signs-0.5": 100}).table["pareto"].tolist() == [
        True,
        False,
    ]
    assert "host only" in harness.rank(result).advice[-1]


def test_the_command_in_each_format(eyechart, tmp_path):
    a, b = finds(tmp_path / "a", [1] * 100).path, finds(tmp_path / "b", np.arange(100) >= 30).path
    assert "Verdict: worse" in eyechart("compare", a, b, status=1).stdout
    assert (
        json.loads(eyechart("compare", a, b, "--format", "json", status=1).stdout)["verdict"]
        == "worse"
    )
    assert (
        "| found | all | sensitivity | 1.000 | 0.700 |"
        in eyechart("compare", a, b, "--format", "markdown", status=1).stdout
    )
    eyechart("compare", a, b, "--out", "junit.xml", status=1)
    assert ElementTree.parse(tmp_path / "junit.xml").find("testsuite").get("failures") == "3"
    assert "has no rival" in eyechart("compare", a).stdout

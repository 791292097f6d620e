"""Losses that must fail the gate, and changes that must not."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.analysis.criteria import Tolerances
from harness.analysis.latency import interleaved_change, latency_change
from harness.analysis.pairing import pair_networks
from harness.metrics.independence import frame_groups
from harness.reports.comparison import verdict_summary
from harness.reports.formats import as_junit
from harness.store.manifest import NetworkRecord
from tests.coco_files import scored
from tests.degrading import exchanging_hits, losing_objects, with_detections
from tests.sources.datasets import writers

BASELINE = Path(__file__).parents[2] / "results" / "baseline"
CAT, DOG = (0, 0, 0, 9, 9), (1, 20, 0, 9, 9)


def photos(folder, found, **options):
    """Each photo holds a cat and a dog. `found` lists the detections in each."""
    truth = [(*CAT, False), (*DOG, False)]
    return scored(folder, [(truth, [(*box, 0.9) for box in own]) for own in found], **options)


@pytest.fixture(scope="module")
def stock_ssd(real, tmp_path_factory):
    model = real / "models" / "ssd_v1_coco_uint8"
    return harness.run(
        real / "data" / "coco128_val_yolo",
        networks=model / "detect.tflite",
        labels=model / "labelmap.txt",
        latency=False,
        out=tmp_path_factory.mktemp("ssd"),
    )


@pytest.mark.parametrize("count", [1, 2])
def test_a_blind_network_fails_however_few_the_episodes(tmp_path, count):
    comparison = harness.compare(
        photos(tmp_path / "a", [[CAT, DOG]] * count), photos(tmp_path / "b", [[]] * count)
    )
    assert (comparison.verdict, comparison.exit_status()) == ("inconclusive", 1)
    assert (
        "gate fails. found, sensitivity: a loss too large to pass, from 1.000 to 0.000"
        in verdict_summary(comparison)[0]
    )
    first = ElementTree.fromstring(as_junit(comparison)).find("testsuite/testcase")
    assert (first.get("name"), first[0].tag) == ("all: sensitivity", "failure")


def test_slices_and_other_networks_do_not_weaken_the_overall_test():
    zone = harness.load(BASELINE).select(scenarios=["zone"])
    comparison = harness.compare(
        zone, losing_objects(zone, 0.5, zone.frames["network"] == "signs-0.25")
    )
    largest = comparison.regressions.iloc[0]
    assert (largest["network"], largest["condition"], largest["label"]) == (
        "signs-0.25",
        "all",
        "all",
    )
    assert comparison.verdict == "worse"
    assert set(comparison.regressions["network"]) == {"signs-0.25"}


def test_false_boxes_in_a_few_photos_fail(tmp_path):
    flood = [(0, 40 + n, 40, 5, 5) for n in range(60)]
    before = photos(tmp_path / "a", [[CAT, DOG]] * 100)
    after = photos(tmp_path / "b", [[CAT, DOG, *flood]] * 5 + [[CAT, DOG]] * 95)
    comparison = harness.compare(before, after)
    assert comparison.exit_status() == 1
    assert comparison.regressions.iloc[0][["metric", "b"]].tolist() == ["false_per_frame", 3]


def test_a_class_that_is_never_said_again_fails(stock_ssd):
    mute = with_detections(stock_ssd, stock_ssd.detections.query("label != 'person'"))
    comparison = harness.compare(stock_ssd, mute)
    (row,) = comparison.regressions.query("label != 'all'").to_dict("records")
    assert (row["label"], row["verdict"], row["hits_a"], row["hits_b"]) == (
        "person",
        "worse",
        158,
        0,
    )
    assert re.search("on person, sensitivity.* to 0.000", verdict_summary(comparison)[0])


def test_a_class_that_is_dropped_from_the_labels_fails(tmp_path):
    before = photos(tmp_path / "a", [[CAT, DOG]] * 10)
    record = before.manifest.networks[0].model_copy(update={"classes": ("cat",)})
    after = with_detections(
        before.with_manifest(networks=(record,)), before.detections.query("label == 'cat'")
    )
    assert "dog" in set(harness.compare(before, after).regressions["label"])


def test_a_network_as_good_as_the_baseline_passes(stock_ssd):
    statuses = [
        harness.compare(stock_ssd, exchanging_hits(stock_ssd, 0.05, seed)).exit_status()
        for seed in range(10)
    ]
    assert sum(statuses) == 0


def test_the_largest_loss_comes_first():
    both = harness.load(BASELINE).select(
        ["signs-1.0", "signs-0.25"], ["zone", "lap"], [("clean", 0)]
    )
    worse = losing_objects(losing_objects(both, 0.3), 0.9, both.frames["network"] == "signs-0.25")
    lines = verdict_summary(harness.compare(both, worse))
    assert lines[0].startswith("Verdict: worse. signs-0.25, ")
    assert any(line.startswith("signs-1.0, ") for line in lines)


@pytest.mark.parametrize(
    ("old", "new", "pairs"),
    [
        ("a1", "b2", {"b": "a"}),
        ("a1 b2", "a3 c4", {"a": "a", "c": "b"}),
        ("a1 b2", "c2 d1", {"c": "b", "d": "a"}),
        ("a1 b2", "c3", {}),
        ("a1 b2", "c3 d4", {}),
    ],
)
def test_networks_pair_by_name_then_content_then_where_one_is_left(old, new, pairs):
    def records(text):
        return [
            NetworkRecord(name=one[0], fingerprint=one[1], classes=(), confidence=0.5)
            for one in text.split()
        ]

    assert pair_networks(records(old), records(new)) == pairs


def test_a_network_that_is_gone_fails():
    both = harness.load(BASELINE).select(["signs-1.0", "signs-0.25"], ["zone"], [("clean", 0)])
    comparison = harness.compare(both, both.select(["signs-1.0"]))
    assert (comparison.verdict, comparison.exit_status()) == ("missing", 1)


class Corner:
    classes = ("stop",)

    def detect(self, image):
        return harness.Detections([[5, 5, 30, 30]], [0.8], [0])


def test_frames_pair_by_content(tmp_path):
    def run(name, numbers, **options):
        writers.coco(
            tmp_path / name, [(writers.image(n), [("stop", 5, 5, 30, 30)]) for n in numbers]
        )
        return harness.run(
            tmp_path / name,
            networks=Corner(),
            latency=False,
            workers=1,
            out=tmp_path / f"{name}-out",
            **options,
        )

    before = run("first", range(6))
    added = harness.compare(before, run("renamed", [9, 5, 4, 3, 2, 1, 0], confidence=0.7))
    assert (added.verdict, added.exit_status()) == ("same", 0)
    assert added.notes == [
        "Corner runs at confidence 0.5 in A and 0.7 in B.",
        "Left out: 1 of B's 7 frames (not in the other, or labelled otherwise).",
    ]
    assert harness.compare(before, before.rescored(0.9)).exit_status() == 1
    others = harness.compare(before, run("others", [0, 1, 7, 8, 9, 10]))
    assert (others.verdict, others.exit_status()) == ("incomparable", 2)
    assert "B holds 2 of A's 6 frames" in others.incomparable["reason"].iloc[0]


def test_an_own_condition_is_known_by_its_pixels(scenario, tmp_path, monkeypatch):
    def run(name, divisor):
        (tmp_path / "own.py").write_text(
            f"BY = {divisor}\ndef darker(image, severity):\n    return image // BY"
        )
        conditions = f"clean,{tmp_path}/own.py:darker:1"
        return harness.run(
            scenario,
            networks="signs-0.25",
            conditions=conditions,
            latency=False,
            workers=1,
            out=tmp_path / name,
        )

    comparison = harness.compare(run("a", 1), run("b", 200))
    assert (comparison.verdict, comparison.exit_status()) == ("same", 0)
    assert comparison.notes == ["Left out: darker:1 (it gives other pixels in B)."]


def test_a_tolerance_can_be_one_networks_own():
    tolerances = Tolerances.of(
        [{"sensitivity": 0.02, "big": {"sensitivity": "30%"}}, "signs-*:ap50=0.5"]
    )
    assert [tolerances.limit("sensitivity", name) for name in ("big", "small")] == [0.3, 0.02]
    assert [tolerances.limit("ap50", name) for name in ("signs-0.5", "big")] == [0.5, 0.01]
    with pytest.raises(harness.InputError, match="Did you mean 'bog'"):
        tolerances.check_networks(["bog", "signs-0.5"])


def test_waiting_for_the_processor_is_no_slowdown():
    rng = np.random.default_rng(0)

    def samples(network, waiting):
        busy, waits = network * rng.normal(1, 0.02, 240), waiting * rng.random(240)
        columns = {"total_ms": busy + waits, "waiting_ms": waits, "reference_ms": 0.3}
        return pd.DataFrame(
            columns | {"round": np.arange(240) // 16, "baseline_ms": rng.normal(6, 0.1, 240)}
        )

    assert abs(latency_change(samples(6, 0), samples(6, 40)).value) < 0.01
    assert np.exp(interleaved_change(samples(6.9, 40)).value) == pytest.approx(1.15, abs=0.01)


@given(st.lists(st.integers(1, 400), min_size=1, max_size=5))
def test_a_group_is_an_episode_or_a_long_stretch_of_one(lengths):
    episode = np.repeat(np.arange(len(lengths)), lengths)
    frames = pd.DataFrame({"scenario": "a", "episode_key": episode.astype(str)})
    frames["time_s"] = frames.groupby("episode_key").cumcount() / 30
    groups = frames.assign(group=frame_groups(frames)).groupby("group")
    assert (groups["episode_key"].nunique() == 1).all()
    assert (
        groups.size() >= [min(90, lengths[int(key)]) for key in groups["episode_key"].first()]
    ).all()
    assert groups.ngroups > len(lengths) or max(lengths) <= 181


def test_photos_from_one_video_share_a_group_and_others_do_not(real, stock_ssd, tmp_path):
    signs = harness.run(
        real / "data" / "eyebot_signs", networks="signs-0.25", latency=False, out=tmp_path
    )
    assert signs.frames["group"].nunique() < len(signs.frames) / 2
    assert stock_ssd.frames["group"].nunique() >= 127

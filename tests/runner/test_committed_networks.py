"""What the committed networks and the `quick` suite promise."""

import json

import pytest

import harness

SIGNS = ["signs-1.0", "signs-0.75", "signs-0.5", "signs-0.25"]


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    return harness.run(
        "quick", networks="signs-0.25", latency=False, out=tmp_path_factory.mktemp("quick")
    )


def test_quick_has_teeth(quick):
    frames = quick.frames
    assert len(frames) >= 8000
    assert frames["episode_key"].nunique() >= 24
    assert 0.15 <= frames["failure"].mean() <= 0.5
    assert 0.2 <= (frames["hits"] + frames["missed"] == 0).mean() <= 0.35
    by_severity = (
        quick.by("condition", "severity")
        .query("condition != 'clean'")
        .pivot_table("sensitivity", "condition", "severity", observed=True)
    )
    assert (by_severity[1.0] > by_severity[5.0]).all()
    assert quick.by("severity")["sensitivity"].is_monotonic_decreasing


def test_the_alert_pays(quick):
    row = quick.overall.iloc[0]
    assert row["auroc"] >= 0.85
    assert row["points_with_alert"] > row["points"]


def test_real_signs_are_found(real, tmp_path):
    result = harness.run(
        real / "data" / "eyebot_signs",
        networks=SIGNS,
        partial_labels=True,
        latency=False,
        out=tmp_path,
    )
    assert (result.overall["sensitivity"] >= 0.97).all()
    for name in SIGNS:
        classes = result.per_class(name)
        assert ((classes["sensitivity"] >= 0.9) | (classes["objects"] - classes["hits"] <= 2)).all()


def test_unrelated_photos_raise_few_detections(real, tmp_path):
    labels = real / "data" / "tiny_coco" / "annotations" / "instances_train2017.json"
    result = harness.run(
        labels, networks=SIGNS, map={"stop sign": "stop"}, latency=False, out=tmp_path
    )
    without_signs = result.frames.query("hits + missed == 0")
    assert len(without_signs) >= 4 * (len(json.loads(labels.read_text())["images"]) - 2)
    assert (without_signs.groupby("network")["false_detections"].mean() <= 0.05).all()

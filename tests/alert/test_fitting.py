from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.alert.model import Alert
from harness.conditions.variants import parse_conditions
from harness.core.frames import EVERY_CLASS, Frame, FrameInfo, Truth
from harness.fitting.goal import AlertGoal
from harness.metrics.alerts import threshold_catching
from harness.metrics.scoring import Scoring
from harness.runner.pipeline import Pipeline
from harness.runner.samples import Sample, split, thinned
from harness.training.examples import REGION, ClassIndex

VARIANTS = parse_conditions(["all"])


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """Recorded, so that the fits share one rendering."""
    path = tmp_path_factory.mktemp("fitting") / "fitting.yaml"
    path.write_text(
        "scenarios: [approach]\nseed: 77\nepisodes: 36\nframes: 4\n"
        "conditions: [clean, 'jpeg:1', 'defocus:3', 'camera:5']"
    )
    harness.record(path, out=path.with_suffix(".eyerec"))
    return path.with_suffix(".eyerec")


def test_a_second_look_is_fitted_used_and_never_scored_on_what_it_saw(suite, scenario, tmp_path):
    job = {"networks": "signs-0.25", "features": "second_look+reliability", "points": (1, -3)}
    job |= {"latency": False, "out": tmp_path}
    fitted = harness.fit_alert(suite, **job).loc["signs-0.25"]
    assert fitted["auroc_low"] < fitted["auroc"] < fitted["auroc_high"]
    assert fitted["auroc"] > max(0.7, fitted["auroc_free_number"])
    assert (fitted["features"], fitted["threshold"]) == ("reliability+second_look", 0.25)
    assert len(Alert.read(tmp_path / "signs-0.25.alert.npz").fitted_on) == 36

    options = {"networks": "signs-0.25", "alerts": fitted["file"], "conditions": "clean"}
    fresh = harness.run(scenario, latency=False, out=tmp_path / "fresh", **options)
    assert fresh.frames["alert"].between(0, 1).all()
    seen = harness.run(suite, latency=False, out=tmp_path / "seen", **options)
    assert seen.overall[["auroc", "points_with_alert"]].isna().all(axis=None)


def test_the_command_sets_lambda_and_the_threshold(eyechart, suite, scenario, tmp_path):
    words = ["--true-warning-rate", 0.95, "--failure-percentile", 20, "--out", "."]
    said = eyechart("alert", "fit", suite, "-n", "signs-0.25", *words).stdout
    assert "--alert signs-0.25.alert.npz --failure-threshold 0\n" in said
    alert = Alert.read(tmp_path / "signs-0.25.alert.npz")
    assert alert.auxiliary is None  # too few frames to teach them
    assert alert.held_out["true_warning_rate"] > 0.7
    assert alert.threshold != pytest.approx(2 / 3)


def test_too_little_is_refused(scenario, suite, tmp_path):
    for source in (scenario, suite):
        with pytest.raises(harness.InputError, match=r"too little to fit on.* hold failures"):
            harness.fit_alert(source, networks="signs-0.25", conditions="clean", out=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "wrong",
    [
        {"features": "doubt"},
        {"true_warning_rate": 90},
        {"points": (1, 2)},
        {"points": (1, float("nan"))},
        {"failure_percentile": 100},
    ],
)
def test_an_impossible_aim_is_refused(wrong):
    with pytest.raises(harness.InputError, match=next(iter(wrong)).replace("_", "-")[:7]):
        AlertGoal(**wrong)


def test_a_percentile_keeps_its_side_of_a_tie_or_says_that_a_class_is_empty():
    scores, coco = np.repeat([0, 1 / 3, 1], [2, 3, 5]), Scoring(frame_score="coco")

    def threshold(percentile, scoring):
        return (
            AlertGoal(failure_percentile=percentile).scoring(scoring, scores, "n").failure_threshold
        )

    assert (threshold(40, Scoring()), threshold(40, coco)) == (0.3334, 0.3333)
    with pytest.raises(harness.InputError, match=r"50% of .* exactly 1, .* no success"):
        threshold(80, Scoring())
    with pytest.raises(harness.InputError, match=r"20% of .* exactly 0, .* no failure"):
        threshold(10, coco)


@given(st.lists(st.floats(0, 1, width=32), min_size=1), st.floats(0.01, 1))
def test_the_threshold_is_the_highest_that_catches_enough(outputs, rate):
    outputs = np.array(outputs)
    threshold = threshold_catching(np.ones(len(outputs)), outputs, rate)
    assert (outputs > threshold).mean() >= rate - 1e-9
    assert (outputs > outputs[outputs > threshold].min()).mean() < rate


@given(
    st.lists(st.lists(st.sampled_from("abcdefghijkl"), min_size=1), min_size=1), st.integers(0, 9)
)
def test_a_split_loses_no_frame_and_parts_no_episode(clips, seed):
    samples = [
        Sample(n, tuple(range(len(k))), tuple(k), tuple(k), VARIANTS) for n, k in enumerate(clips)
    ]
    homes, frames = defaultdict(set), []
    for number, part in enumerate(split(samples, (0.6, 0.2, 0.2), seed)):
        for sample in part:
            for place, key in zip(sample.places, sample.episodes, strict=True):
                homes[clips[sample.clip][place]].add(number)
                frames.append((sample.clip, place, key))
    assert all(len(parts) == 1 for parts in homes.values())
    assert sorted(frames) == [
        (n, *pair) for n, keys in enumerate(clips) for pair in enumerate(keys)
    ]


def test_thinning_drops_variants_before_scenes():
    samples = [
        replace(Sample(0, (0, 1), ("a", "a"), ("a", "a"), VARIANTS), clip=n) for n in range(100)
    ]
    assert [len(one) for one in thinned(samples, 1000, 0)] == [10] * 100
    assert sum(map(len, thinned(samples, 100, 0))) <= 110


def test_training_is_told_of_ignore_regions():
    truth = (
        Truth("Car", 0, 0, 1, 1),
        Truth("Van", 1, 1, 2, 2, covers="Car"),
        Truth("", 2, 2, 3, 3, True, EVERY_CLASS),
        Truth("Tram", 3, 3, 4, 4, True, EVERY_CLASS),
    )
    frame = Frame(FrameInfo("s", "e", 0, "key", truth), np.zeros((4, 4, 3), np.uint8))
    rows = ClassIndex((None, "car"), Scoring()).truth(frame)
    assert rows[:, [0, 4, 5]].tolist() == [[0, 0, 1], [1, 1, REGION], [2, 1, REGION]]


def test_an_interrupted_fit_resumes_to_the_same_alert(suite, tmp_path, monkeypatch):
    job = {"networks": "signs-0.25", "latency": False}
    job["conditions"] = "clean,jpeg:1,noise:5,defocus:5"

    def interrupt(stage, done, total):
        if stage == "Frames" and done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        harness.fit_alert(suite, out=tmp_path / "a", progress=interrupt, **job)
    computed, original = [], Pipeline.features

    def watched(*arguments):
        for result in original(*arguments):
            computed.append(result.computed)
            yield result

    monkeypatch.setattr(Pipeline, "features", watched)
    harness.fit_alert(suite, out=tmp_path / "a", **job)
    assert 0 < np.count_nonzero(computed) <= len(computed) / 2
    harness.fit_alert(suite, out=tmp_path / "b", **job)
    (resumed,), (unbroken,) = (list((tmp_path / name).iterdir()) for name in "ab")
    assert Alert.read(resumed).fingerprint == Alert.read(unbroken).fingerprint

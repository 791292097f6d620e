import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import harness
from harness.metrics.thresholds import shortest_threshold
from harness.pytest_plugin.measurement import Measurement
from harness.reports.terminal import print_result
from tests.coco_files import scored

FRAMES = 300
SMALL, LARGE = (1, 200, 0, 20, 30), (0, 0, 0, 50, 100)


def frames_of(skill, seed, flood=0):
    """A large cat and a small dog in each. A skilled network is surer of them than of junk."""
    rng = np.random.default_rng(seed)
    for _ in range(FRAMES):
        found = [(*LARGE, rng.beta(2 + skill, 2))]
        found += [(*SMALL, rng.beta(2 + skill, 2))] * (rng.random() < 0.3)
        found += [(0, 400 + 60 * n, 0, 50, 100, rng.beta(2, 3)) for n in range(rng.poisson(1))]
        found += [(0, 60 * n, 300, 50, 50, 0.99) for n in range(flood)]
        found = [(*box, 0.99) for box in (LARGE, SMALL)] + found[-flood:] if flood else found
        yield [(*LARGE, False), (*SMALL, False)], found


def together(parts):
    """One result set with the networks of several, which were scored on the same truth."""
    frames = [one.frames.assign(network=name) for name, one in parts.items()]
    found = [
        one.detections.assign(network=name, row=one.detections["row"] + place * FRAMES)
        for place, (name, one) in enumerate(parts.items())
    ]
    records = [one.manifest.networks[0].model_copy(update={"name": n}) for n, one in parts.items()]
    tables = {"frames": pd.concat(frames, ignore_index=True), "detections": pd.concat(found)}
    return replace(next(iter(parts.values())), **tables).with_manifest(networks=tuple(records))


@pytest.fixture(scope="module")
def rivals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rivals")
    made = {"flood": frames_of(0, 0, 20), "weak": frames_of(0, 1), "good": frames_of(6, 2)}
    return together({name: scored(folder / name, list(one)) for name, one in made.items()})


def with_scores(result, network, change):
    table = result.detections
    changed = table["confidence"].mask(table["network"] == network, change(table["confidence"]))
    return replace(result, detections=table.assign(confidence=changed))


@pytest.mark.parametrize("budget", [None, 0.1])
def test_the_choice_depends_on_neither_the_run_nor_the_scale_of_the_scores(rivals, budget):
    first = harness.rank(rivals, max_false_per_frame=budget)
    assert first.recommended == ["good"]
    assert first.advice[0].startswith(f"Use good at confidence {first.threshold('good'):g}: ")
    assert "runner-up is weak" in first.advice[1]
    assert first.advice[1].endswith("is real.")
    columns = ["sensitivity", "false_per_frame", "f1", "recommended"]
    for confidence in (0.1, 0.95):
        again = harness.rank(rivals.rescored(confidence), max_false_per_frame=budget).table
        assert again[["confidence", *columns]].equals(first.table[["confidence", *columns]])
    for change in (np.sqrt, lambda score: score**4 / 10):
        again = harness.rank(with_scores(rivals, "good", change), max_false_per_frame=budget).table
        assert again[columns].equals(first.table[columns])
        assert again["confidence"]["good"] == change(first.table["confidence"]["good"])


def test_the_threshold_is_the_lowest_that_keeps_the_budget(rivals):
    ranking = harness.rank(rivals, max_false_per_frame=0.2)
    for name in ("weak", "good"):
        shipped = rivals.rescored(ranking.threshold(name)).overall.loc[name]
        lower = rivals.evaluations[name].at(ranking.threshold(name) - 0.03)
        assert shipped["false_per_frame"] <= 0.2 < lower.false_detections.mean()
        assert ranking.table["false_per_frame"][name] == pytest.approx(0.2, rel=0.2)
    assert "flood finds nothing within 0.2 false a frame." in ranking.advice


def test_a_threshold_is_scored_on_frames_that_did_not_choose_it(tmp_path):
    junk = (0, 400, 0, 50, 100)
    # The lowest threshold that the whole set allows is too low for every part without frame 0.
    frames = [([(*LARGE, False)], [(*LARGE, 0.9 - n / 100)]) for n in range(10)]
    frames[0][1].append((*junk, 0.885))
    row = harness.rank(scored(tmp_path, frames), max_false_per_frame=0).table.iloc[0]
    assert (row["confidence"], row["false_detections"]) == (0.89, 1)


@pytest.mark.parametrize("budget", [None, 0, 1000])
def test_a_flood_never_wins(rivals, budget):
    assert rivals.overall["sensitivity"]["flood"] == 1
    assert harness.rank(rivals, max_false_per_frame=budget).recommended in (["good"], ["weak"])
    blind = replace(rivals, detections=rivals.detections.query("network == 'flood'"))
    assert harness.rank(blind, max_false_per_frame=budget).recommended == []


def test_equals_are_not_told_apart(rivals, tmp_path):
    twins = {
        name: scored(tmp_path / name, list(frames_of(3, seed))) for seed, name in enumerate("ab")
    }
    assert "could be chance" in harness.rank(together(twins)).advice[1]


def test_latency_counts_only_where_every_rival_has_a_robots(rivals):
    times = {"good": 500.0, "weak": 5.0, "flood": 5.0}
    samples = pd.DataFrame({"network": [*times], "round": 0, "total_ms": times.values()})
    on_host = replace(rivals, latency=samples).with_manifest(timing={"device": "host"})
    for typed in ({}, {"good": 500}):
        ranking = harness.rank(on_host, latency_ms=typed)
        assert ranking.recommended == ["good"]
        assert ranking.table["within_budget"].isna().all()
        assert "budget was not checked" in ranking.advice[-1]
    assert "--latency-ms NETWORK=MS for flood, weak." in ranking.advice[-1]
    on_robot = on_host.with_manifest(timing={"device": "robot"})
    assert harness.rank(on_robot).recommended == ["weak"]
    assert harness.rank(on_host, latency_ms=times).recommended == ["weak"]
    assert harness.rank(on_robot, budget_ms=1).recommended == []


def test_without_evidence_it_says_what_is_missing(rivals):
    partial = rivals.with_manifest(settings=replace(rivals.manifest.settings, partial_labels=True))
    for ranking, words in (
        (harness.rank(rivals.select("good")), "has no rival"),
        (harness.rank(partial), "false detections cannot be counted"),
        (replace(harness.rank(rivals), regressed=frozenset(["good"])), "has just regressed"),
    ):
        assert ranking.recommended == []
        assert words in ranking.advice[0]
    for budget in (-1, np.nan, np.inf):
        with pytest.raises(harness.InputError, match="--max-false-per-frame"):
            harness.rank(rivals, max_false_per_frame=budget)


def test_the_curves_equal_scoring_again_at_each_threshold(tmp_path):
    """Two classes share one place, with ignore regions, so wrong names are hard to count."""
    rng, scores = np.random.default_rng(0), [0.2, 0.4, 0.6, 0.8]

    def boxes(lasts):
        drawn = zip(
            *(rng.choice(one, rng.integers(6)).tolist() for one in (2, 6, lasts)), strict=False
        )
        return [(label, x, 0, 12, 9, last) for label, x, last in drawn]

    result = scored(tmp_path, [(boxes([True, False]), boxes(scores)) for _ in range(2000)])
    counts = ["objects", "hits", "false_detections"]
    for confidence, curve in result.curves("found", thresholds=scores).groupby("confidence"):
        exact = result.rescored(confidence).per_class("found").set_index("label")
        assert (
            curve[counts].to_numpy().tolist() == exact.loc[curve["label"], counts].values.tolist()
        )
        assert curve[counts].sum().tolist() == exact[counts].sum().tolist()


def test_a_threshold_is_shown_in_as_few_digits_as_keep_its_detections():
    scores = np.array([0.2, 0.4141, 0.41796875, 0.7], np.float32)
    assert [shortest_threshold(float(one), scores) for one in scores] == [0.2, 0.41, 0.417, 0.7]


def test_slices_have_every_figure(rivals):
    whole, small = rivals.per_class("good").set_index("label"), rivals.where("height<80")
    assert small.overall.loc["good", ["objects", "hits", "false_detections"]].tolist() == [
        FRAMES,
        whole["hits"]["dog"],
        0,
    ]
    assert small.overall["false_per_frame"]["flood"] == 20
    assert rivals.where("cat", "height >= 100 px").overall["objects"].tolist() == [FRAMES] * 3
    assert rivals.where("cat,height>100").overall["objects"].tolist() == [0] * 3
    slices = rivals.slices().query("network == 'good'").set_index("slice")
    assert slices.index.tolist() == ["cat", "dog", "20 to 40 px tall", "80 to 160 px tall"]
    figures = ["hits", "false_detections", "sensitivity", "ap50"]
    assert slices[figures].values[:2].tolist() == slices[figures].values[[3, 2]].tolist()


def test_a_false_detection_has_no_distance(rivals):
    truth = rivals.truth.assign(distance_m=np.where(rivals.truth["label"] == "dog", 30, 5))
    far = replace(rivals, truth=truth).where("distance>=20m").overall.loc["good"]
    assert far["hits"] == rivals.per_class("good")["hits"][1]
    assert np.isnan(far["false_per_frame"])


def test_the_weakest_slice_is_named_and_can_be_required(rivals):
    (weak,) = rivals.weakest_slices("good")
    assert str(weak).startswith(f"dog: it finds {weak.hits} of 300 (")
    assert rivals.weakest_slices("flood") == []
    measured = Measurement(rivals.select("good"), "photos")
    measured.where("cat", "height>=80").at_least(sensitivity=0.9)
    with pytest.raises(AssertionError, match=r"photos \(dog, height<80\): sensitivity is 0\.[23]"):
        measured.where("dog", "height<80").at_least(sensitivity=0.8)


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("dgo", "Did you mean 'dog'"),
        ("hieght<80", "Did you mean 'height'"),
        ("height=80", "like height<80"),
        ("height<2m", "height is in px"),
        ("visible<50", "end it in %"),
        ("distance<5", "do not give `distance`"),
    ],
)
def test_a_bad_slice(rivals, term, words):
    with pytest.raises(harness.InputError, match=words):
        rivals.where(term)


def test_the_first_table_is_a_row_for_each_network_within_100_columns(capsys):
    baseline = harness.load("results/baseline").select(["signs-1.0", "eyebots-0.25"], "zone")
    print_result(baseline)
    table = capsys.readouterr().out.split("\n\n")[0].splitlines()
    assert len(table) == 5
    assert max(map(len, table)) <= 100
    assert table[3].split()[:2] == ["signs-1.0", "0.7"]
    assert "Worst" in table[0]


def test_the_command(rivals, eyechart, tmp_path):
    rivals.write(tmp_path / "rivals")
    words = ["compare", "rivals", "--max-false-per-frame", 0.1, "--where", "cat", "--details"]
    shown = eyechart(*words, "--out", "choice.json").stdout
    assert "within 0.1 false a frame" in shown
    assert "80 to 160 px tall" in shown
    content = json.loads((tmp_path / "choice.json").read_text())
    assert content["recommended"] == ["good"]
    assert content["networks"][2]["objects"] == FRAMES
    assert 0.5 < content["networks"][2]["confidence"] < 0.8


def test_unequal_training_is_named(rivals):
    def advice(*commands):
        pairs = zip(rivals.manifest.networks, (None, *commands), strict=True)
        records = tuple(one.model_copy(update={"rebuild": command}) for one, command in pairs)
        return " ".join(harness.rank(rivals.with_manifest(networks=records)).advice)

    narrow = "eyechart train signs --width 0.5 --steps 100"
    assert "unequal" not in advice(narrow, "eyechart train signs --width 1.0 --steps 100")
    said = advice(narrow, "eyechart train signs --width 1.0 --steps 50 --start random")
    assert "--steps is 100 for weak, 50 for good; --start is identity for weak, random" in said


def test_an_object_of_unknown_distance_is_not_set_against_the_far_ones(rivals):
    truth = rivals.truth.assign(distance_m=np.where(rivals.truth["label"] == "dog", 30, np.nan))
    weak = replace(rivals, truth=truth).weakest_slices("good", count=9)
    assert [str(one.slice) for one in weak] == ["dog"]


def test_the_advice_gives_the_figures_at_the_threshold_itself(rivals):
    ranking = harness.rank(rivals)
    hits = rivals.rescored(ranking.threshold("good")).overall["hits"]["good"]
    assert f"good at {ranking.threshold('good'):g} finds {hits} objects" in " ".join(ranking.advice)
    assert any("this slice alone" in one for one in harness.rank(rivals.where("cat")).advice)

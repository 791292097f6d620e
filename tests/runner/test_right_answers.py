"""Answers that were once wrong or stale."""

import json
import os
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.core.files import NETWORKS, json_text
from harness.core.images import encode_image
from harness.runner.baselines import repeated_job
from harness.runner.samples import sampled
from harness.sources.catalog import open_all
from tests.coco_files import scored
from tests.sources.datasets import writers

QUICK = {"latency": False, "workers": 1}


@cache
def weights():
    return float(Path("weights.txt").read_text())


class Cached:
    classes = ("stop",)

    def detect(self, image):
        return harness.Detections([[5, 5, 30, 30]], [weights()], [0])


class Background:
    classes = (None, "cat", "stop")

    def detect(self, image):
        return harness.Detections([[5, 5, 30, 30]], [0.9], [0])


@pytest.fixture
def signs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    writers.coco(tmp_path / "signs", [(writers.image(0), [("stop", 5, 5, 30, 30)])])
    return tmp_path / "signs"


def test_a_python_detector_keeps_nothing_from_an_earlier_run(signs, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    confidences = []
    for confidence in (0.75, 0.875):
        Path("weights.txt").write_text(str(confidence))
        confidences += (
            harness.run(signs, networks=Cached(), **QUICK).detections["confidence"].tolist()
        )
    assert confidences == [0.75, 0.875]


def test_relative_paths_follow_the_working_folder(tmp_path, monkeypatch):
    pixels = set()
    for number in (1, 2):
        writers.coco(
            tmp_path / str(number) / "photos", [(writers.image(number), [("stop", 5, 5, 30, 30)])]
        )
        monkeypatch.chdir(tmp_path / str(number))
        pixels.add(
            harness.run("photos", networks="signs-0.25", **QUICK).manifest.scenarios[0].pixels
        )
    assert len(pixels) == 2


def test_a_placeholder_class_is_no_detection(signs):
    result = harness.run(signs, networks=Background(), **QUICK)
    assert (len(result.detections), result.overall["hits"].item()) == (0, 0)


def test_two_names_of_one_list_never_merge(tmp_path):
    swapped = [
        ([(0, 0, 0, 9, 9, 0), (1, 20, 0, 9, 9, 0)], [(1, 0, 0, 9, 9, 0.9), (0, 20, 0, 9, 9, 0.9)])
    ]
    assert harness.load(scored(tmp_path, swapped, ("K", "k")).path).overall["ap"].item() == 0
    assert scored(tmp_path, swapped, ("K", "k"), map="k=K").overall["ap"].item() == 1


def test_grouping_follows_the_scores_of_the_result_set_in_hand(tmp_path):
    frames = [([(0, 0, 0, 9, 9, 0)], [(0, 0, 0, 9, 9, score)]) for score in (0.9, 0.4, 0.4, 0.1)]
    result = scored(tmp_path, frames)
    assert result.by("failure")["frames"].tolist() == [1, 3]
    assert result.rescored(0.3).by("failure")["frames"].tolist() == [3, 1]
    assert result.by("hits")["frames"].tolist() == [3, 1]


def test_classes_under_one_variant(scenario, tmp_path):
    result = harness.run(
        scenario, networks="signs-0.25", conditions="clean,low_light", latency=False, out=tmp_path
    )
    objects = [
        result.per_class("signs-0.25", under)["objects"].sum()
        for under in ("low_light:3", "lighting", "clean,low_light:1")
    ]
    assert objects == [8, 24, 16]
    with pytest.raises(harness.InputError, match="unknown condition 'low_light:2'"):
        result.confusion("signs-0.25", "low_light:2")


def test_json_has_no_nan():
    assert json.loads(json_text({"a": [np.nan, np.inf]})) == {"a": [None, None]}


def test_names_that_are_not_utf8(eyechart, scenario, tmp_path):
    name = os.fsdecode(b"caf\xe9")
    shutil.copytree(NETWORKS / "signs-0.25", tmp_path / name)
    harness.export(scenario, out=tmp_path / f"{name}-photos", format="voc")
    eyechart("run", f"{name}-photos", "-n", name, "--no-latency", "--out", f"{name}-out")
    assert harness.load(tmp_path / f"{name}-out").overall["hits"].item() == 8


def test_a_cache_that_cannot_be_made_is_done_without(scenario, tmp_path, monkeypatch):
    monkeypatch.setenv("EYECHART_CACHE", str(scenario / "cache"))
    result = harness.run(scenario, networks="signs-0.25", latency=False, out=tmp_path)
    assert "Set EYECHART_CACHE" in result.manifest.notes[0]


def test_a_rescored_baseline_is_repeated_at_its_new_confidence():
    stored = harness.load(Path(__file__).parents[1] / "formats" / "v1" / "result")
    rescored = stored.with_manifest(job={"confidence": None, "seed": 3}).rescored(0.3)
    job = repeated_job(rescored.manifest, {})
    assert (job["confidence"], job["seed"]) == (0.3, 3)


def test_a_lone_name_selects_only_itself():
    stored = harness.load(Path(__file__).parents[1] / "formats" / "v1" / "result")
    name = stored.networks[0]
    assert stored.select(name).networks == [name]
    assert stored.select(f"{name}-v2").networks == []


def test_a_file_in_place_of_the_results_folder_is_named(signs):
    Path("results").write_text("mine")
    with pytest.raises(harness.InputError, match="results is a file"):
        harness.run(signs, networks=Background(), **QUICK)


def test_one_alert_is_fitted_however_many_thread_counts_are_timed(signs):
    with pytest.raises(harness.InputError, match=r"^Background: an alert is bound"):
        harness.fit_alert(signs, networks=Background(), threads=[1, 2])


def test_one_more_photo_changes_little_of_a_sample(tmp_path):
    def chosen():
        (source,) = open_all([tmp_path])
        return {frame.info.file for clip in sampled(source, 10, 0).clips for frame in clip.frames()}

    picture = encode_image(np.zeros((4, 4, 3), np.uint8), ".png")
    for number in range(1, 200):
        (tmp_path / f"{number}.png").write_bytes(picture)
    before = chosen()
    (tmp_path / "0.png").write_bytes(picture)
    assert len(before & chosen()) >= 8

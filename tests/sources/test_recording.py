import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import harness
from harness.sources.catalog import open_sources


@pytest.fixture(scope="module")
def recording(scenario, tmp_path_factory):
    return harness.record(scenario, out=tmp_path_factory.mktemp("recorded") / "short")


def frames(source):
    return [frame for one in open_sources(source) for clip in one.clips for frame in clip.frames()]


def test_it_is_lossless(scenario, recording):
    for live, replayed in zip(frames(scenario), frames(recording), strict=True):
        np.testing.assert_array_equal(live.image, replayed.image)
        np.testing.assert_array_equal(live.depth, replayed.depth)
        assert live.info == replayed.info


def test_replay_without_gl_gives_the_live_detections(eyechart, scenario, recording, tmp_path):
    options = ["-n", "signs-0.25", "--conditions", "all:3", "--no-latency", "--no-cache", "--out"]
    eyechart("run", scenario, *options, "live")
    eyechart("run", recording, *options, "replayed", env={"MUJOCO_GL": "disable"})
    live, replayed = harness.load(tmp_path / "live"), harness.load(tmp_path / "replayed")
    assert len(live.detections) > 50
    pd.testing.assert_frame_equal(live.detections, replayed.detections)
    assert harness.compare(live, replayed).verdict == "same"


@pytest.mark.parametrize("as_photos", [False, True])
def test_a_replay_applies_the_recorded_conditions(scenario, tmp_path, as_photos):
    source = harness.export(scenario, out=tmp_path / "set", workers=1) if as_photos else scenario
    conditions = "night:3,fog:2m+noise:2,glare:1.23456789"
    path = harness.record(source, out=tmp_path / "dark", conditions=conditions, workers=1)
    how = {"networks": "signs-0.25", "latency": False, "cache": False, "workers": 1}
    live = harness.run(source, conditions=conditions, out=tmp_path / "live", **how)
    replayed = harness.run(path, out=tmp_path / "replayed", **how)
    assert len(live.detections)
    assert len(live.manifest.conditions) == 3
    assert replayed.manifest.conditions == live.manifest.conditions
    pd.testing.assert_frame_equal(live.detections, replayed.detections)
    pd.testing.assert_frame_equal(live.overall, replayed.overall)


def test_recording_again_replaces_or_keeps_the_list(eyechart, recording, tmp_path):
    eyechart("record", recording, "--conditions", "weather:2", "--workers", 1, "--out", "wet")
    again = harness.record(tmp_path / "wet.eyerec", out=tmp_path / "again", workers=1)
    assert harness.inspect(again)["conditions"] == ["fog:2", "rain:2", "snow:2"]


def test_a_projects_conditions_are_not_recorded(recording, tmp_path):
    project = tmp_path / "eyechart.toml"
    project.write_text('conditions = ["mine.py:sepia"]')
    path = harness.record(recording, out=tmp_path / "plain", project=project, workers=1)
    assert open_sources(path)[0].conditions == open_sources(recording)[0].conditions


@pytest.mark.parametrize(
    ("conditions", "words"),
    [
        ("fogg", "Did you mean 'fog'"),
        ("fog:9", "1 to 5"),
        (",", "no condition is named"),
        ("clean,mine.py:sepia:3", "only built-in conditions"),
        ([np.flipud], "only built-in conditions"),
    ],
)
def test_wrong_conditions_are_refused(scenario, tmp_path, conditions, words):
    with pytest.raises(harness.InputError, match=words):
        harness.record(scenario, out=tmp_path / "never", conditions=conditions)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", ["coco", "voc"])
def test_an_export_scores_as_the_recording_does(recording, tmp_path, format):
    exported = harness.export(recording, out=tmp_path / "set", format=format)
    columns = ["frames", "objects", "hits", "ap", "false_per_frame"]
    before, after = (
        harness.run(source, networks="signs-0.25", latency=False, out=tmp_path / name).overall[
            columns
        ]
        for name, source in (("a", recording), ("b", exported))
    )
    pd.testing.assert_frame_equal(before, after)


def test_damage_and_newer_versions_are_named(recording, tmp_path):
    (tmp_path / "cut.eyerec").write_bytes(recording.read_bytes()[:5000])
    with pytest.raises(harness.InputError, match="damaged"):
        open_sources(tmp_path / "cut.eyerec")
    with zipfile.ZipFile(tmp_path / "new.eyerec", "w") as archive:
        archive.writestr("recording.json", json.dumps({"format_version": 99}))
    with pytest.raises(harness.InputError, match="format version 99"):
        open_sources(tmp_path / "new.eyerec")


def test_an_existing_file_is_kept(scenario, recording):
    with pytest.raises(harness.InputError, match="--overwrite"):
        harness.record(scenario, out=recording)

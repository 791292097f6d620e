import json
from collections import Counter

import cv2
import numpy as np
import pytest

import harness
from harness.sources.catalog import open_sources
from tests.conftest import SCENARIO

CONDITIONS = "clean,occluder:4,noise:5"
RUN = {"networks": "signs-0.25", "latency": False}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exporting")
    script = SCENARIO.replace("episodes: 2", "episodes: 5").replace("frames: 4", "frames: 2")
    (folder / "drive.yaml").write_text(f"{script}conditions: [{CONDITIONS}]")
    harness.record(folder / "drive.yaml", out=folder / "drive.eyerec")
    return folder


@pytest.fixture(scope="module")
def live(folder):
    return harness.run(folder / "drive.eyerec", out=folder / "live", **RUN)


def listed(folder):
    return json.loads((folder / "annotations.json").read_text())["images"]


@pytest.mark.parametrize("format", ["coco", "voc", "yolo"])
def test_exported_frames_score_as_the_live_run_does(folder, live, format):
    out = harness.export(folder / "drive.eyerec", out=folder / format, format=format, validation=0)
    figures = ["frames", "objects", "hits", "false_detections", "ap50"]
    exported = harness.run(out, results=folder, **RUN).overall[figures]
    assert exported.to_numpy() == pytest.approx(live.overall[figures].to_numpy())
    assert 0 < exported["hits"].iloc[0] < exported["objects"].iloc[0]


def test_the_split_keeps_each_episode_on_one_side(folder, eyechart, tmp_path):
    eyechart("export", folder / "drive.eyerec", "--conditions", "fog:1..2", "--out", "out")
    train, val = (listed(tmp_path / "out" / name) for name in ("train", "val"))
    assert (len(train), len(val)) == (16, 4)
    assert {one["episode"] for one in train}.isdisjoint(one["episode"] for one in val)
    assert {one["condition"] for one in val} == {"fog:1", "fog:2"}
    yolo = harness.export(folder / "drive.eyerec", out=tmp_path / "yolo", format="yolo")
    assert harness.inspect(yolo / "data.yaml")["frames"] == 6


def test_a_result_set_is_exported_towards_what_failed(folder, tmp_path):
    conditions = "clean,color_cast:1,shadows:1,jpeg:1,rain:1,glare:1,motion_blur:5"
    result = harness.run(folder / "drive.eyerec", conditions=conditions, results=folder, **RUN)
    out = harness.export(result.path, out=tmp_path / "out", validation=0)
    counts = Counter(one["condition"] for one in listed(out))
    assert counts.pop("clean") == counts.pop("motion_blur:5") == 10
    assert max(counts.values()) < 8


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"format": "tfrecord"}, "unknown format"),
        ({"validation": 20}, "a share from 0"),
        ({"classes": "stopp"}, "Did you mean 'stop'"),
        ({"conditions": "fgo"}, "Did you mean 'fog'"),
    ],
)
def test_bad_input_writes_nothing(folder, tmp_path, options, words):
    with pytest.raises(harness.InputError, match=words):
        harness.export(folder / "drive.eyerec", out=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_degrade_gives_the_pixels_of_a_run(folder, tmp_path):
    photos = harness.export(
        folder / "drive.eyerec", out=tmp_path / "a", conditions="clean", sample=1
    )
    (frame,) = open_sources(photos)[0].clips[0].frames()
    boxes, before = [box[1:5] for box in frame.info.truth], frame.image.copy()
    out = harness.export(photos, out=tmp_path / "b", conditions="all:3", seed=7, validation=0)
    for one in listed(out):
        ours = harness.degrade(frame.image, one["condition"], seed=7, boxes=boxes)
        assert np.array_equal(ours[..., ::-1], cv2.imread(str(out / "images" / one["file_name"])))
        assert not np.shares_memory(ours, frame.image)
    assert np.array_equal(frame.image, before)
    drawn = {harness.degrade(before, "jpeg:1..3", seed).tobytes() for seed in np.arange(20)}
    assert len(drawn) == 3


def test_degrade_with_depth_uses_real_metres():
    black, depth = np.zeros((60, 90, 3), np.uint8), np.repeat([[2.0, 30, np.nan]] * 60, 30, axis=1)
    near, visibility, sky = (
        harness.degrade(black, "fog:30m", depth=depth).reshape(60, 3, -1).mean((0, 2))
    )
    assert near / sky == pytest.approx(1 - 0.05 ** (2 / 30), abs=0.04)
    assert visibility / sky == pytest.approx(0.95, abs=0.02)
    for options, words in (
        ({"depth": depth.T}, "for each pixel"),
        ({"boxes": [[0.1, 0.1, 0.5, 0.5]]}, "from 0 to 1"),
        ({"boxes": [[30, 30, 10, 10]]}, "x1, y1, x2, y2"),
    ):
        with pytest.raises(harness.InputError, match=words):
            harness.degrade(black, "fog:3", **options)
    with pytest.raises(harness.InputError, match="not float64"):
        harness.degrade(black / 255, "fog:3")

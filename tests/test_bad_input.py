import json
import subprocess
import sys

import pytest

from harness.core.errors import InputError
from harness.core.files import read_json
from harness.core.images import encode_image
from harness.core.yaml_file import YamlFile
from harness.networks.labels import read_labels
from sim_bridge.link.messages import LinkError
from tests import fuzzing
from tests.excesses import ENTRY, EXCESSES, write_recording
from tests.servers import ROOT
from tests.sources.datasets.writers import frames_of, image, voc_text, write


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_past_each_limit_there_is_a_refusal_under_a_memory_cap():
    lines = subprocess.check_output([sys.executable, "-m", "tests.excesses"], cwd=ROOT, text=True)
    said = {name: refusal for name, _, refusal in map(json.loads, lines.splitlines())}
    assert {name: said[name] for name in EXCESSES if EXCESSES[name][1] not in said[name]} == {}


def test_what_only_looks_like_an_excess_is_read(tmp_path):
    write(tmp_path / "a.png", image(0))
    boxes = voc_text([("R&amp;D", 1, 1, 9, 9)] * 200)
    (frame,) = frames_of(write(tmp_path / "a.xml", f"<!DOCTYPE annotation><!-- 200 -->{boxes}"))
    assert [box.label for box in frame.info.truth] == ["R&D"] * 200
    text = "a: &a {at: [1, 2]}\nb: [*a, {<<: *a}]"
    assert YamlFile(write(tmp_path / "a.yaml", text)).content["b"] == [{"at": [1, 2]}] * 2


@pytest.mark.parametrize("name", fuzzing.TARGETS)
def test_damaged_input_is_read_or_refused(name, tmp_path):
    files, use = fuzzing.TARGETS[name](tmp_path)
    use(files[0])
    for seed in range(10):
        fuzzing.try_seed(files, use, seed)


@pytest.mark.parametrize("text", ["!!bool x", "!!timestamp x", '"\\ud800": 1', "[a]: 1"])
def test_yaml_that_cannot_be_built_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"a\.yaml"):
        YamlFile(write(tmp_path / "a.yaml", text))


def test_what_json_can_spell_and_python_cannot_use(tmp_path):
    assert read_json(write(tmp_path / "a.json", ["a\ud800", "\U0001f6d1"])) == ["a?", "\U0001f6d1"]
    with pytest.raises(InputError, match="number is too long"):
        read_json(write(tmp_path / "b.json", "9" * 5000))
    with pytest.raises(InputError, match="no list of class names"):
        read_labels(write(tmp_path / "c.json", {"9" * 5000: "stop"}), None)


@pytest.mark.parametrize("x", [10**400, "nan"], ids=["vast", "nan"])
def test_a_reply_with_an_impossible_pose_is_refused(tmp_path, x):
    (_, reply), use = fuzzing.link(tmp_path)
    with pytest.raises(LinkError, match="does not follow"):
        use(write(reply, read_json(reply) | {"robot": [x, 0, 0]}))


BOX = {"label": "a", "x1": 0, "y1": 0, "x2": 9, "y2": 9}


@pytest.mark.parametrize(
    "change",
    [
        {"frame": "0"},
        {"frame": -1},
        {"time_s": 1e308},
        {"episode_key": None},
        {"truth": [BOX | {"x2": float("inf")}]},
        {"truth": [BOX | {"label": 3}]},
    ],
    ids=str,
)
def test_a_recordings_index_is_checked(tmp_path, change):
    write_recording(tmp_path / "a.eyerec", json.dumps(ENTRY | change))
    with pytest.raises(InputError, match="damaged"):
        frames_of(tmp_path / "a.eyerec")


def test_a_recordings_time_may_be_whole(tmp_path):
    entry = json.dumps(ENTRY | {"time_s": 0})
    write_recording(tmp_path / "a.eyerec", entry, encode_image(image(0), ".png"))
    assert isinstance(frames_of(tmp_path / "a.eyerec")[0].info.time_s, float)

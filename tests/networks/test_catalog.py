import shutil
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.core.errors import InputError
from harness.core.files import NETWORKS
from harness.networks import inferred
from harness.networks.catalog import DEFAULT_NETWORKS, load_networks
from harness.networks.network import network_as_files
from harness.runner.baselines import stored_job
from harness.runner.job import Job
from harness.runner.plan import make_plan
from tests.networks.tiny_models import colour_model, constant_onnx, yolo_table
from tests.sources.datasets import writers


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A folder in the working folder that has a built-in's name, and another network in it."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(NETWORKS / "eyebots-0.25", tmp_path / "signs-0.25")


@pytest.mark.parametrize("name", ["signs-0.25", "signs-*"])
def test_a_name_that_is_both_a_path_and_a_builtin_is_refused(own, name):
    with pytest.raises(InputError) as refusal:
        load_networks([name])
    assert f"./{name}" in str(refusal.value)
    assert f"builtin:{name}" in str(refusal.value)


@pytest.mark.parametrize(
    ("wanted", "name"),
    [
        ("./signs-0.25", "eyebots-0.25"),
        (Path("signs-0.25"), "eyebots-0.25"),
        ("builtin:signs-0.25", "signs-0.25"),
        ("builtin:signs-0.2*", "signs-0.25"),
    ],
)
def test_an_origin_leads_back_to_its_network(own, wanted, name):
    (network,) = load_networks([wanted])
    (again,) = load_networks([network.origin])
    assert network.name == again.name == name


def test_the_defaults_are_builtins_whatever_the_working_folder_holds(own):
    assert all(one.origin.startswith("builtin:signs") for one in load_networks(DEFAULT_NETWORKS))


def test_a_builtins_own_folder_is_not_ambiguous(monkeypatch):
    monkeypatch.chdir(NETWORKS)
    assert load_networks(["signs-0.25"])[0].origin == "builtin:signs-0.25"


def test_a_copy_of_a_builtin_runs_beside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(NETWORKS / "signs-0.25", "signs-0.25")
    both = load_networks(["builtin:signs-0.25", "./signs-0.25"])
    assert [one.name for one in both] == ["signs-0.25", "./signs-0.25"]


def test_a_damaged_alert_need_not_be_read(own):
    (own / "alert.npz").write_text("damaged")
    with pytest.raises(InputError, match="--no-alert"):
        load_networks([own])
    (network,) = load_networks([own], alerts=False)
    assert (network.alert, network.alert_file) == (None, own / "alert.npz")


def test_a_network_knows_its_files(own):
    assert set(load_networks([own])[0].files) == set(own.iterdir())


def reloaded(network, folder):
    for name, content in network_as_files(network).items():
        (folder / name).write_bytes(content)
    return load_networks([folder])[0]


def test_a_builtin_comes_back_from_its_files_with_its_alert(tmp_path):
    (network,) = load_networks(["signs-0.25"])
    again = reloaded(network, tmp_path)
    assert (again.name, again.fingerprint) == (network.name, network.fingerprint)
    assert again.alert.fingerprint == network.alert.fingerprint


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        ("ssd_v1_coco_uint8/detect.tflite", "ssd_v1_coco_uint8/labelmap.txt"),
        ("mediapipe_modelmaker_int8/model_int8_qat.tflite", None),
        ("yolo26n_320/yolo26n_320_int8.tflite", None),
        ("nanodet_m/nanodet_m_320.onnx", "yolov8n_coco_int8/labels.txt"),
    ],
)
def test_a_strangers_model_comes_back_from_its_files_without_a_trial(
    real, tmp_path, monkeypatch, model, labels
):
    labels = labels and real / "models" / labels
    (network,) = load_networks([real / "models" / model], labels)
    assert set(network.files) == {real / "models" / model, labels} - {None}
    monkeypatch.delattr(inferred, "infer_network")
    again = reloaded(network, tmp_path)
    for name in ("name", "fingerprint", "card", "model", "most_boxes", "inferred"):
        assert getattr(again, name) == getattr(network, name)
    image = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    before, after = (one.open().read(image).detections for one in (network, again))
    assert np.array_equal(before.boxes, after.boxes)


@pytest.fixture
def models(tmp_path):
    """Two that need labels, and between them one that names its own two classes."""
    table = yolo_table().T
    named = constant_onnx(tmp_path / "named.onnx", {"y": table}, names={0: "p", 1: "q"})
    for name in ("abc", "def", "gh"):
        (tmp_path / f"{name}.txt").write_text("\n".join(name))
    return [colour_model(tmp_path / "one.tflite"), named, colour_model(tmp_path / "two.tflite")]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [("abc", "abc pq abc"), ("abc def", "abc pq def"), ("def gh abc", "def gh abc")],
)
def test_label_files_go_to_the_networks_that_need_them(tmp_path, models, labels, classes):
    networks = load_networks(models, [tmp_path / f"{name}.txt" for name in labels.split()])
    assert ["".join(one.classes) for one in networks] == classes.split()


def test_label_files_that_cannot_be_shared_out_are_refused(tmp_path, models):
    with pytest.raises(InputError, match=r"4 label files.*one\.tflite, .*two\.tflite\. Give"):
        load_networks(models, [tmp_path / "abc.txt"] * 4)
    with pytest.raises(InputError, match="has 3 rows, but the model has 2"):
        load_networks([models[1]], tmp_path / "abc.txt")


def test_a_dynamic_model_runs_at_each_size_beside_fixed_ones(tmp_path):
    rows, shape = [[8, 8, 16, 16, 0.9, 0]], (1, 3, "height", "width")
    exporter = {"task": "detect", "names": {0: "a"}, "end2end": True, "imgsz": [32, 64]}
    model = constant_onnx(tmp_path / "m.onnx", {"y": rows}, shape, **exporter)
    networks = load_networks([model, "signs-0.25"], input_sizes=[32, "96x64,32"])
    assert [one.name for one in networks] == ["m-32", "m-96x64", "signs-0.25"]
    assert len({one.alert_file for one in networks}) == 3
    assert load_networks([networks[1].origin])[0].fingerprint == networks[1].fingerprint
    spec = load_networks([model])[0].card.preprocessing
    assert (spec.width, spec.height) == (64, 32)
    with pytest.raises(InputError, match="needs a model that takes any size"):
        load_networks(["signs-0.25"], input_sizes=[320])
    with pytest.raises(InputError, match="input size 'large'"):
        load_networks([model], input_sizes=["large"])


def test_a_pytorch_checkpoint_is_refused_with_the_line_that_exports_it(tmp_path):
    (tmp_path / "best.pt").write_bytes(b"PK")
    for path in (tmp_path / "best.pt", tmp_path):
        with pytest.raises(InputError, match=r"yolo export model=.*best\.pt format=onnx"):
            load_networks([path])


CODE = """
import threading, harness
class Plain:
    classes = ["stop"]
    def detect(self, image):
        return harness.Detections([[5, 5, 30, 30]], [0.9], [0])
class Locked(Plain):
    def __init__(self):
        self.lock = threading.Lock()
class Needy(Plain):
    def __init__(self, weights):
        pass
ready = Plain()
def make():
    return Plain()
"""


def test_python_detectors_are_named_by_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(CODE)
    photos = writers.coco(tmp_path, [(writers.image(0), [("stop", 5, 5, 30, 30)])])
    names = ["Plain", "Locked", "ready", "make"]
    networks = [f"mine.py:{name}" for name in names]
    result = harness.run(photos, networks=networks, latency=False, workers=1, out="out")
    assert result.overall["hits"].to_dict() == dict.fromkeys(names, 1)
    for wrong, cause in (
        ("mine.py", "mine.py:Detector"),
        ("mine.py:Needy", "no arguments"),
        ("gone.py:Plain", "no such file"),
    ):
        with pytest.raises(InputError, match=cause):
            load_networks([wrong])


def test_a_stored_job_keeps_each_networks_labels_and_sizes(tmp_path, monkeypatch, models):
    monkeypatch.chdir(tmp_path)
    rows, shape = [[8, 8, 16, 16, 0.9, 0], [8, 8, 16, 16, 0.1, 0]], (1, 3, "height", "width")
    constant_onnx(Path("any.onnx"), {"y": rows}, shape)
    photos = tmp_path / "set"
    writers.voc(photos, [(writers.image(0), [("a", 5, 5, 9, 9), ("g", 9, 9, 30, 30)])])
    job = {"labels": ["gh.txt", "abc.txt"], "input_sizes": "32,64", "latency": False, "workers": 1}
    first = make_plan(Job.of({"sources": photos, "networks": ["any.onnx", "one.tflite"]} | job))
    again = Job.of(stored_job(first))
    classes = {one.name: "".join(one.classes) for one in make_plan(again).networks}
    assert classes == {"any-32": "gh", "any-64": "gh", "one": "abc"}
    assert Job.of(job, {"networks": ["one.tflite", "any.onnx"]}).labels == ()

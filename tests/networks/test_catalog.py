import shutil
from pathlib import Path

import numpy as np
import pytest

from harness.core.errors import InputError
from harness.core.locations import NETWORKS
from harness.networks import inferred
from harness.networks.bundles import network_as_files, network_files
from harness.networks.catalog import DEFAULT_NETWORKS, load_networks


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
    assert set(network_files(load_networks([own])[0])) == set(own.iterdir())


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
    ],
)
def test_a_strangers_model_comes_back_from_its_files_without_a_trial(
    real, tmp_path, monkeypatch, model, labels
):
    labels = labels and real / "models" / labels
    (network,) = load_networks([real / "models" / model], labels)
    assert set(network_files(network)) == {real / "models" / model, labels} - {None}
    monkeypatch.delattr(inferred, "infer_network")
    again = reloaded(network, tmp_path)
    for name in ("name", "fingerprint", "card", "model", "most_boxes", "inferred"):
        assert getattr(again, name) == getattr(network, name)
    image = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    before, after = (one.open().read(image).detections for one in (network, again))
    assert np.array_equal(before.boxes, after.boxes)

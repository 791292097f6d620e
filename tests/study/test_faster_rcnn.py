"""The paper's detector. `tox -e torch` runs these, with timm's ResNet-18 from the hub."""

import subprocess

import numpy as np
import pytest

import harness
from harness.networks.catalog import load_networks
from harness.networks.saved_rcnn import RCNN_FILE, has_torch

needs_torch = pytest.mark.skipif(not has_torch(), reason="needs the torch extra")


def test_another_safetensors_file_is_refused(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"\x02\0\0\0\0\0\0\0{}")
    with pytest.raises(harness.InputError, match="not a Faster R-CNN that `eyechart train` wrote"):
        load_networks([tmp_path / "model.safetensors"])


def test_it_takes_data_and_no_family():
    with pytest.raises(harness.InputError, match="takes no family"):
        harness.Recipe("signs", architecture="faster-rcnn-18")
    assert harness.Recipe(data="x", architecture="faster-rcnn-50").name == "custom-faster-rcnn-50"


@pytest.mark.skipif(has_torch(), reason="has the torch extra")
def test_without_the_extra_the_study_says_how_to_get_it(tmp_path):
    with pytest.raises(harness.InputError, match=r"pip install \"\.\[torch\]\""):
        harness.alert_study(out=tmp_path)


@needs_torch
def test_it_trains_and_then_runs_beside_the_simulator(eyechart, scenario, tmp_path):
    words = ["--architecture", "faster-rcnn-18", "--data", scenario, "--steps", 120]
    eyechart("train", *words, "--out", "rcnn")
    assert [path.name for path in (tmp_path / "rcnn").iterdir()] == [RCNN_FILE]
    result = harness.run(scenario, networks=tmp_path / "rcnn", latency=False, out=tmp_path / "r")
    assert result.overall.loc["rcnn", "ap50"] > 0.5  # on the frames that it learned from
    assert result.manifest.networks[0].runtime.startswith("torch")


@needs_torch
def test_the_hooks_give_torchvisions_own_layers():
    import torch

    from harness.torch_models.faster_rcnn import FasterRcnn, as_input

    from torchvision.models.detection import fasterrcnn_resnet50_fpn  # isort: skip

    model = fasterrcnn_resnet50_fpn(weights_backbone=None, num_classes=3, min_size=96, max_size=128)
    image = np.random.default_rng(0).integers(256, size=(96, 128, 3), dtype=np.uint8)
    found = FasterRcnn(model, ["person", "car"]).detect(image)
    with torch.inference_mode():
        last = model.backbone.body(model.transform([as_input(image)])[0].tensors)["3"]
    np.testing.assert_array_equal(found.features[-1].values, last[0].permute(1, 2, 0))
    assert len(found.features) == 53 + 3
    assert set(found.labels) <= {0, 1}


@needs_torch
def test_places365_weights_are_read_as_they_are_published_and_no_code_is_run(tmp_path):
    import torch

    from harness.torch_models.resnet import depth_of, external_features, resnet_weights

    weights = {f"module.{key}": value for key, value in resnet_weights(18).items()}
    file, image = str(tmp_path / "resnet18_places365.pth.tar"), np.full((50, 70, 3), 90, np.uint8)
    saved = {"epoch": 90, "state_dict": weights | {"module.fc.weight": torch.zeros(365, 512)}}
    torch.save(saved, file, _use_new_zipfile_serialization=False)
    assert depth_of(file) == 18
    np.testing.assert_array_equal(*(external_features(18, one, image) for one in (file, None)))
    with pytest.raises(harness.InputError, match="not the weights of a ResNet-50"):
        resnet_weights(50, file)
    torch.save({"state_dict": subprocess.Popen}, file)
    with pytest.raises(harness.InputError, match="holds only tensors"):
        resnet_weights(18, file)

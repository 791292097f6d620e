import json
import re
from dataclasses import replace

import numpy as np
import pytest

import harness
from harness.inference.anchors import grid_anchors
from harness.runner.pipeline import Pipeline
from harness.training.data import TrainingData
from harness.training.examples import BACKGROUND, UNDECIDED, Example, assign
from harness.training.stream import CropStream

TINY = harness.Recipe("signs", width=0.25, steps=8, frames=8, resolution="160x120")


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch", reason="needs the train extra: tox -e train")


@pytest.fixture(scope="module")
def stream():
    return CropStream(TINY, TrainingData.of(TINY, Pipeline()))


def test_a_crop_depends_on_its_generator_alone(stream):
    first, again, other = (
        stream.crop(128, np.random.default_rng(seed)).image for seed in (1, 1, 2)
    )
    assert first.shape == (128, 128, 3)
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize(
    ("visible", "expected"), [(1, {2, UNDECIDED}), (0.35, {UNDECIDED}), (0.1, set())]
)
def test_doubtful_objects_teach_nothing(visible, expected):
    example = Example(
        np.zeros((64, 64, 3)), np.array([[12.0, 14, 32, 34]]), np.array([2]), np.array([visible])
    )
    labels = assign(example, grid_anchors([(16, (18, 44))], 64, 64)).labels
    assert set(labels) - {BACKGROUND} == expected


def test_a_resumed_family_ends_with_the_weights_of_a_lone_unbroken_run(
    torch, stream, tmp_path, monkeypatch
):
    from harness.training import fit

    def interrupt(step):
        if step == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(fit, "_CHECKPOINT_STEPS", 4)
    (whole,) = fit.fit(TINY, stream, [tmp_path / "whole.pt"], lambda _: None)
    family, checkpoints = replace(TINY, width=(0.1, 0.25)), [tmp_path / "a.pt", tmp_path / "b.pt"]
    with pytest.raises(KeyboardInterrupt):
        fit.fit(family, stream, checkpoints, interrupt)
    steps = []
    _, resumed = fit.fit(family, stream, checkpoints, steps.append)
    assert steps == list(range(5, 13))
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())
    with pytest.raises(harness.InputError, match="belongs to another recipe"):
        fit.fit(replace(TINY, seed=1), stream, [tmp_path / "whole.pt"], interrupt)
    monkeypatch.setattr(stream, "photos_key", "more photos")
    with pytest.raises(harness.InputError, match="trained on other photos"):
        fit.fit(TINY, stream, [tmp_path / "whole.pt"], interrupt)


def test_widths_end_side_by_side_with_the_command_that_made_them(torch, eyechart, tmp_path):
    words = "train eyebots --width 0.25,0.1 --steps 48 --frames 8 --seed 0 --resolution 96x96"
    said = eyechart(*words.split(), "--conditions", "night:3", "--out", "toy").stdout
    assert len(re.findall(r"toy-0\.(?:25|1) +(?:clean|night:3)", said)) == 4
    for width in (0.25, 0.1):
        card = json.loads((tmp_path / f"toy/toy-{width}/card.json").read_text())
        assert card["rebuild"] == f"eyechart {words} --conditions night:3"
        assert card["width_multiplier"] == width


def test_photos_train_a_network_whose_three_forms_agree(torch, eyechart, scenario, tmp_path):
    harness.export(scenario, out=tmp_path / "photos")
    eyechart(
        "train",
        "--data",
        "photos",
        "--width",
        "0.25",
        "--steps",
        "280",
        "--validation",
        "0",
        "--frames",
        "8",
        "--out",
        "mine",
    )
    card = json.loads((tmp_path / "mine" / "card.json").read_text())
    assert "--data photos" in card["rebuild"]
    assert 5e7 < card["multiply_adds"] < 8e7
    forms = [tmp_path / "mine" / file for file in ("card.json", "float.json", "onnx.json")]
    result = harness.run(
        tmp_path / "photos", networks=forms, latency=False, out=tmp_path / "result"
    )
    int8, floating, onnx = result.overall["ap50"]
    assert floating > 0.5
    assert sum("was trained on" in note for note in result.manifest.notes) == 3
    assert (int8, onnx) == (pytest.approx(floating, abs=0.15), pytest.approx(floating, abs=1e-3))


def test_a_checkpoint_starts_a_network_with_other_classes(torch, stream, tmp_path):
    from harness.training.fit import fit
    from harness.training.pretrained import start_from
    from harness.training.ssd import Ssd

    (trained,) = fit(replace(TINY, steps=1), stream, [tmp_path / "start.pt"], lambda _: None)
    model = Ssd("ssd", 0.25, 2)
    start_from(model, str(tmp_path / "start.pt"), ("cat", "dog"))
    torch.testing.assert_close(model.backbone.state_dict(), trained.backbone.state_dict())
    with pytest.raises(harness.InputError, match=r"--width 0\.25"):
        start_from(Ssd("ssd", 0.5, 2), str(tmp_path / "start.pt"), ("cat", "dog"))


def test_a_timm_backbone_loads_layer_for_layer(torch):
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    from harness.training.pretrained import start_from
    from harness.training.ssd import Ssd

    name = "timm/mobilenetv2_100.ra_in1k"
    try:
        theirs = load_file(hf_hub_download(name, "model.safetensors"))
    except OSError:
        pytest.skip(f"cannot download {name}")
    model = Ssd("ssdlite", 1.0, 2)
    start_from(model, name, ("cat", "dog"))
    torch.testing.assert_close(model.backbone[1][-1][0].weight.data, theirs["conv_head.weight"])
    with pytest.raises(harness.InputError, match="another backbone"):
        start_from(Ssd("ssd", 1.0, 2), name, ("cat", "dog"))

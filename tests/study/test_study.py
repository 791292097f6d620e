"""With a network that is given, the study needs no torch. test_faster_rcnn.py has the rest."""

import cv2
import numpy as np
import pandas as pd
import pytest

import harness
from harness.alert.features import AlertInputs
from harness.core.boxes import Tensor
from harness.networks.catalog import load_networks
from harness.networks.model_files import with_every_layer
from harness.study.features import EXTERNAL, IN_ORDER, OF_DETECTOR


def test_the_papers_features():
    last = np.random.default_rng(0).random((3, 4, 5), np.float32)
    layers = (Tensor(np.full((2, 2, 1), 7, np.float32)), Tensor(last))
    found = harness.Detections(np.zeros((3, 4)), np.array([0.9, 0.6, 0.5]), np.zeros(3), layers)
    mean, highest, spread = (pool(last, axis=(0, 1)) for pool in (np.mean, np.max, np.std))
    expected = {
        "n_proposals": [2],
        "mean_conf_score": [0.75],
        "layer": [7, *mean],
        "mean": mean,
        "max": highest,
        "mean_std": [*mean, *spread],
        "mean_max": [*mean, *highest],
        "mean_max_std": [*mean, *highest, *spread],
    }
    assert expected.keys() == OF_DETECTOR.keys()
    for name, describe in OF_DETECTOR.items():
        np.testing.assert_allclose(
            describe(AlertInputs(found, last, 0.7)), expected[name], rtol=1e-4
        )


def test_layer_pools_every_convolution_of_a_mobilenet():
    (network,), image = load_networks(["signs-0.25"]), np.zeros((240, 320, 3), np.uint8)
    few, every = (one.open().detector.detect(image) for one in (network, with_every_layer(network)))
    assert len(every.features) == 27
    np.testing.assert_array_equal(every.features[-1].values, few.features[-1].values)


def test_a_study_writes_its_tables_and_figures(eyechart, domains, tmp_path):
    words = ["alert", "study", *domains, "-n", "signs-0.25", "--frame-score", "operating"]
    said = eyechart(*words, "--out", "out").stdout
    assert "Table III" in said
    assert "places365 is empty" in said

    found = pd.read_csv(tmp_path / "out/study.csv")
    areas = found[found["metric"] == "auroc"].set_index(["setting", "feature"])
    settings = [f"{a}/{b}/signs-0.25" for a in ("foggy", "noisy") for b in ("foggy", "noisy")]
    wanted = {(one, name) for one in settings for name in IN_ORDER if name not in EXTERNAL}
    assert set(areas.index) >= wanted
    assert (areas["low"] <= areas["value"]).all()
    assert (areas["value"] <= areas["high"]).all()
    # A missed sign is a box fewer. Fitted like any alert, the count has its sign learned.
    assert areas.loc[(settings[0], "n_proposals"), "value"] > 0.8
    assert found.loc[found["metric"] == "frames", "value"].between(85, 115).all()  # 40% of them

    page = (tmp_path / "out/study.md").read_text()
    for name in ("3", "4a", "4b", "5a", "5b"):
        assert f"(figure-{name}.png)" in page
        assert cv2.imread(str(tmp_path / f"out/figure-{name}.png")).std() > 5
    assert "--overwrite" in eyechart(*words, "--out", "out", status=2).stderr


def test_sources_that_would_leak_or_say_nothing_are_refused(domains, scenario, tmp_path):
    options = {"networks": "signs-0.25", "out": tmp_path}
    with pytest.raises(harness.InputError, match="share 250 episodes"):
        harness.alert_study(domains[0], domains[0], **options)
    with pytest.raises(harness.InputError, match="too few to split"):
        harness.alert_study(domains[0], scenario, **options)
    with pytest.raises(harness.InputError, match="two sources"):
        harness.alert_study(domains[0], **options)


def test_missing_images_name_the_option_of_their_source(domains, tmp_path):
    labels = tmp_path / "labels.json"
    labels.write_bytes(next(domains[1].glob("*.json")).read_bytes())
    with pytest.raises(harness.InputError, match="--images-b DIR"):
        harness.alert_study(domains[0], labels, networks="signs-0.25", out=tmp_path / "out")

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from harness import InputError
from harness.alert.model import Alert, Classifier
from harness.core.boxes import iou
from harness.core.files import NETWORKS
from harness.inference.card_parser import card_from
from harness.inference.runtimes.litert import TfliteRuntime
from harness.metrics.scoring import Scoring
from harness.networks.catalog import builtin_networks, load_networks
from harness.robot import Group
from harness.runner.plan import failure_meaning
from harness.sources.catalog import open_all


@pytest.fixture(scope="module")
def frame(scenario):
    return list(open_all([scenario])[0].clips[0].frames())[-1]


def test_networks_switch_on_and_off(frame):
    group, (truth,) = Group("signs-0.25", "signs-0.5"), frame.info.truth
    found = group.see(frame.image).detections
    assert {(one.network, one.label) for one in found} == {(n, truth.label) for n in group.active}
    assert iou(np.array(found[0].box), np.array(truth[1:5])) > 0.5
    group.switch("signs-0.5", False)
    assert [one.network for one in group.see(frame.image).detections] == ["signs-0.25"]
    group.switch("signs-0.25", False)
    assert group.see(frame.image) == ([], [], {})
    group.switch("signs-0.5", True)
    assert group.active == ["signs-0.5"]


def test_the_warning_is_the_alerts(frame, tmp_path):
    (network,) = load_networks(["signs-0.25"])
    folder = shutil.copytree(NETWORKS / "signs-0.25", tmp_path / "own")
    width = 3 * network.open().read(frame.image).detections.features[-1].values.shape[-1]
    layers = Classifier(((np.zeros((width, 1), np.float32), np.log([3.0])),))  # always 0.75
    meaning = failure_meaning(network, Scoring())
    alert = Alert(network.fingerprint, meaning, "mean_max_std", layers, 2 / 3, frozenset(), {})
    for threshold, warning in ((2 / 3, True), (0.8, False)):
        replace(alert, threshold=threshold).write(folder / "alert.npz")
        view = Group(folder).see(frame.image)
        assert (view.warning, view.alerts) == (warning, {"signs-0.25": pytest.approx(0.75)})
    replace(alert, network="another").write(folder / "alert.npz")
    with pytest.raises(InputError, match="fitted for another network"):
        Group(folder)
    (folder / "alert.npz").unlink()
    assert Group(folder).see(frame.image).alerts == {}


def test_the_robot_reads_a_card_as_the_host_does():
    for network in load_networks(list(builtin_networks())):
        assert card_from(json.loads(json.dumps(asdict(network.card))), Path()) == network.card


def test_mistakes_are_named():
    with pytest.raises(InputError, match=r"Did you mean 'signs-0\.25'"):
        Group("sign-0.25")
    with pytest.raises(InputError, match="not a network's card"):
        card_from({"name": "half"}, Path("card.json"))
    with pytest.raises(InputError, match="a frame is uint8"):
        Group().see(np.zeros((240, 320)))
    with pytest.raises(InputError, match="unknown network 'cats'"):
        Group().switch("cats", True)


def test_the_documented_recipe_for_c_gives_the_same_box(frame):
    (network,) = load_networks(["signs-0.25"])
    decoding = network.card.decoding
    outputs = TfliteRuntime(network.model).invoke((frame.image.astype(int) - 128).astype(np.int8))
    offsets, logits = (outputs[decoding.outputs[name]].real() for name in ("boxes", "scores"))
    anchors = [
        ((column + 0.5) * stride, (row + 0.5) * stride, side)
        for stride, sides in decoding.options["levels"]
        for row in range(-(-240 // stride))
        for column in range(-(-320 // stride))
        for side in sides
    ]
    best, label = np.unravel_index(logits.argmax(), logits.shape)
    *centre, side = anchors[best]
    scaled = offsets[best] * decoding.options["variances"]
    centre, half = centre + scaled[:2] * side, side * np.exp(scaled[2:]) / 2
    found = Group("signs-0.25").see(frame.image).detections[0]
    assert len(anchors) == 680
    assert found.label == network.classes[label]
    assert found.confidence == pytest.approx(1 / (1 + np.exp(-logits.max())))
    assert found.box == pytest.approx((*(centre - half), *(centre + half)), abs=0.01)

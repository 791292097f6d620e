"""A run says when a network looks wrongly set up, and only then."""

from itertools import product

import numpy as np
import pytest

import harness
from tests.networks.tiny_models import colour_model, constant_onnx, plain, postprocess_model
from tests.sources.datasets.writers import voc

COLOURS = ["red", "green", "blue"]


def run(tmp_path, frames, networks):
    voc(tmp_path / "set", frames)
    return harness.run(
        tmp_path / "set", networks=networks, latency=False, workers=1, out=tmp_path / "out"
    )


def notes_on(result, name):
    return " ".join(note for note in result.manifest.notes if note.startswith(f"{name}:"))


def test_shifted_labels_and_swapped_channels(tmp_path, load):
    model = colour_model(tmp_path / "m.tflite")
    frames = [
        (plain(np.eye(3)[n % 3] * (255 - n)), [(COLOURS[n % 3], 8, 16, 24, 48)]) for n in range(30)
    ]
    networks = [
        load(model, name="good", classes=COLOURS),
        load(model, name="shifted", classes=["???", "red", "green"]),
        load(model, name="rotated", classes=["green", "blue", "red"]),
        load(model, name="bgr", classes=COLOURS, preprocessing={"channels": "bgr"}),
    ]
    result = run(tmp_path, frames, networks)
    assert notes_on(result, "good") == ""
    assert "labels look shifted by 1" in notes_on(result, "rotated")
    assert "green is called red" in notes_on(result, "shifted")
    assert "channels" not in notes_on(result, "shifted")
    assert '`preprocessing.channels` to "rgb"' in notes_on(result, "bgr")
    assert "labels" not in notes_on(result, "bgr")


def test_a_ten_box_cap_is_named_and_a_card_lifts_it(tmp_path, load):
    cells = list(product(range(4), repeat=2))
    anchors = [[(y + 0.5) / 4, (x + 0.5) / 4, 0.25, 0.25] for y, x in cells]
    model = postprocess_model(tmp_path / "m.tflite", anchors, np.full((16, 1, 3), 0.3))
    boxes = [("can", 16 * x, 16 * y, 16 * x + 16, 16 * y + 16) for y, x in cells]
    networks = [
        load(model, name="capped", classes=["can"]),
        load(model, name="lifted", classes=["can"], decoding={"options": {"max_detections": 20}}),
    ]
    result = run(tmp_path, [(plain(255), boxes)], networks)
    assert result.overall["hits"].tolist() == [10, 16]
    assert "cap of 10 boxes a frame is cutting recall" in notes_on(result, "capped")
    assert notes_on(result, "lifted") == ""


def test_a_network_that_finds_next_to_nothing_is_never_a_plain_zero(tmp_path, load):
    model = colour_model(tmp_path / "m.tflite", dtype="float32")
    card = {"classes": COLOURS}
    networks = [
        load(model, name="good", **card),
        load(model, name="dark", preprocessing={"mean": 255, "std": 255}, **card),
        load(model, name="strict", confidence=0.95, **card),
    ]
    result = run(tmp_path, [(plain((255, 0, 0)), [("red", 8, 16, 24, 48)])], networks)
    assert notes_on(result, "good") == ""
    assert (
        "next to nothing on clean frames. It was run with pixels scaled with mean 255"
        in notes_on(result, "dark")
    )
    assert "about 100% of the objects at 0.25. Try a lower --confidence" in notes_on(
        result, "strict"
    )


def test_fomo_is_right_when_its_point_lies_in_the_object(tmp_path, load):
    heat = np.zeros((8, 8, 2))
    heat[1, 1, 1] = heat[1, 6, 1] = heat[6, 1, 1] = 0.9  # points at 12, 12; 52, 12; and 12, 52
    heat[..., 0] = 1 - heat[..., 1]
    network = load(
        constant_onnx(tmp_path / "m.onnx", {"map": heat}, (1, 64, 64, 3)), classes=["can"]
    )
    objects = [("can", 10, 0, 48, 40), ("can", 53, 8, 60, 16)]
    run(tmp_path, [(plain(0), objects)], [network])
    (row,) = harness.load(tmp_path / "out").overall.itertuples()
    assert (row.hits, row.false_detections, row.sensitivity) == (1, 2, 0.5)
    assert row.ap == pytest.approx(row.ap50)
    assert notes_on(harness.load(tmp_path / "out"), "mine") == ""

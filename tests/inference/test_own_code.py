"""A user's Python detector and condition function."""

import importlib
import os
from types import SimpleNamespace

import numpy as np
import pytest

import harness
from harness.conditions.variants import parse_conditions
from harness.core.errors import InputError
from harness.inference.model import CheckedDetector
from tests.networks.tiny_models import plain
from tests.sources.datasets.writers import frames_of, voc


@pytest.fixture
def run(tmp_path):
    voc(tmp_path / "set", [(plain(204), [("lamp", 8, 8, 24, 24)])])

    class Brightness:
        classes = ("lamp",)

        def detect(self, image):
            return harness.Detections([[8, 8, 24, 24]], [image.mean() / 255], [0])

    def call(*conditions):
        return harness.run(
            tmp_path / "set",
            networks=Brightness(),
            conditions=conditions,
            latency=False,
            workers=1,
            out=tmp_path / "out",
            overwrite=True,
        )

    return call


def confidences(result):
    return result.detections["confidence"].astype(float).round(2).tolist()


def test_a_python_detector_under_a_function(run):
    def dim(image, severity):
        image //= severity
        return image

    result = run("clean", {"dim:2": dim, "dim:4": dim})
    assert result.frames[["condition", "severity", "hits"]].to_numpy().tolist() == [
        ["clean", 0, 1],
        ["dim", 2, 0],
        ["dim", 4, 0],
    ]
    assert confidences(result) == [0.8, 0.4, 0.2]


def test_a_changed_function_is_never_served_from_the_cache(tmp_path, scenario):
    level = [1]

    def scaled(image, severity):
        return image * level[0]

    def hits():
        result = harness.run(
            scenario,
            networks="signs-0.25",
            conditions={"scaled:1": scaled},
            latency=False,
            workers=1,
            out=tmp_path,
            overwrite=True,
        )
        return result.overall["hits"].item()

    assert hits() > 0
    level[0] = 0
    assert hits() == 0


def test_an_edited_module_reaches_the_workers(run, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    module = tmp_path / "my_dimming.py"
    for divisor in (2, 4):
        module.write_text(f"def dim(image, severity):\n    return image // {divisor}\n")
        os.utime(module, (divisor, divisor))
        importlib.reload(importlib.import_module("my_dimming"))
        assert confidences(run("my_dimming:dim:1")) == [0.8 / divisor]


def test_a_function_by_its_file_on_the_command_line(run, tmp_path, eyechart):
    (tmp_path / "mine.py").write_text("def flip(image, severity):\n    return 255 - image\n")
    eyechart(
        "run",
        "set",
        "-n",
        "signs-0.25",
        "--map",
        "lamp=stop",
        "--conditions",
        "clean,mine.py:flip:1..2",
        "--no-latency",
        "--workers",
        1,
        "--out",
        "cli",
    )
    assert harness.load(tmp_path / "cli").frames["condition"].tolist() == ["clean", "flip", "flip"]


def test_text_from_a_scenario_or_a_recording_loads_no_code():
    with pytest.raises(InputError, match="unknown condition 'json'"):
        parse_conditions(["json:loads"])


def test_a_function_draws_the_same_numbers_each_time(run, tmp_path):
    def speckle(image, severity, rng):
        legacy = np.random.randint(9, size=image.shape)  # noqa: NPY002
        return np.uint8(image + rng.integers(9, size=image.shape) + legacy)

    (frame,), variant = frames_of(tmp_path / "set"), parse_conditions([speckle])[0]
    assert np.array_equal(variant.apply(frame, 0), variant.apply(frame, 0))
    assert not np.array_equal(variant.apply(frame, 0), variant.apply(frame, 1))


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        (lambda image, severity: image / 2, "returned float64"),
        (lambda image, severity: image[::2], "so that the boxes fit"),
        (lambda image: image, "raised TypeError"),
        ({"fog": abs}, "two conditions are called 'fog'"),
    ],
)
def test_a_faulty_function_is_named(run, tmp_path, condition, cause):
    with pytest.raises(InputError, match=cause):
        parse_conditions([condition])[0].apply(frames_of(tmp_path / "set")[0], 0)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (([[0, 0, 1, 1]], [0.5], [0]), "not harness.Detections"),
        (harness.Detections([[5, 5, 1, 1]], [0.5], [0]), "x1, y1, x2, y2"),
        (harness.Detections([[0, 0, 1, 1]], [50], [0]), "outside 0 to 1"),
        (harness.Detections([[0, 0, 1, 1]], [0.5], [1]), "not a place in `classes`"),
        (harness.Detections([[0, 0, 1, 1]], [], []), "different numbers"),
    ],
)
def test_a_faulty_detector_is_named(answer, cause):
    detector = SimpleNamespace(classes=["a"], detect=lambda image: answer)
    with pytest.raises(ValueError, match=cause):
        CheckedDetector(detector).detect(plain(0))

import json

import cv2
import numpy as np
import pytest

import harness
from harness.reports.limits import limits_page

NETWORK = "signs-0.25"


class FailsInTheDark:
    """Blind but for a fixed box, until the picture is dim."""

    classes = ("teapot", "stop")

    def detect(self, image):
        if image.mean() < 50:
            raise RuntimeError("too dark")
        return harness.Detections(np.array([[0, 0, 9, 9]]), np.array([0.9]), np.array([1]))


@pytest.fixture(scope="module")
def stops(tmp_path_factory):
    path = tmp_path_factory.mktemp("stops") / "stops.yaml"
    path.write_text(
        "episodes: 3\nframes: 4\nobjects: [{kind: stop, at: [2100, 420]}]\n"
        "camera: {start: [1100, 550, 0], drive: [straight: 600]}"
    )
    return path


@pytest.fixture(scope="module")
def found(stops, tmp_path_factory):
    return harness.limits(
        stops,
        networks=NETWORK,
        conditions="occluder,fog,motion_blur,color_cast",
        only="breaking,silent",
        trials=100,
        harshest=5,
        seed=3,
        latency=False,
        out=tmp_path_factory.mktemp("limits"),
    )


def test_a_breaking_point_is_the_sweeps(found, stops, tmp_path):
    sweep = harness.run(
        stops,
        networks=NETWORK,
        conditions=["clean", *(f"motion_blur:{tenth / 10}" for tenth in range(10, 51))],
        seed=3,
        latency=False,
        out=tmp_path,
    ).by("severity")
    first = sweep.loc[sweep["sensitivity"] < 0.9 * sweep["sensitivity"][0], "severity"].min()
    point = found.breaking.set_index("condition").loc["motion_blur"]
    assert point["severity"] == pytest.approx(first, abs=0.25)
    assert point["low"] <= point["severity"] <= point["high"]
    assert found.breaking["frames"].sum() <= 4 * 41 * 12 / 5
    assert "px smear (motion_blur)" in limits_page(found).conclusions[0]


def test_each_saved_failure_reproduces_even_in_a_suite_with_settings_of_its_own(found, tmp_path):
    assert found.silent_failures
    silent = 0
    for number, tier in enumerate(found.path.glob("silent/**/")):
        suite = {"scenarios": [*map(str, tier.glob("*.yaml"))], "seed": 9, "episodes": 2}
        (tmp_path / "nightly.yaml").write_text(json.dumps(suite | {"conditions": "clean"}))
        frames = harness.run(
            tmp_path / "nightly.yaml",
            networks=NETWORK,
            latency=False,
            out=tmp_path / str(number),
        ).frames
        assert (frames["failure"] & ~frames["warning"]).all()
        silent += len(frames)
    assert silent == len(found.silent_failures)
    assert found.silent["harshness"].is_monotonic_increasing
    assert harness.inspect(found.path / "silent.yaml")["frames"] == len(found.mildest(NETWORK))


def test_the_record_reads_back_and_names_nothing_outside_its_folder(found, tmp_path):
    assert harness.load_limits(found.path) == found
    record = json.loads((found.path / "limits.json").read_text())
    record["silent_failures"][0]["scenario"] = "silent/../../notes.yaml"
    for content, words in ((record, "damaged"), (record | {"format_version": 3}, "Upgrade")):
        (tmp_path / "limits.json").write_text(json.dumps(content))
        with pytest.raises(harness.InputError, match=words):
            harness.load_limits(tmp_path)


def test_photos_never_lead_a_strangers_network_to_the_track(stops, tmp_path):
    harness.export(stops, out=tmp_path / "photos", format="voc")
    photos, how = tmp_path / "photos", {"networks": FailsInTheDark(), "latency": False}
    blind = harness.limits(photos, conditions="jpeg", out=tmp_path / "a", **how)
    assert (blind.reaches, blind.trials) == ([], {})
    assert "sensitivity is 0" in blind.notes[-2]
    assert "--height person=1700" in blind.notes[-1]
    broken = harness.limits(
        photos, conditions="low_light", out=tmp_path / "a", overwrite=True, **how
    )
    assert broken.broken == {"FailsInTheDark": "RuntimeError: too dark"}


class KnowsStopsAndPeople:
    """Its `pedestrian` is a person, so it never finds the track's sign of that name."""

    classes = ("stop", "pedestrian")

    def detect(self, image):
        red, green, _ = image.astype(int).transpose(2, 0, 1)
        _, _, stats, _ = cv2.connectedComponentsWithStats((red > 1.8 * green + 20).view(np.uint8))
        boxes = np.cumsum(stats[1:, :4].reshape(-1, 2, 2), axis=1).reshape(-1, 4)
        return harness.Detections(boxes, np.full(len(boxes), 0.9), np.zeros(len(boxes), int))


def test_an_object_that_only_shares_a_name_is_never_scored(stops, tmp_path):
    both = tmp_path / "both.yaml"
    both.write_text(stops.read_text().replace("}]", "}, {kind: pedestrian, at: [2100, 680]}]"))
    how = {
        "networks": KnowsStopsAndPeople(),
        "conditions": "jpeg",
        "only": "silent",
        "latency": False,
    }
    found = harness.limits(both, out=tmp_path / "a", **how)
    assert "track's 'pedestrian' (a road sign)" in found.notes[0]
    assert "needs an alert" in found.notes[-1]
    assert harness.load(found.path).evaluations["KnowsStopsAndPeople"].classes == ["stop"]
    with pytest.raises(harness.InputError, match="only share a name"):
        harness.limits(both, classes="person", map="pedestrian=person", out=tmp_path / "b", **how)
    assert not (tmp_path / "b").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"only": "silnt"}, "Did you mean 'silent'"),
        ({"trials": 3}, "--trials 3"),
        ({"harshest": 6}, "--harshest 6"),
        ({"conditions": "clean"}, "besides clean"),
        ({}, "--overwrite"),
    ],
)
def test_bad_input_changes_nothing(found, stops, options, words):
    with pytest.raises(harness.InputError, match=words):
        harness.limits(stops, networks=NETWORK, out=found.path, **options)
    assert harness.load_limits(found.path) == found


def test_an_interrupted_search_goes_on_and_a_finished_one_is_kept(stops, tmp_path):
    def interrupt(stage, done, total):
        if stage.startswith("Breaking"):
            raise KeyboardInterrupt

    options = {"networks": NETWORK, "conditions": "fog", "only": "breaking", "out": tmp_path}
    options |= {"latency": False}
    with pytest.raises(KeyboardInterrupt):
        harness.limits(stops, progress=interrupt, **options)
    assert len(harness.limits(stops, **options).breaking) == 1
    with pytest.raises(harness.InputError, match="--overwrite"):
        harness.limits(stops, **options)

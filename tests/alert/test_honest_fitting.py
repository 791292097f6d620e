"""On made-up photos and detectors, whose failures are known."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import harness
from harness.alert.model import Alert
from harness.reports.curves import declaration_curve

BOX = [4, 4, 20, 20]


def write_photos(folder, count, draw, seed=0):
    """`draw` paints on a mottled photo, and says whether it holds an object."""
    rng = np.random.default_rng(seed)
    folder.mkdir()
    (folder / "classes.txt").write_text("thing\n")
    for number in range(count):
        image = cv2.resize(rng.integers(0, 200, (16, 16, 1), np.uint8).repeat(3, 2), (64, 64))
        holds_object = draw(image, number, rng)
        cv2.imwrite(str(folder / f"{number}.png"), image)
        (folder / f"{number}.txt").write_text("0 0.1875 0.1875 0.25 0.25\n" * int(holds_object))
    return folder


class Finder:
    """Finds the white square, unless the photo is dark."""

    classes, fingerprint = ("thing",), "first weights"

    def detect(self, image):
        found = int(image[4:20, 4:20].min() > 200)
        return harness.Detections(np.tile(BOX, (found, 1)), [0.9] * found, [0] * found)


def square_in_light_or_dark(image, number, rng):
    image[4:20, 4:20] = 255
    image //= 1 + 4 * (number % 2)
    return True


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    home = tmp_path_factory.mktemp("fitted")
    photos = write_photos(home / "photos", 240, square_in_light_or_dark)
    return photos, harness.fit_alert(photos, networks=Finder(), out=home, latency=False)


def run(photos, table, detector=None):
    options = {"networks": detector or Finder(), "alerts": table["file"].item(), "latency": False}
    return harness.run(photos, out=photos.with_name("result"), **options)


def test_fitted_with_no_empty_frame_it_is_silent_on_bare_road(fitted, tmp_path):
    _, table = fitted
    assert "empty views" in table.attrs["notes"][0]
    assert (table["frames"].item(), table["auroc"].item()) == (240, 1)
    road = write_photos(tmp_path / "road", 20, lambda *_: False, seed=1)
    assert not run(road, table).frames["warning"].any()


def test_frames_that_it_was_fitted_on_are_left_out_of_its_figures(fitted, tmp_path):
    photos, table = fitted
    other = write_photos(tmp_path / "other", 20, square_in_light_or_dark, seed=1)
    for suffix in ("png", "txt"):
        shutil.copy(photos / f"1.{suffix}", other / f"copy.{suffix}")
    result = run(other, table)
    assert result.frames.loc[result.frames["alert"].isna(), "file"].tolist() == ["copy"]
    assert result.overall[["frames", "auroc", "true_warning_rate"]].values.tolist() == [[21, 1, 1]]
    assert result.overall["points_with_alert"].item() == pytest.approx((10 - 0.5) / 21)
    assert len(declaration_curve(result.evaluations["Finder"])) == 10
    assert any("fitted on 1 of these" in note for note in result.manifest.notes)


def test_a_python_detector_is_known_by_its_fingerprint(fitted, tmp_path):
    (photos, table), detector = fitted, Finder()
    detector.fingerprint = "second weights"
    with pytest.raises(harness.InputError, match="fitted for another network"):
        run(photos, table, detector)
    detector.fingerprint = None
    with pytest.raises(harness.InputError, match="needs a `fingerprint`"):
        harness.fit_alert(photos, networks=detector, out=tmp_path)


def test_the_stored_alert_holds_the_printed_figures(fitted):
    _, table = fitted
    alert = Alert.read(Path(table["file"].item()))
    assert alert.features == "reliability+picture"
    assert alert.held_out["points_with_alert"] == table["points_with_alert"].item() == 0.5


def test_an_alert_that_cannot_foresee_the_failures_is_not_written(tmp_path):
    photos = write_photos(tmp_path / "photos", 200, lambda image, number, rng: rng.random() < 0.3)
    with pytest.raises(harness.InputError, match=r"no alert was written.*What would help: more"):
        harness.fit_alert(photos, networks=Finder(), out=tmp_path / "alerts")
    assert not (tmp_path / "alerts").exists()


def test_learning_the_scenes_by_heart_earns_nothing(tmp_path):
    """Neighbouring photos share a brightness and an outcome, which are unrelated."""
    scenes = np.random.default_rng(0).random((40, 2))

    def draw(image, number, rng):
        brightness, luck = scenes[number // 8]
        image[:] = image * (0.2 + brightness)
        return luck < 0.4

    photos = write_photos(tmp_path / "photos", 320, draw)
    with pytest.raises(harness.InputError, match="no alert was written"):
        harness.fit_alert(photos, networks=Finder(), features="picture", out=tmp_path / "alerts")


def test_four_photos_under_many_conditions_are_too_little(tmp_path):
    photos = write_photos(tmp_path / "photos", 4, square_in_light_or_dark)
    with pytest.raises(harness.InputError, match=r"too little to fit on\. Only \d of the 4 groups"):
        harness.fit_alert(photos, networks=Finder(), conditions="all", out=tmp_path / "alerts")

import json

import cv2
import numpy as np
import pytest

import harness
from harness.limit_search.scene_options import parse_heights
from harness.limit_search.space import Space
from harness.limit_search.stages import own_stages
from harness.reports.limits import limits_page
from harness.sources.scenarios.scripts import script_from

LEAST_PIXELS, HEIGHT_MM = 14, 60
# A field of view whose focal length is 100 pixels.
CAMERA = {"fov": 53.13, "resolution": "130x100"}
QUICK = {"conditions": "motion_blur", "latency": False, "workers": 1, **CAMERA}


class SeesMagenta:
    """Down to a known size, so that its reach is known."""

    classes = ("teapot", "Magenta block")

    def detect(self, image):
        red, green, blue = image.astype(int).transpose(2, 0, 1)
        x, y, width, height = cv2.boundingRect(
            (np.minimum(red, blue) > 1.5 * green + 12).view(np.uint8)
        )
        count = int(height >= LEAST_PIXELS)
        box = np.array([[x, y, x + width, y + height]], np.float32)
        return harness.Detections(box[:count], np.full(count, 0.9), np.ones(count, int))


def write_photos(folder, labelled):
    folder.mkdir(exist_ok=True)
    for number in range(3):
        image = np.random.default_rng(number).integers(100, 120, (100, 100, 3), np.uint8)
        cv2.ellipse(image, (50, 50), (20 + number, 30), 0, 0, 360, (255, 0, 255), cv2.FILLED)
        cv2.imwrite(str(folder / f"{number}.png"), image)
        if labelled:
            (folder / f"{number}.txt").write_text("0 0.5 0.5 0.46 0.62")
            (folder / "classes.txt").write_text("block")
    return folder


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"), labelled=True)


@pytest.fixture(scope="module")
def found(photos, tmp_path_factory):
    return harness.limits(
        photos,
        networks=SeesMagenta(),
        map="block=Magenta block",
        height=f"Magenta block={HEIGHT_MM}",
        out=tmp_path_factory.mktemp("limits"),
        **QUICK | {"conditions": "motion_blur,fog:0.3m"},
    )


def test_the_distance_is_where_the_object_gets_too_small(found):
    clear, foggy = found.reaches
    assert clear.distance_m == pytest.approx(100 * HEIGHT_MM / LEAST_PIXELS / 1000, rel=0.12)
    assert foggy.distance_m < 0.7 * clear.distance_m
    (cover,) = found.covers
    assert cover.low <= cover.hidden <= cover.high
    assert 0.3 < cover.hidden < 0.8
    assert limits_page(found).lead[0] == (
        f"SeesMagenta sees a Magenta block to {clear.distance_m:.2g} m, to {foggy.distance_m:.2g} m"
        f" in 0.3 m of fog, and until {cover.hidden:.0%} is hidden."
    )
    assert harness.load_limits(found.path) == found


def test_breaking_points_are_in_the_scenes_own_metres_and_pixels(found):
    # Severity 5 is 0.9 m on a track half this size, and 18 pixels in a picture of 320×240.
    assert found.breaking.set_index("condition")["limit"].to_dict() == {
        "fog": "1.8 m visibility",
        "motion_blur": "7.4 px smear",
    }


def test_its_result_set_gives_the_greatest_speed(found):
    played = harness.replay(found.path, latency_ms={"SeesMagenta": 0}, confirm=1, braking=0.5)
    clear, foggy = played.top_speeds()["speed_m_s"]
    assert played.sound
    assert clear == pytest.approx(found.reaches[0].distance_m ** 0.5, rel=0.2)
    assert not foggy >= clear


def test_a_view_saved_elsewhere_finds_the_cut_outs(found):
    (stage,) = own_stages([found.path / found.scenes[0]])
    view = Space("x", [stage], ["fog"]).view(0, np.full(4, 0.6))
    folder = found.path / "silent" / "more"
    folder.mkdir(parents=True)
    saved = script_from(json.loads(json.dumps(view.scenario(folder))), folder / "view.yaml")
    assert saved.episodes()[0].scene == stage.episodes(view.scenario())[0].scene


def test_unlabelled_photos_need_a_reference_and_then_say_so(tmp_path):
    photos = write_photos(tmp_path / "photos", labelled=False)
    how = {"networks": SeesMagenta(), "out": tmp_path / "out", "only": "silent", **QUICK}
    with pytest.raises(harness.InputError, match="--reference self"):
        harness.limits(photos, height={"magenta_block": 20}, **how)
    found = harness.limits(photos, height={"magenta_block": 20}, reference="self", **how)
    assert len([*found.path.glob("scenes/*/*.png")]) == 3
    for notes in (found.notes, harness.load(found.path).manifest.notes):
        assert any(note.startswith("Model-labelled") for note in notes)
    how |= dict.fromkeys(CAMERA) | {"overwrite": True, "only": "breaking"}
    on_photos = harness.limits(photos, reference="self", **how)
    assert on_photos.notes[0].startswith("Model-labelled")
    assert on_photos.breaking["objects"].tolist() == [3]


def test_heights_as_people_type_them():
    assert parse_heights(["person = 1.7m, traffic cone=70cm", "car=1400..1700"]) == {
        "person": (1700, 1700),
        "traffic cone": (700, 700),
        "car": (1400, 1700),
    }


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"height": "block=1.7"}, "as in 1.7m"),
        ({"height": "1700"}, "as in person=1700"),
        ({"height": None, "camera": "pi-v2"}, "--camera is for scenes"),
        ({"camera": "pi-v22"}, "Did you mean 'pi-v2'"),
        ({"camera": "pi-v2", "fov": 40}, "Keep one"),
        ({"height": "blok=100"}, "unknown class 'blok'"),
        ({"height": "teapot=100"}, "unknown class 'teapot'"),
        ({"camera_height": 5000, "camera_pitch": 40}, "never in full view"),
    ],
)
def test_bad_input_writes_nothing(photos, tmp_path, options, words):
    how = {"networks": SeesMagenta(), "map": "block=Magenta block", "height": "block=100"}
    with pytest.raises(harness.InputError, match=words):
        harness.limits(photos, out=tmp_path, **how | options)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.name != "lock"]

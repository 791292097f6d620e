import json

import cv2
import numpy as np
import pytest

import harness
from harness.sources.catalog import open_all

CUBE = "".join(f"v {x} {y} {z}\n" for x in (-1, 1) for y in (0, 2) for z in (-1, 1))
CUBE += "f 1 2 4 3\nf 5 7 8 6\nf 1 3 7 5\nf 2 6 8 4\nf 3 4 8 7\n"


@pytest.fixture
def lab(tmp_path):
    floor = np.zeros((8, 8, 3), np.uint8)
    floor[4:, :, 2] = 255  # EyeSim turns it by 180°, so this is the far side of y = 1000
    cv2.imwrite(tmp_path / "floor.png", floor)
    files = {
        "lab.wld": "floor 3000 2000\nfloor_texture floor.png\n1200 1100 1200 2000\n",
        "box.obj": CUBE,
        "box.esObj": "obj box.obj\nname Parcel\nscale 0.05\n",
        "lab.sim": "world lab.wld\nobject box.esObj\nParcel 1000 1000 0\nCan 1500 1400 0\n"
        "LabBot 377 1000 0\nShelf 1 2 3\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    def scenario(text):
        (tmp_path / "lab.yaml").write_text(text)
        return tmp_path / "lab.yaml"

    return scenario


def clip(path):
    return open_all([path])[0].clips[0]


def test_a_sim_file_gives_the_world_the_objects_and_the_camera(lab):
    (frame,) = clip(lab("world: lab.sim\nkinds: {Parcel: ball}\n")).frames()
    parcel, can = frame.info.truth
    half_width, foot = 207.85 * 50 / 500.3, 120 + 207.85 * 105 / 500.3
    assert (parcel.label, parcel.ignore) == ("ball", False)
    assert (parcel.x1, parcel.x2, parcel.y2) == pytest.approx(
        (160 - half_width, 160 + half_width, foot), abs=0.1
    )
    assert (can.label, can.visible_share) == ("can", 0)
    assert frame.image[220, 40, 0] > 100 > frame.image[220, 280, 0]


def test_a_scenario_can_add_objects_with_their_own_meshes(lab):
    text = "world: lab.wld\nobjects: [{kind: can, model: box.esObj, at: [1000, 500]}]\n"
    (frame,) = clip(lab(text + "camera: {start: [367, 500, 0], fov: 90}")).frames()
    assert frame.info.truth[0].x2 - frame.info.truth[0].x1 == pytest.approx(24, abs=0.1)


def test_editing_a_mesh_changes_the_cache_key(lab, tmp_path):
    path = lab("world: lab.sim")
    before = clip(path).content_key()
    assert clip(path).content_key() == before
    (tmp_path / "box.obj").write_text(CUBE.replace("v 1 2 1", "v 1 2.1 1"))
    assert clip(path).content_key() != before


def test_a_run_and_inspect_tell_what_was_skipped(lab, eyechart, tmp_path):
    path = lab("world: lab.sim")
    result = harness.run(
        path, networks="signs-0.25", latency=False, workers=1, out=tmp_path / "out"
    )
    facts = json.loads(eyechart("inspect", "lab.sim", "--json").stdout)
    assert (facts["walls"], facts["objects"], facts["robots"]) == (1, 2, 1)
    for notes in (result.manifest.notes, facts["notes"]):
        assert any("lab.sim:6: `Shelf` is not declared" in note for note in notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fps: 5\nworld: gone.maz", r"lab\.yaml:2: .*gone\.maz: No such file"),
        ("world: carollo", r"lab\.yaml:1: .*Did you mean 'carolo'"),
        ("world: lab.wld\ncamera: {fov: 50}", r"lab\.yaml:2: camera\.start is missing"),
        ("world: lab.sim\nkinds:\n  parcels: can", r"lab\.yaml:3: .*Did you mean 'Parcel'"),
        ("world: lab.sim\nkinds: {Parcel: any_sign}", "give one kind"),
    ],
)
def test_mistakes_name_their_line(lab, text, message):
    with pytest.raises(harness.InputError, match=message):
        open_all([lab(text)])

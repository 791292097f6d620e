"""Scenarios with the user's own objects, camera and backdrops."""

import json
import pickle
import shutil
from contextlib import closing

import cv2
import numpy as np
import pytest
import trimesh

import harness
from harness.api.eyesim import export_eyesim
from harness.core.errors import InputError
from harness.sources.catalog import open_sources
from harness.sources.scenarios.mesh_files import read_mesh
from harness.sources.scenarios.scripts import script_from
from harness.sources.scenarios.simulated import episodes_of, render
from sim_bridge.errors import SimulatorError
from sim_bridge.link.simulator import RemoteSimulator
from sim_bridge.scene import Lens
from tests.servers import sim_server

OWN = """\
world: outdoor
frames: 2
assets:
  Traffic Cone: {mesh: cone.obj, height: 700}
  pedestrian: {photos: people, height: 1700}
objects:
  - {kind: traffic_cone, at: [6000, -1000]}
  - {kind: Pedestrian, at: [90000, 0, 90], speed: 2000, drive: [straight: 4000]}
camera: {resolution: 200x160, fov: 20, height: 1000, pitch: -2, distortion: [-0.1]}
"""
CONE = "mtllib Cone.mtl\nv -1 0 -1\nv 1 0 -1\nv 0 0 1\nv 0 4 0\nvt 0 0\nusemtl paint\n" + "".join(
    f"f {a}/1 {b}/1 {c}/1\n" for a, b, c in ("123", "142", "243", "341")
)
ROS = """\
image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [510, 0, 309.5, 0, 500, 249.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.2, 5e-02, 0.001, 0, 0]}
"""
ECHO = """\
header: {frame_id: camera}
height: 480
width: 640
distortion_model: "plumb_bob"
D: [-0.2, 0.05, 0.001, 0.0, 0.0]
K: [510.0, 0.0, 309.5, 0.0, 500.0, 249.5, 0.0, 0.0, 1.0]
---
"""


def save_png(path, color, size=(30, 10)):
    path.parent.mkdir(exist_ok=True)
    cv2.imwrite(str(path), np.pad(np.full((*size, 4), color, np.uint8), ((5, 9), (7, 2), (0, 0))))


@pytest.fixture
def own(tmp_path):
    (tmp_path / "cone.obj").write_text(CONE)
    (tmp_path / "cone.mtl").write_text("newmtl paint\nmap_Kd C:\\scans\\orange.png\n")
    cv2.imwrite(str(tmp_path / "orange.png"), np.full((4, 4, 3), (0, 110, 250), np.uint8))
    save_png(tmp_path / "people" / "a.png", (250, 0, 0, 255))
    (tmp_path / "own.yaml").write_text(OWN)
    return tmp_path / "own.yaml"


def frames_of(path):
    return [frame for clip in open_sources(path)[0].clips for frame in clip.frames()]


def camera_of(folder, **keys):
    return script_from({"world": "outdoor", "camera": keys}, folder / "s.yaml").world.camera


def same_frames(ones, others):
    return all(
        repr(one.info.truth) == repr(other.info.truth)
        and np.array_equal(one.image, other.image)
        and np.array_equal(one.depth, other.depth)
        and one.world_scale == other.world_scale
        for one, other in zip(ones, others, strict=True)
    )


def test_assets_are_the_classes_and_have_truth(own):
    assert open_sources(own)[0].classes == ("Traffic Cone", "pedestrian")
    first, last = frames_of(own)
    cone, person = first.info.truth
    assert (cone.label, cone.object_id, person.label, person.object_id) == (
        "Traffic Cone",
        1,
        "pedestrian",
        2,
    )
    assert (cone.distance_m, person.distance_m) == pytest.approx((6.12, 90), abs=0.01)
    # Its picture's transparent margin does not count, and it is no sign whatever its name.
    assert (person.y2 - person.y1, person.ignore) == (
        pytest.approx(453.7 * 1.7 / 90, abs=0.6),
        False,
    )
    assert person.x1 - last.info.truth[1].x1 == pytest.approx(453.7 * 4 / 90, abs=0.6)
    red, green, blue = first.image[round(cone.y2) - 8, round((cone.x1 + cone.x2) / 2)]
    assert red - 30 > green > 2 * int(blue)  # orange, though full sun overexposes it
    assert first.image.shape == (160, 200, 3)
    assert first.world_scale == pytest.approx((6 * 90) ** 0.5, abs=1)


@pytest.mark.parametrize("name", ["cone.obj", "orange.png", "people/a.png"])
def test_a_changed_asset_changes_the_cache_key(own, name):
    (source,), path = open_sources(own), own.parent / name
    assert path in source.files
    assert open_sources(own)[0].clips[0].content_key() == source.clips[0].content_key()
    if name == "cone.obj":
        path.write_text(CONE.replace("0 4 0", "0 5 0"))
    else:
        save_png(path, (9, 9, 9, 255))
    assert open_sources(own)[0].clips[0].content_key() != source.clips[0].content_key()


def test_a_clip_carries_its_assets_to_another_machine(own):
    expected, sent = frames_of(own), pickle.dumps(open_sources(own)[0].clips[0])
    shutil.rmtree(own.parent)
    assert same_frames(pickle.loads(sent).frames(), expected)


def test_a_recording_keeps_far_depth_and_the_worlds_scale(own):
    recording = harness.record(own, out=own.with_suffix(".eyerec"), workers=1)
    assert same_frames(frames_of(recording), frames_of(own))


def test_the_link_carries_it_all(own):
    (episode,) = episodes_of(open_sources(own)[0])
    with sim_server() as server, closing(RemoteSimulator(server.address)) as simulator:
        simulator.prepare([episode.scene])
        assert same_frames(render(simulator, episode, [0, 1]), frames_of(own))


def test_a_simulator_that_lacks_a_feature_is_refused(own):
    class Plain:
        prepare = load = observe = close = print

        def identity(self):
            return "Plain"

    with pytest.raises(SimulatorError, match="Plain cannot show `world: outdoor`"):
        harness.record(own, out=own.with_suffix(".eyerec"), simulator=Plain())


def test_eyesim_refuses_by_name_what_it_cannot_show(own):
    with pytest.raises(SimulatorError) as error:
        export_eyesim(own, out=own.parent / "out")
    for name in ("world: outdoor", "from pictures", "camera.pitch", "camera.distortion"):
        assert name in str(error.value)
    own.write_text("camera: {start: [0, 0, 0], model: pi-v2}")
    with pytest.raises(SimulatorError, match=r"camera\.model"):
        export_eyesim(own, out=own.parent / "out")
    assert not (own.parent / "out").exists()


def test_eyesim_gets_a_mesh_at_its_size(own):
    own.write_text(
        "assets: {a/b cone: {mesh: cone.obj, height: 120}}\n"
        "objects: [{kind: a/b cone, at: [900, 500]}]\n"
        "camera: {start: [100, 500, 0], resolution: 640x480, height: 150}\n"
    )
    folder = export_eyesim(own, out=own.parent / "out").parent
    assert harness.inspect(next(folder.glob("a_b_cone*.esObj")))["size_mm"] == [60, 60, 120]
    assert harness.inspect(next(folder.glob("*.robi")))["lens_mm"] == {"forward": 0, "up": 150}


def test_the_preview_shows_every_cutout(own):
    save_png(own.parent / "people" / "b.png", (0, 255, 0, 255))
    sheet = cv2.imread(str(harness.preview(own, own.parent / "sheet.png", frames=1)))
    for color in ((250, 0, 0), (0, 255, 0)):
        assert (sheet[160:] == color).all(axis=2).sum() > 5000


def test_a_backdrop_fills_the_picture_and_its_own_objects_are_ignored(own):
    photos = own.parent / "roads"
    photos.mkdir()
    cv2.imwrite(str(photos / "1.png"), np.full((80, 200, 3), (10, 90, 170), np.uint8))
    box = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [60, 10, 20, 30]}
    labels = {"images": [{"id": 1, "file_name": "1.png"}], "annotations": [box]}
    (photos / "labels.json").write_text(
        json.dumps(labels | {"categories": [{"id": 1, "name": "x"}]})
    )
    own.write_text(OWN.replace("world: outdoor", "backdrops: roads"))
    frame = frames_of(own)[0]
    assert (frame.image[:30] == (170, 90, 10)).all()
    assert frame.info.truth[-1][1:7] == (20, 20, 60, 80, True, "*")
    assert photos / "1.png" in open_sources(own)[0].files


@pytest.mark.parametrize("name", ["ros.yaml", "echo.yaml", "cv.yml", "cv.xml", "cv.json"])
def test_a_calibration_is_read_in_each_form(tmp_path, name):
    if name.startswith("cv"):
        storage = cv2.FileStorage(str(tmp_path / name), cv2.FILE_STORAGE_WRITE)
        storage.write("image_width", 640)
        storage.write("image_height", 480)
        storage.write("camera_matrix", np.array([(510, 0, 309.5), (0, 500, 249.5), (0, 0, 1)]))
        storage.write("distortion_coefficients", np.array([[-0.2, 0.05, 0.001, 0, 0]]))
        storage.release()
    else:
        (tmp_path / name).write_text(ROS if name == "ros.yaml" else ECHO)
    camera = camera_of(tmp_path, model=name, resolution="320x240")
    assert camera.focal_length == pytest.approx(250)
    assert camera.lens == Lens(
        (-0.2, 0.05, 0.001, 0, 0), False, (310 / 640, 250 / 480), 1.02, "calibrated"
    )
    with pytest.raises(InputError, match="another shape"):
        camera_of(tmp_path, model=name, resolution="640x360")


def test_a_preset_keeps_its_width_of_view_in_a_wider_picture(tmp_path):
    whole, cut = (camera_of(tmp_path, model="pi-v2", resolution=[640, n]) for n in (480, 360))
    assert (whole.vertical_fov, cut.focal_length) == (48.8, pytest.approx(whole.focal_length))
    assert 2 * np.degrees(np.arctan(320 / whole.focal_length)) == pytest.approx(62.2, abs=0.2)


@pytest.mark.parametrize(
    ("last", "size"), [("640 480", (640, 480)), ("160 120", (160, 120)), ("90 45", (320, 240))]
)
def test_a_robi_gives_its_resolution_and_tilt(tmp_path, last, size):
    (tmp_path / "a.robi").write_text(f"drive DIFFERENTIAL_DRIVE\ncamera 0 90 60 0 10 {last}\n")
    camera = camera_of(tmp_path, robot="a.robi")
    assert (camera.width, camera.height, camera.pitch, camera.up) == (*size, -10, 90)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("cone.obj", "gone.obj", 4, "No such file"),
        ("cone.obj", "cone.fbx", 4, ".glb"),
        (", height: 700", "", 4, "either its `size`"),
        ("photos: people", "photos: orange.png", 5, "no alpha channel"),
        ("photos: people", "photos: nobody", 5, "no such file"),
        ("kind: Pedestrian", "kind: pedestrain", 8, "Did you mean 'pedestrian'"),
        ("200x160", "200", 9, "such as 640x480"),
        ("200x160", "9000x160", 9, "off limits"),
        ("fov: 20", "fov: 20, model: pi-v2", 9, "sets the `fov` already"),
        ("fov: 20", "model: pi-v9", 9, "pi-v3-wide"),
        (
            "fov: 20, height: 1000, pitch: -2, distortion: [-0.1]",
            "model: own.yaml",
            9,
            "camera_matrix",
        ),
        ("pitch: -2", "pitch: -60", 7, "never in view"),
        ("world: outdoor", "world: lab\nbackdrops: people", 1, "only with `world: outdoor`"),
    ],
)
def test_a_mistake_is_named_with_its_line(own, old, new, line, words):
    own.write_text(OWN.replace(old, new))
    with pytest.raises(InputError) as error:
        open_sources(own)
    assert str(error.value).startswith(f"{own}:{line}: ")
    assert words in str(error.value)


@pytest.mark.parametrize("name", ["cone.mtl", "orange.png"])
def test_a_bad_texture_is_not_passed_over(own, name):
    (own.parent / "orange.png").write_text("damaged")
    with pytest.raises(InputError, match=r"orange\.png: not a readable image"):
        open_sources(own)
    (own.parent / name).unlink()
    with pytest.raises(InputError, match=f"(?i)needs .*{name}, which is missing"):
        open_sources(own)


@pytest.mark.parametrize(
    ("world", "at", "words"),
    [
        ("carolo", [9000, 500], "outside the room"),
        ("carolo", [100, 500], "never in view"),
        ("outdoor", [1500, 1300], "never in view"),
        ("outdoor", [30000, 500], "never large enough"),
        ("wall.wld", [2300, 500], "behind a wall"),
    ],
)
def test_an_unseen_object_is_refused_alone_and_noted_among_others(tmp_path, world, at, words):
    (tmp_path / "wall.wld").write_text("floor 3000 3000\n2000 0 2000 3000\n")
    objects = [{"kind": "can", "at": at}]
    content = {"world": world, "objects": objects, "camera": {"start": [1000, 500, 0]}}
    with pytest.raises(InputError, match=f"this can is {words}"):
        script_from(content, tmp_path / "s.yaml").source()
    objects.append({"kind": "ball", "at": [1700, 500]})
    (note,) = script_from(content, tmp_path / "s.yaml").episodes()[0].notes
    assert f"this can is {words}" in note


@pytest.mark.parametrize("suffix", [".ply", ".glb"])
def test_vertex_colours_are_kept(tmp_path, suffix):
    cube = trimesh.creation.box((1, 2, 4))
    cube.visual.vertex_colors = (10, 200, 30, 255)
    cube.export(tmp_path / f"a{suffix}")
    (mesh,) = read_mesh(tmp_path / f"a{suffix}", "z", 90, False).meshes
    assert np.ptp(mesh.vertices, axis=0) == pytest.approx((500, 250, 1000))
    assert (mesh.tints[:, 1] > 3 * mesh.tints[:, 2].astype(int)).all()


@pytest.mark.parametrize(
    ("name", "up", "height", "is_textured"),
    [
        ("banana/textured_simple_reoriented.obj", "z", 0.19, True),
        ("CesiumMilkTruck.glb", None, 0.53, True),
        ("Duck.glb", None, 0.93, True),
        ("teapot.stl", None, 0.47, False),
    ],
)
def test_real_meshes_stand_upright(real, name, up, height, is_textured):
    meshes = read_mesh(real / "meshes" / name, up, 0, False).meshes
    heights = np.concatenate([mesh.vertices[:, 2] for mesh in meshes]) / 1000
    assert (heights.min(), heights.max()) == pytest.approx((0, height), abs=0.02)
    assert any(mesh.texture is not None for mesh in meshes) == is_textured


def test_a_stock_detector_finds_the_streets_objects(real, tmp_path):
    (model,) = (real / "models" / "yolo26n_320").glob("*.tflite")
    labels = real / "models" / "yolov8n_coco_int8" / "labels.txt"
    options = {"sample": 12, "conditions": "clean", "workers": 1, "latency": False}
    result = harness.run("street", networks=model, labels=labels, out=tmp_path / "out", **options)
    assert result.summary.sensitivity.min() > 0.5

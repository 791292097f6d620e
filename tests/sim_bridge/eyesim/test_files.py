import json
import re
from collections import defaultdict
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.api.eyesim import is_eyesim_file
from harness.robot import Group
from harness.sources.catalog import open_all
from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.export import write_scene
from sim_bridge.eyesim.files.models import read_object, read_robot
from sim_bridge.eyesim.files.sims import read_scene
from sim_bridge.eyesim.shared_scene import share_scenes
from sim_bridge.scene import KINDS, Camera, Pose, Prop, Scene, World
from sim_bridge.shapes.props import prop_meshes

MAZE = " _____\n|o  | |\n|S__|X|\n500\n"
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 2 3\nf 1 2 3\n"


@pytest.fixture
def write(tmp_path):
    def file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return file


def test_walls_take_their_size_colour_and_frame(write):
    text = (
        "\ufeff; a comment\r\nwidth 900\r\nheight 800\r\nposition 1 2 3\r\n"
        "0 0 100 0 18 100 255 0 9\r\npush 100 200 90\r\npush 10 0 0\r\n0 0 50 0\r\n"
        "pop\r\npop\r\npop\r\n1 2 3 4 # five 5"
    )
    notes = []
    layout = read_scene(write("a.wld", text), notes).layout
    assert layout.floor == (900, 800)
    assert layout.walls[0] == (0, 0, 100, 0, 18, 100, 255, 0, 9)
    assert layout.walls[1][:6] == pytest.approx((100, 190, 100, 140, 10, 200))
    assert layout.walls[2][:5] == (1, 2, 3, 4, 10)
    assert len(notes) == 1
    assert "a.wld:12: read as the wall `1 2 3 4`" in notes[0]


@pytest.mark.parametrize("text", [MAZE, "500\n" + MAZE[:-4], MAZE.replace("\n", "\r\n") + "\r\n"])
def test_a_maze_is_measured_from_its_bottom_row(write, text):
    maze = read_scene(write("a.maz", text), [])
    assert maze.layout.floor == (1500, 1000)
    assert maze.start == (250, 250, 90)
    assert [(one.model.name, *one.pose[:2]) for one in maze.placed] == [
        ("Golf", 250, 750),
        ("Crate", 1250, 250),
    ]
    walls = [wall[:4] for wall in maze.layout.walls]
    assert len(walls) == 12
    assert {(1000, 500, 1000, 1000), (0, 0, 500, 0), (1000, 0, 1500, 0)} <= set(walls)


def test_a_scene_finds_files_whose_paths_are_from_another_machine(write):
    write("My Worlds/a.maz", MAZE)
    write("things/Sign/SIGN.obj", TRIANGLE)
    write("things/Sign/sign.esObj", "obj Sign.obj\nname 10StopSign\n0\nscale 0.1\n")
    text = (
        'world "my worlds\\A.maz"\nobject C:\\Users\\me\\things/Sign/sign.esObj\n'
        "10StopSign 1 2 30\nlabbot 5 6 7 go.py\nS4 S 45 maze.x\nmarker 1 2\nTree 1 2 3\n"
    )
    notes = []
    scene = read_scene(write("a.sim", text), notes)
    assert scene.start == (250, 250, 45)
    props = scene.props({"10StopSign": "stop"})
    assert [prop.kind for prop in props] == ["ball", "crate", "stop", "crate"]
    assert props[2].pose == (1, 2, 210)
    assert [re.search(r"a\.sim:(\d+)", note)[1] for note in notes] == ["2", "7"]


def test_a_mesh_points_its_z_along_phi_and_its_x_to_the_left(write):
    write(
        "a.obj", "mtllib a b.mtl\nvt 0 1\nusemtl m\n" + TRIANGLE.replace("1 2 3", "-3/1 2/1 3//1")
    )
    write("a b.mtl", "newmtl m\nKd 1 0 0\nmap_Kd -s 1 1 1 t.png\n")
    write("t.png", cv2.imencode(".png", np.full((2, 2, 3), (9, 8, 7), np.uint8))[1].tobytes())
    (mesh,) = read_object(write("a.esObj", "obj a.obj\nscale 0.01"), []).meshes
    assert mesh.vertices.tolist() == [[0, 0, 0], [0, 10, 0], [30, 0, 20]]
    assert mesh.texture[0, 0].tolist() == [7, 8, 9]


def test_a_robot_gives_its_lens_and_turns_its_mesh(write):
    write("a.obj", TRIANGLE)
    text = "Robi file:\ndrive DIFFERENTIAL_DRIVE\nmodel a.obj 0 5 0 0 90 0\ncamera 0 70 50 0 0 9 9"
    robot = read_robot(write("a.robi", text), [])
    assert (robot.camera.forward, robot.camera.up) == (72.7, 70)
    # A quarter turn to the right takes the mesh's +x, which is its left, to the front.
    assert robot.meshes[0].vertices[1] == pytest.approx((1000, 0, 5))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.sim", "# old\nmaze a.maz", r"a\.sim:2: this is EyeSim 6"),
        ("a.sim", "world gone.wld", r"a\.sim:1: the world gone\.wld is missing"),
        ("a.sim", "Can 1 two 3", r"a\.sim:1: expected `Can x y phi`"),
        ("a.sim", "S4 U 90", r"a\.sim:1: the world has no start cell `U`"),
        ("a.sim", "", "no world, robot or object"),
        ("a.sim", "Can 1 2 3\n" * 1001, "limit of 1,000 objects"),
        ("a.wld", "floor 0 5", r"a\.wld:1: the floor's size"),
        ("a.wld", "0 0 1e30 0", r"a\.wld:1: a number is beyond"),
        ("a.wld", "floor 9 9".encode("utf-16"), "Save the file as UTF-8"),
        ("a.wld", "#" * 2**21, "limit of 1 MB"),
        ("a.maz", "360", "no walls"),
        ("a.esObj", "\nobj gone.obj", r"a\.esObj:2: the mesh gone\.obj is missing"),
        ("a.obj", "v 0 0 0\nf 1 2 0", r"a\.obj:2: this face names a vertex"),
        ("a.robi", "name Old\ndrive OMNI_DRIVE", r"a\.robi:1: .* EyeSim 6"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_bad_files_are_refused_with_their_place(write, name, text, message):
    with pytest.raises(harness.InputError, match=message):
        harness.inspect(write(name, text))


WORDS = "world floor width push pop floor_texture object robot S4 Can S a.wld a.maz | _ o"
LINES = st.lists(st.sampled_from([*WORDS.split(), "0", "-5", "2.5", "nan", '""', "..", " "]))


@given(st.lists(LINES.map(" ".join)).map("\n".join), st.sampled_from([".sim", ".wld", ".maz"]))
def test_any_text_loads_or_is_refused(tmp_path_factory, text, suffix):
    path = tmp_path_factory.mktemp("any") / f"a{suffix}"
    path.write_text(text)
    with suppress(SimulatorError):
        assert min(read_scene(path, []).layout.floor) > 0


def test_an_exported_scene_reads_back_with_the_same_geometry(tmp_path):
    props = tuple(Prop(kind, Pose(0, 0, 0), pole_height=10) for kind in KINDS)
    shared = share_scenes([Scene(World(), props, Camera(forward=50, up=140))])
    contents = read_scene(write_scene(shared, tmp_path), notes := [])
    assert not notes
    assert contents.layout == shared.layout
    assert contents.robots[0].model.camera == shared.camera

    def boxed(prop):
        corners = np.vstack([m.at(prop.pose).vertices for m in prop_meshes(prop) if m.boxed])
        return [*corners.min(axis=0), *corners.max(axis=0)]

    for written, read in zip(shared.props, contents.props({}), strict=True):
        assert (read.kind, read.pose.heading % 360) == (written.kind, written.pose.heading)
        if written.kind != "lookalike":
            assert boxed(read) == pytest.approx(boxed(written), abs=0.01)


def test_every_real_file_loads_or_gives_its_line_and_cause(real):
    files, refused = [path for path in (real / "eyesim").rglob("*") if is_eyesim_file(path)], {}
    for path in files:
        try:
            harness.inspect(path)
        except harness.InputError as error:
            refused[path] = str(error)
    assert len(files) > 50
    assert not [path for path in refused if path.suffix in (".wld", ".maz")]
    for path, message in refused.items():
        assert re.match(rf"{re.escape(str(path))}:\d+: .*(is missing|EyeSim 6)", message)


def test_a_real_signs_box_is_its_plate(real):
    stop = read_object(next((real / "eyesim").glob("Locke*/**/stopsign.esObj")), [])
    plate = np.vstack([mesh.vertices for mesh in stop.shape(stop.kind).meshes if mesh.boxed])
    assert stop.kind == "stop"
    assert (np.ptp(plate[:, 1]), *np.sort(plate[:, 2])[[0, -1]]) == pytest.approx(
        (150, 274, 423), abs=1
    )


@pytest.fixture(scope="module")
def carolo(real):
    return next((real / "eyesim").glob("Locke*/**/Carolo_beta.sim"))


def test_a_real_floor_lies_under_its_walls(carolo):
    """Its picture is blue exactly where the walls shut the track off."""
    layout = read_scene(carolo, []).layout
    side = len(layout.texture)
    walls = np.zeros((side, side), np.uint8)
    for wall in layout.walls:
        ends = np.reshape(wall[:4], (2, 2)) / layout.floor * side
        cv2.line(walls, *ends.round().astype(int).tolist(), 1, 2)
    cv2.floodFill(walls, None, (side // 2, side // 2), 2)
    blue = layout.texture[::-1, :, 2] > layout.texture[::-1, :, 0] + 40.0
    assert blue[walls == 0].mean() > 0.8
    assert blue[walls == 2].mean() < 0.005


def test_real_signs_are_found_on_a_drive_past_them(carolo, write):
    lane = [[600, 340], [180, 800], [180, 2250], [750, 2750], [1500, 2750]]
    camera = {"start": [2400, 340, 180], "drive": [{"waypoints": lane}]}
    scenario = write("lap.yaml", json.dumps({"world": str(carolo), "fps": 2, "camera": camera}))
    group, found = Group("signs-1.0"), defaultdict(list)
    for frame in (frame for clip in open_all([scenario])[0].clips for frame in clip.frames()):
        labels = [one.label for one in group.see(frame.image).detections]
        for box in frame.info.truth:
            if not box.ignore:
                found[box.label].append(box.label in labels)
    assert {"parking", "zone_30", "zone_30_end"} <= set(found)
    assert np.concatenate([*found.values()]).mean() >= 0.9

import shutil
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.api.eyesim import check_eyesim
from harness.sources.scenarios.simulated import builtin_simulator
from sim_bridge.errors import SimulatorError
from sim_bridge.eyesim.check import check_scenes
from sim_bridge.eyesim.connection import Connection
from sim_bridge.eyesim.controller import Convention, difference
from sim_bridge.eyesim.export import write_scene
from sim_bridge.eyesim.shared_scene import share_scenes
from sim_bridge.eyesim.simulator import EyeSim
from sim_bridge.scene import Camera, Pose, Prop, Scene, World
from tests.servers import stand_in

ROBOT = Pose(1000, 1000, 10)
SIGN = Prop("stop", Pose(1500, 1150, 200), pole_height=20)
HIDING = Scene(World(), (SIGN, Prop("eyebot_blue", Pose(1350, 1020, 80))))
CANS = Scene(World(), (Prop("can", Pose(1400, 1000, 0)), Prop("can", Pose(1400, 1200, 0))))


@pytest.fixture(scope="module")
def scene_file(tmp_path_factory):
    return write_scene(share_scenes([HIDING, CANS]), tmp_path_factory.mktemp("scene"))


def look(simulator, scene, robot=ROBOT):
    simulator.load(scene)
    return simulator.observe(robot, [prop.pose for prop in scene.props])


def red_columns(image):
    return np.nonzero((image[..., 0] > 100) & (image[..., 1] < 50))[1]


def test_truth_is_the_builtin_simulators_and_sits_on_fresh_pixels(scene_file):
    with (
        stand_in(scene_file, "--robot-offset", 37) as server,
        closing(EyeSim(int(server.address))) as eyesim,
    ):
        for _ in range(2):  # the second time, the scene is as the first run left it
            eyesim.prepare([HIDING, CANS])
            for scene, robot in ((HIDING, ROBOT), (CANS, ROBOT), (CANS, Pose(900, 1100, 355))):
                observed, wanted = (
                    look(eyesim, scene, robot),
                    look(builtin_simulator(), scene, robot),
                )
                assert observed.robot == robot
                assert len(observed.sightings) == len(wanted.sightings) == 2
                for own, other in zip(observed.sightings, wanted.sightings, strict=True):
                    assert (own.kind, own.object_id) == (other.kind, other.object_id)
                    assert own.box == pytest.approx(other.box, abs=1)
                    assert own.visible_share == pytest.approx(other.visible_share, abs=0.02)
                if scene is HIDING:
                    assert 0.1 < observed.sightings[0].visible_share < 0.9
                else:
                    edges = [edge for one in observed.sightings for edge in one.box[::2]]
                    red = red_columns(observed.image)
                    assert (red.min(), red.max()) == pytest.approx((min(edges), max(edges)), abs=3)

        for other in ([HIDING], [replace(HIDING, props=(replace(SIGN, size=90), SIGN)), CANS]):
            with pytest.raises(SimulatorError, match="another scene loaded"):
                eyesim.prepare(other)


def test_truth_follows_where_physics_left_an_object(scene_file):
    with (
        stand_in(scene_file, "--push", 40) as server,
        closing(EyeSim(int(server.address))) as eyesim,
    ):
        eyesim.prepare([HIDING, CANS])
        observed = look(eyesim, CANS)
    pushed = [replace(can, pose=can.pose._replace(x=1440)) for can in CANS.props]
    wanted = look(builtin_simulator(), replace(CANS, props=pushed))
    assert observed.sightings[0].box == pytest.approx(wanted.sightings[0].box)


def test_an_unknown_command_times_out(scene_file):
    with stand_in(scene_file) as server, closing(Connection(int(server.address), 1)) as connection:
        with pytest.raises(SimulatorError, match="no answer to command `P` in 1 s"):
            connection.ask("P", "B", 1)
        assert connection.counts() == (1, 7)


def test_the_2018_dialect_is_refused_by_name(scene_file):
    with (
        stand_in(scene_file, "--dialect", 2018) as server,
        pytest.raises(SimulatorError, match="2018 dialect"),
    ):
        Connection(int(server.address))


def test_a_second_export_shows_its_own_signs_and_track_the_right_way_round(tmp_path):
    """EyeSim has loaded an export with another mesh for this kind, and has not been restarted."""
    sign, robot = Prop("parking", Pose(1330, 560, 180), pole_height=20), Pose(1100, 550, 0)
    first, second = (Scene(World(), (replace(sign, size=size),)) for size in (40, 80))
    earlier = write_scene(share_scenes([first]), tmp_path / "first")
    shutil.copytree(earlier.parent, tmp_path / "second")
    later = write_scene(share_scenes([second]), tmp_path / "second")
    assert len([*later.parent.glob("parking*.esObj")]) == 1
    with (
        stand_in(later, "--earlier", earlier) as server,
        closing(EyeSim(int(server.address))) as eyesim,
    ):
        eyesim.prepare([second])
        image = look(eyesim, second, robot).image
    on_table = replace(second, world=World(layout=share_scenes([second]).layout))
    wanted = look(builtin_simulator(), on_table, robot).image
    assert (difference(image, wanted) > 30).mean() < 0.001


def test_one_scene_has_one_world():
    with pytest.raises(SimulatorError, match="one at a time"):
        share_scenes([CANS, replace(CANS, world=World("plain"))])


@given(st.sampled_from([1, -1]), st.sampled_from([0, 90, -90, -180, 37]), st.integers(0, 359))
def test_calibration_recovers_any_convention(sign, offset, heading):
    true = Convention(sign, offset)
    found = Convention.through([0, 90], [true.heading(0) + 0.4, true.heading(90) - 1], "it")
    assert true.heading(found.phi(heading)) == heading


@pytest.fixture(scope="module")
def check_file(tmp_path_factory):
    return write_scene(share_scenes(check_scenes(Camera())), tmp_path_factory.mktemp("check"))


def test_the_check_passes_a_true_installation(check_file, eyechart, tmp_path):
    with stand_in(check_file, "--noise") as server:
        printed = eyechart("eyesim", "check", "--port", server.address).stdout
    assert "DIFFERS" not in printed
    assert "4 after a move" in printed
    assert "poses of 17 bytes" in printed
    assert cv2.imread(tmp_path / "eyesim-check" / "overlay.png").shape == (1440, 2560, 3)


@pytest.mark.parametrize(
    ("fault", "caught"),
    [
        (("--dialect", "2019-06"), set()),
        (("--no-mirror",), {"mesh mirroring"}),
        (("--floor", "upright"), {"floor texture"}),
        (("--fov", 55), {"field of view"}),
        (("--mesh-offset", 8), {"object angle"}),
        (("--robot-offset", 90, "--floor", "flipped"), {"robot angle", "floor texture"}),
    ],
)
def test_the_check_names_each_fault(check_file, tmp_path, fault, caught):
    with stand_in(check_file, "--stale", 1, *fault) as server:
        findings = check_eyesim(tmp_path, port=int(server.address))
    causes = {"field of view", "lens position", "camera angle", "object angle", "robot angle"}
    differing = {one.subject for one in findings if not one.ok}
    assert differing & (causes | {"mesh mirroring", "floor texture"}) == caught
    assert bool(differing) == bool(caught)

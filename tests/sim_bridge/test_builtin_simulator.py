import numpy as np
import pytest

from harness.sources.scenarios.simulated import builtin_simulator
from sim_bridge.errors import SimulatorError
from sim_bridge.opening import open_simulator
from sim_bridge.scene import CLASSES, Pose, Prop, Scene, World

ROBOT = Pose(1000, 1000, 0)
LENS_X, FOCAL = 1082.7, 207.846


def observe(*props, robot=ROBOT):
    simulator = builtin_simulator()
    simulator.load(Scene(World("plain"), props))
    return simulator.observe(robot, [prop.pose for prop in props])


def test_a_signs_box_is_its_plate_through_an_eyebots_lens():
    seen = observe(Prop("parking", Pose(LENS_X + 500, 1100, 180), size=100, pole_height=80))
    (sign,), scale = seen.sightings, FOCAL / 500
    assert sign.box == pytest.approx(
        (160 - 150 * scale, 120 - 120 * scale, 160 - 50 * scale, 120 - 20 * scale), abs=0.01
    )
    assert (sign.object_id, sign.visible_share, sign.distance) == (
        1,
        1,
        pytest.approx(np.linalg.norm([500, 100, 70])),
    )
    assert seen.image.shape == (240, 320, 3)
    assert seen.depth[90, 120] == 500
    assert seen.depth[239, 160] == pytest.approx(60 * FOCAL / 119.5, abs=1)


@pytest.mark.parametrize("kind", CLASSES)
def test_the_box_hugs_the_drawn_pixels(kind):
    seen = observe(Prop(kind, Pose(1500, 1030, 155)))
    x1, y1, x2, y2 = seen.sightings[0].box
    changed = seen.depth != observe().depth
    # Below a sign's plate is its pole.
    rows, columns = np.nonzero(changed[: int(y2) + 1])
    assert (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) == pytest.approx(
        (x1, y1, x2, y2), abs=1.8
    )


def test_hidden_and_cut_off_parts_lower_the_visible_share():
    sign = Prop("parking", Pose(1600, 1000, 180))
    half_hidden = observe(sign, Prop("crate", Pose(1400, 1100, 0), size=200)).sightings
    assert [one.box for one in half_hidden] == [observe(sign).sightings[0].box]
    assert half_hidden[0].visible_share == pytest.approx(0.5, abs=0.03)
    (cut,) = observe(Prop("parking", Pose(LENS_X + 400, 1000 + 400 * 160 / FOCAL, 180))).sightings
    assert (cut.box[0], cut.visible_share) == (0, pytest.approx(0.5, abs=0.03))


def test_view_angle_and_objects_out_of_view():
    seen = observe(Prop("stop", Pose(1600, 1000, 0)), Prop("can", Pose(500, 1000, 0)))
    assert [(one.kind, one.view_angle) for one in seen.sightings] == [("stop", 180)]


def test_without_gl_the_error_gives_the_install_line(eyechart, scenario):
    done = eyechart("run", scenario, "-n", "signs-0.25", status=2, env={"MUJOCO_GL": "disable"})
    assert "apt-get install -y libegl1" in done.stderr


def test_an_open_simulator_is_handed_back_as_it_is():
    assert open_simulator(builtin_simulator()) is builtin_simulator()
    with pytest.raises(SimulatorError, match="lacks a method"):
        open_simulator(object())

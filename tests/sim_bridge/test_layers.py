"""The user's own objects through the user's own camera, against OpenCV's model of a lens."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.sources.scenarios.simulated import builtin_simulator
from sim_bridge.rays import rays_through
from sim_bridge.scene import OUTDOOR, Camera, Lens, Picture, Pose, Prop, Scene, Shape, World
from sim_bridge.shapes.mesh import box, lathe

ORIGIN = Pose(0, 0, 0)
RED = (255, 0, 0)
CUBE = Shape((box((0, 0, 500), (1000, 1000, 1000), RED),))
_LATITUDE = np.linspace(-np.pi / 2, np.pi / 2, 120)
# Fine enough to be simplified.
BALL = Shape((lathe(500 * np.cos(_LATITUDE), 500 + 500 * np.sin(_LATITUDE), np.uint8([[RED]])),))
BOARD = Picture(np.full((40, 20, 4), (*RED, 255), np.uint8))
LENSES = {
    "pinhole": Lens(),
    "barrel": Lens((-0.28, 0.09, 0.004, -0.003, -0.01), centre=(0.47, 0.54), aspect=1.03),
    "rational": Lens((0.4, 0.05, 0, 0, 0, 0.7, 0.1, 0.01)),
    "fisheye": Lens((-0.04, 0.01, 0, 0), fisheye=True),
}
LEVEL = Camera(320, 240, 60, 0, 500)


def board(x, y=0, height=1000, kind="board"):
    return Prop(kind, Pose(x, y, 0), height, is_asset=True, cutout=BOARD)


def solid(x, y=0, size=1000, heading=0, shape=CUBE):
    return Prop("solid", Pose(x, y, heading), size, shape=shape, is_asset=True)


def observe(*props, camera=LEVEL, robot=ORIGIN, world=None):
    """By default against plain grey."""
    grey = Picture(np.full((camera.height, camera.width, 3), 115, np.uint8))
    simulator = builtin_simulator()
    simulator.load(Scene(world or World(OUTDOOR, backdrop=grey), props, camera))
    return simulator.observe(robot, [prop.pose for prop in props])


def by_opencv(rays, camera):
    lens, fy = camera.lens, camera.focal_length
    cx, cy = np.multiply(lens.centre, (camera.width, camera.height))
    matrix = np.array([(fy * lens.aspect, 0, cx), (0, fy, cy), (0, 0, 1)])
    project = cv2.fisheye.projectPoints if lens.fisheye else cv2.projectPoints
    distortion = np.array(lens.distortion or [0.0] * 4, float)
    return project(rays[:, None], np.zeros(3), np.zeros(3), matrix, distortion)[0][:, 0]


def projected_box(prop, camera):
    if prop.cutout:
        corners = np.array([(0, y, z) for y in (-250, 250) for z in (0, 1000)], float)
    else:
        corners = prop.shape.meshes[0].at(Pose(0, 0, prop.pose.heading)).vertices
    # A lens bends straight edges, so their middles count too.
    points = corners if len(corners) > 99 else np.linspace(corners[:, None], corners[None], 21)
    ahead, left, up = (points.reshape(-1, 3) * prop.size / 1000 + (*prop.pose[:2], -camera.up)).T
    cos, sin = math.cos(math.radians(camera.pitch)), math.sin(math.radians(camera.pitch))
    rays = np.column_stack([-left, ahead * sin - up * cos, ahead * cos + up * sin])
    pixels = by_opencv(rays, camera)
    return (*pixels.min(axis=0), *pixels.max(axis=0))


@pytest.mark.parametrize("lens", LENSES)
@pytest.mark.parametrize(("size", "pitch"), [((160, 120), 0), ((640, 480), -15), ((1242, 375), 6)])
def test_the_box_is_within_a_pixel_of_the_outline_and_of_the_geometry(size, pitch, lens):
    camera = Camera(*size, 25 + 30 * (size[0] < 1000), 0, 800, pitch, LENSES[lens])
    for prop in (board(9000, 3000), solid(9000, -3100, heading=25), solid(8000, 900, shape=BALL)):
        seen = observe(prop, camera=camera)
        (sighting,) = seen.sightings
        is_red = seen.image[..., 0].astype(int) - seen.image[..., 1] > 25
        left, top, width, height = cv2.boundingRect(np.uint8(is_red))
        assert sighting.box == pytest.approx((left, top, left + width, top + height), abs=1)
        assert sighting.box == pytest.approx(projected_box(prop, camera), abs=1)
        assert sighting.visible_share > 0.99


@settings(max_examples=25)
@given(st.sampled_from(list(LENSES.values())), st.floats(0, 320), st.floats(0, 240))
def test_opencv_projects_a_pixels_ray_back_onto_it(lens, column, row):
    camera = Camera(vertical_fov=50, lens=lens)
    x, y = rays_through(camera, np.array([column]), np.array([row]))
    assert by_opencv(np.column_stack([x, y, [1]]), camera)[0] == pytest.approx(
        (column, row), abs=0.02
    )


@pytest.mark.parametrize("near", [board(3000, 250), solid(3500, 500)])
@pytest.mark.parametrize("far", [board(6000), solid(6500)])
def test_objects_hide_each_other_whatever_their_order(near, far):
    alone = observe(far).sightings[0]
    hidden, hiding = observe(far, near).sightings
    assert (hidden.object_id, hiding.object_id, hidden.box) == (1, 2, alone.box)
    assert (hidden.visible_share, hiding.visible_share) == (pytest.approx(0.5, abs=0.03), 1)
    seen = observe(near, far)
    assert seen.sightings[1].visible_share == hidden.visible_share
    assert (seen.depth[120, 157], seen.depth[120, 163]) == pytest.approx((3000, 6000), abs=2)


def test_an_object_shows_through_a_hole_in_a_cutout():
    pixels = np.full((40, 40, 4), 255, np.uint8)
    pixels[8:32, 8:32, 3] = 0
    frame = replace(board(2000), cutout=Picture(pixels))
    assert observe(frame, board(9000)).sightings[1].visible_share == 1


@pytest.mark.parametrize("lens", ["pinhole", "barrel"])
def test_what_is_outside_the_picture_is_not_visible(lens):
    camera = replace(LEVEL, lens=LENSES[lens])
    edge = -rays_through(camera, np.zeros(1), np.full(1, 120.0))[0][0]
    cut, *others = observe(
        board(5000, 5000 * edge), board(-900), solid(0, 4000), camera=camera
    ).sightings
    assert (cut.box[0], cut.visible_share) == pytest.approx((0, 0.5), abs=0.05)
    assert not others


def test_distance_and_depth_reach_200_metres():
    camera = Camera(320, 240, 20, 0, 1500)
    seen = observe(board(150_000, height=3000), camera=camera, world=World(OUTDOOR))
    assert seen.sightings[0].distance == pytest.approx(150_000)
    assert seen.depth[120, 160] == pytest.approx(150_000, rel=1e-4)
    assert seen.depth[239, 0] == pytest.approx(1500 * camera.focal_length / 119.5, abs=1)
    assert np.unique(seen.depth)[-2:].tolist() == [200_000, 1e6]  # the skyline and the sky


@pytest.mark.parametrize("prop", [board(3000), solid(3500)])
def test_an_object_darkens_the_ground_at_its_foot_alone(prop):
    bare, seen = observe().image[..., 2], observe(prop)
    foot = round(seen.sightings[0].box[3]) + 1
    assert seen.image[foot, 160, 2] < 0.9 * bare[foot, 160]
    assert (seen.image[-1, :, 2] == bare[-1]).all()


def test_objects_take_the_light_of_their_backdrop():
    def red(grey):
        photo = Picture(np.full((240, 320, 3), grey, np.uint8))
        seen = observe(board(3000, 900), solid(3500, -900), world=World(OUTDOOR, backdrop=photo))
        return seen.image[120, [98, 220], 0]

    assert (red(20) < 0.6 * red(140)).all()


def test_indoors_the_barrier_hides_an_object_and_the_floor_does_not():
    camera, robot = replace(LEVEL, up=110), Pose(3400, 1700, 0)
    inside, beyond = board(4000, 1900, 220), board(4500, 1700, 220)
    seen = observe(inside, beyond, camera=camera, robot=robot, world=World("plain", 1))
    shares = [one.visible_share for one in seen.sightings]
    assert shares == [1, pytest.approx(0.5, abs=0.05)]
    assert seen.depth.dtype == np.uint16


def test_both_renderers_agree_on_the_built_in_kinds():
    kinds = ["stop", "can", "eyebot_blue", "crate"]
    props = [Prop(kind, Pose(1700 - 90 * n, 900 + 70 * n, 160)) for n, kind in enumerate(kinds)]
    small, large = (
        observe(*props, camera=camera, robot=Pose(1000, 1000, 0), world=World()).sightings
        for camera in (Camera(), Camera(640, 480))
    )
    assert len(small) == 3
    for one, other in zip(small, large, strict=True):
        assert np.divide(other.box, 2) == pytest.approx(one.box, abs=0.5)
        assert other.visible_share == pytest.approx(one.visible_share, abs=0.04)
        assert other.distance == pytest.approx(one.distance, abs=5)
        assert other.view_angle == pytest.approx(one.view_angle, abs=1)


@pytest.mark.parametrize("pitch", [-90, 90])
def test_a_camera_may_see_only_ground_or_only_sky(pitch):
    seen = observe(
        solid(0, size=100), board(0), camera=replace(LEVEL, pitch=pitch), world=World(OUTDOOR)
    )
    assert [one.kind for one in seen.sightings] == ["solid"] * (pitch < 0)
    assert seen.depth[0, 160] == (500 if pitch < 0 else 1e6)

from dataclasses import replace

import numpy as np
import pytest

from harness.conditions.variants import parse_conditions
from harness.core.frames import Frame, FrameInfo, Truth

INFO = FrameInfo("s", "e", 0, "key", ())
GREY = Frame(INFO, np.full((120, 160, 3), 128, np.uint8))


def degraded(text, frame, seed=0):
    (variant,) = parse_conditions([text])
    return variant.apply(frame, seed)


def brightness(text, frame, rows=slice(None)):
    """A median, which the lamps in view do not move."""
    return np.median([degraded(text, frame, seed)[rows] for seed in range(6)])


def test_it_goes_by_the_seed_and_not_by_what_was_drawn_before():
    first = degraded("night:3", GREY)
    assert (degraded("night:3", GREY, seed=1) != first).any()
    degraded("night:5", GREY)[:] = 0
    np.testing.assert_array_equal(degraded("night:3", GREY), first)


def test_it_needs_no_labels():
    labelled = replace(GREY, info=INFO._replace(truth=(Truth("car", 20, 40, 90, 100),)))
    np.testing.assert_array_equal(degraded("night:3", labelled), degraded("night:3", GREY))


@pytest.mark.parametrize("size", [(1, 1), (1, 2), (2, 1), (3, 3), (1, 999), (999, 1), (241, 323)])
def test_any_size_works_and_the_frame_is_left_as_it_was(size):
    image = np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)
    indoors, outdoors = np.full(size, 900, np.uint16), np.full(size, 9e4, np.float32)
    before = [one.copy() for one in (image, indoors, outdoors)]
    for depth, scale in ((None, 1), (indoors, 1), (outdoors, 40)):
        for text in ("night:0.01stops", "night:3", "night:12stops"):
            dark = degraded(text, Frame(INFO, image, depth, scale))
            assert (dark.shape, dark.dtype) == (image.shape, np.uint8)
            assert not np.shares_memory(dark, image)
    for now, was in zip((image, indoors, outdoors), before, strict=True):
        np.testing.assert_array_equal(now, was)


def test_the_road_darkens_with_severity():
    levels = [brightness(f"night:{severity}", GREY, slice(90, None)) for severity in range(1, 6)]
    assert np.all(np.diff([128, *levels]) < 0)


def test_it_has_bright_lamps_and_low_light_has_none():
    black = replace(GREY, image=np.zeros_like(GREY.image))
    assert degraded("low_light:3", black).max() < 128
    mild, deep = ((degraded(f"night:{n}", black) > 240).sum() for n in (1, 5))
    assert 0 < mild < deep


def test_outdoors_the_depth_tells_the_sky_from_a_white_wall():
    white = np.full_like(GREY.image, 230)
    wall, sky = (
        brightness(
            "night:1", Frame(INFO, white, np.full((120, 160), mm, np.float32), 40), slice(30)
        )
        for mm in (30_000, 1_000_000)
    )
    assert sky < wall / 2


def test_in_a_photo_the_sky_is_bright_and_high_up():
    white = replace(GREY, image=np.full_like(GREY.image, 230))
    assert brightness("night:1", white, slice(30)) < brightness("night:1", GREY, slice(30))
    assert brightness("night:1", white, slice(90, None)) > brightness(
        "night:1", GREY, slice(90, None)
    )

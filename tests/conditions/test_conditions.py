from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.conditions.catalog import CONDITIONS
from harness.conditions.units import Setting
from harness.conditions.variants import Variant, parse_conditions
from harness.core.errors import InputError
from harness.core.frames import Frame, FrameInfo, Truth
from harness.sources.catalog import open_sources


@pytest.fixture(scope="module")
def frame(scenario):
    return next(open_sources(scenario)[0].clips[0].frames([3]))


def flat(value=128, size=(240, 320), boxes=(), depth=None):
    truth = tuple(Truth("thing", *box) for box in boxes)
    return Frame(FrameInfo("s", "e", 0, "key", truth), np.full((*size, 3), value, np.uint8), depth)


def apply(name, severity, frame, seed=0):
    return Variant(CONDITIONS[name], severity).apply(frame, seed)


@pytest.mark.parametrize("has_depth", [True, False])
@pytest.mark.parametrize("name", CONDITIONS)
def test_harm_grows_with_severity_and_repeats_exactly(frame, name, has_depth):
    frame = frame if has_depth else replace(frame, depth=None)
    clean = frame.image.copy()
    harm = [
        np.abs(apply(name, severity, frame) - clean.astype(int)).mean()
        for severity in (1, 2, 2.5, 3, 4, 5)
    ]
    assert np.all(np.diff([0, *harm]) > 0)
    np.testing.assert_array_equal(apply(name, 3, frame), apply(name, 3, frame))
    np.testing.assert_array_equal(frame.image, clean)


@given(st.sampled_from(list(CONDITIONS)), st.floats(1, 5), st.integers(1, 90), st.integers(1, 700))
def test_any_size_of_picture_works(name, severity, height, width):
    image = apply(
        name, severity, flat(size=(height, width), boxes=[(-5, 2, 30, 900), (4, 4, 4, 4)])
    )
    assert (image.shape, image.dtype) == ((height, width, 3), np.uint8)


@given(
    st.floats(1, 5),
    st.integers(0, 200),
    st.integers(0, 150),
    st.integers(16, 90),
    st.integers(0, 999),
)
def test_an_occluder_hides_the_stated_share_of_every_box(severity, x, y, side, seed):
    boxes = [(x, y, x + side, y + side), (60, 40, 260, 220)]
    hidden = (apply("occluder", severity, flat(255, boxes=boxes), seed) != 255).any(axis=2)
    for x1, y1, x2, y2 in boxes:
        assert hidden[y1:y2, x1:x2].mean() == pytest.approx(
            CONDITIONS["occluder"].quantity(severity), abs=0.01
        )


def test_an_empty_road_gets_an_occluder_too():
    assert (apply("occluder", 3, flat(255)) != 255).any()


def test_fog_leaves_a_twentieth_of_the_contrast_at_the_visibility():
    depth = np.repeat([100, 1500], 120)[:, None].repeat(320, axis=1).astype(np.uint16)
    assert CONDITIONS["fog"].quantity(4) == 1.5
    contrast = (
        apply("fog", 4, flat(255, depth=depth)) - apply("fog", 4, flat(0, depth=depth))
    ) / 255
    assert (contrast[:120].mean(), contrast[120:].mean()) == pytest.approx((0.82, 0.05), abs=0.025)


def test_low_light_is_darker_and_noisier():
    mild, deep = (apply("low_light", severity, flat()) for severity in (1, 5))
    assert deep.mean() < mild.mean() < 128
    assert deep.std() > mild.std() > 1


@pytest.mark.parametrize(
    ("name", "moves"), [("rain", True), ("snow", True), ("noise", True), ("lens_dirt", False)]
)
def test_weather_moves_and_dirt_stays(name, moves):
    first = flat(60)
    second = replace(first, info=first.info._replace(frame=1))
    assert (apply(name, 3, first) != apply(name, 3, second)).any() == moves
    assert (apply(name, 3, first) != apply(name, 3, first, seed=1)).any()


def test_a_photo_gets_no_metres():
    assert CONDITIONS["fog"].describe(3) == "2.5 m visibility"
    assert CONDITIONS["fog"].describe(3, Setting(has_depth=False)).startswith("optical depth")


def test_lists_of_conditions():
    assert [str(one) for one in parse_conditions(["Low-Light:2.5, clean", "fog:2..3,fog:3"])] == [
        "clean",
        "low_light:2.5",
        "fog:2",
        "fog:3",
    ]
    assert [len(parse_conditions([text])) for text in ("all", "all:1..5", "weather")] == [46, 76, 9]
    for text, words in [
        ("fogg", "Did you mean 'fog'"),
        ("fog:0", "1 to 5"),
        ("fog:nan", "1 to 5"),
        ("fog:1,3", "Repeat the name"),
    ]:
        with pytest.raises(InputError, match=words):
            parse_conditions([text])

from dataclasses import replace

import numpy as np
import pytest

from harness.conditions.catalog import CONDITIONS
from harness.conditions.units import Setting
from harness.conditions.variants import built_in_variant, parse_conditions, variant_name
from harness.core.errors import InputError
from harness.core.frames import Frame, FrameInfo, Truth

RNG = np.random.default_rng(0)
TRACK = Frame(
    FrameInfo("s", "e", 0, "key", (Truth("thing", 100, 80, 200, 160),)),
    RNG.integers(256, size=(240, 320, 3), dtype=np.uint8),
    np.linspace(3000, 100, 240).astype(np.uint16)[:, None].repeat(320, axis=1),
)
OUTDOORS = replace(TRACK, depth=TRACK.depth * np.float32(40), world_scale=40)
AT_SEVERITY_3 = [
    "occluder:35%",
    "lens_dirt:22%",
    "low_light:4.4stops",
    "night:2.6stops",
    "overexposure:2.6EV",
    "glare:0.8x",
    "shadows:3stops",
    "color_cast:170mired",
    "fog:2.5m",
    "rain:50mm/h",
    "snow:850flakes",
    "motion_blur:8px",
    "defocus:2.3px",
    "noise:60electrons",
    "jpeg:14quality",
]


def degraded(text, frame):
    (variant,) = parse_conditions([text])
    return variant.apply(frame, 0).astype(int)


def test_every_condition_has_a_unit_that_gives_its_severitys_pixels():
    assert [text.partition(":")[0] for text in AT_SEVERITY_3] == list(CONDITIONS)
    for name, text in zip(CONDITIONS, AT_SEVERITY_3, strict=True):
        np.testing.assert_array_equal(degraded(text, TRACK), degraded(f"{name}:3", TRACK))


@pytest.mark.parametrize("name", CONDITIONS)
def test_the_ends_of_each_range_work(name):
    unit = CONDITIONS[name].unit
    for frame in (OUTDOORS, replace(TRACK, depth=None)):
        for amount in (unit.least, unit.most):
            assert degraded(f"{name}:{amount} {unit.spellings[-1]}", frame).shape == (240, 320, 3)


@pytest.mark.parametrize("name", ["fog", "rain", "snow", "shadows"])
def test_weather_scales_with_the_world(name):
    assert abs(degraded(f"{name}:3", OUTDOORS) - degraded(f"{name}:3", TRACK)).mean() < 0.05


def test_metres_of_fog_are_metres_in_any_world():
    for scale in (1, 40):
        far = replace(TRACK, depth=np.full((240, 320), 80_000, np.float32), world_scale=scale)
        white, black = (replace(far, image=np.full_like(far.image, value)) for value in (255, 0))
        contrast = (degraded("fog:80m", white) - degraded("fog:80m", black)).mean() / 255
        assert contrast == pytest.approx(0.05, abs=0.02)
    assert CONDITIONS["fog"].describe(3, Setting.of(OUTDOORS)) == "100.0 m visibility"


def test_blur_is_given_and_told_in_the_frames_own_pixels():
    line = np.zeros((960, 1280, 3), np.uint8)
    line[:, 640] = 255
    frame = Frame(TRACK.info, line)
    assert np.count_nonzero(degraded("motion_blur:9px", frame)[0, :, 0]) == 9
    assert CONDITIONS["motion_blur"].describe(3, Setting.of(frame)) == "32.0 px smear"
    assert np.count_nonzero(degraded("motion_blur:3", frame)[0, :, 0]) == 33


@pytest.mark.parametrize("text", ["fog:80m", "fog:80m+noise:4", "fog:2+defocus:1.5px", "fog:3"])
def test_a_result_sets_columns_lead_back_to_the_variant(text):
    (variant,) = parse_conditions([text])
    assert str(variant) == variant_name(variant.name, variant.severity) == text
    assert built_in_variant(variant.name, variant.severity) == variant


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("fog:80", "from fog:0.1m to fog:100000m"),
        ("fog:80px", "from fog:0.1m"),
        ("occluder:120%", "to occluder:100%"),
        ("weather:80m", "one condition"),
        ("fog:80m+fog:2", "different conditions"),
    ],
)
def test_a_wrong_unit_is_named(text, words):
    with pytest.raises(InputError, match=words):
        parse_conditions([text])

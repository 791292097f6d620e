from dataclasses import replace

import numpy as np
import pytest

import harness
from harness.conditions.catalog import CONDITIONS
from harness.conditions.variants import built_in_variant, parse_conditions
from harness.core.frames import Frame, FrameInfo
from harness.runner.keys import variant_key


def one(text):
    (variant,) = parse_conditions([text])
    return variant


def test_a_combination_is_its_parts_in_the_order_that_light_meets_them():
    image = np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8)
    frame = Frame(FrameInfo("s", "0", 0, "key", ()), image)
    foggy = replace(frame, image=one("fog:2.5").apply(frame, 1))
    both = one("noise:4 + fog:2.5")
    assert both == one("fog:2.5+noise:4")
    assert np.array_equal(both.apply(frame, 1), one("noise:4").apply(foggy, 1))
    assert both.describe() == "3.4 m visibility, 25 electrons at white"


def test_every_condition_combines_and_a_name_spells_its_variant():
    everything = one("+".join(f"{name}:1.23456789" for name in CONDITIONS))
    assert len(everything.beneath) == len(CONDITIONS) - 1
    assert built_in_variant(everything.name, everything.severity) == everything
    assert built_in_variant("sepia", 3) is None
    assert len(parse_conditions(["weather:3+noise"])) == 9


def test_each_part_is_in_the_cache_key():
    both = one("fog:2+noise:4")
    newer = replace(both.beneath[0], condition=replace(CONDITIONS["fog"], version="x"))
    others = [one("fog:3+noise:4"), one("fog:2+noise:3"), one("noise:4")]
    variants = [both, replace(both, beneath=(newer,)), *others]
    assert len({variant_key(variant, 0) for variant in variants}) == len(variants)


@pytest.mark.parametrize(
    "text",
    ["fog+", "fog:1+fog:2", "clean+fog", "all+fog", "weather+rain", "fog+nois", "fog:9+noise"],
)
def test_a_bad_combination_is_refused(text):
    with pytest.raises(harness.InputError):
        parse_conditions([text])

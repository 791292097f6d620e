import sys
from dataclasses import replace
from pathlib import Path

import pytest

import harness
from harness.conditions.catalog import CONDITIONS
from harness.conditions.variants import Variant
from harness.networks.catalog import load_networks
from harness.networks.network import Network
from harness.runner import keys, work
from harness.runner.work import Unit, do_unit
from harness.scenes.sources import open_sources
from harness.store.cache import Cache

FOG = Variant(CONDITIONS["fog"], 3)


@pytest.fixture
def unit(scenario, tmp_path):
    warm = Unit(
        open_sources(scenario)[0].clips[0],
        0,
        (FOG,),
        tuple(load_networks(["signs-0.25"])),
        0,
        Cache(tmp_path),
    )
    assert do_unit(warm).computed == 4
    return warm


def with_card(unit, **changes):
    (network,) = unit.networks
    return replace(
        unit,
        networks=(
            Network.of_model(replace(network.card, **changes), network.model, network.alert),
        ),
    )


def with_episode(unit, **changes):
    return replace(unit, clip=replace(unit.clip, episode=replace(unit.clip.episode, **changes)))


CHANGES = {
    "seed": lambda unit: replace(unit, seed=1),
    "severity": lambda unit: replace(unit, variants=(replace(FOG, severity=3.0001),)),
    "condition": lambda unit: replace(unit, variants=(Variant(CONDITIONS["rain"], 3),)),
    "condition's version": lambda unit: replace(
        unit, variants=(Variant(replace(FOG.condition, version="x"), 3),)
    ),
    "model": lambda unit: replace(
        unit,
        networks=(
            Network.of_model(
                unit.networks[0].card, unit.networks[0].model + b"\0", unit.networks[0].alert
            ),
        ),
    ),
    "nms": lambda unit: with_card(unit, nms_iou=0.3),
    "preprocessing": lambda unit: with_card(
        unit, preprocessing=replace(unit.networks[0].card.preprocessing, channels="bgr")
    ),
    "alert": lambda unit: replace(unit, networks=(replace(unit.networks[0], alert=None),)),
    "scene": lambda unit: with_episode(
        unit,
        scene=replace(
            unit.clip.episode.scene, world=replace(unit.clip.episode.scene.world, style=1)
        ),
    ),
    "poses": lambda unit: with_episode(unit, interval_s=0.1),
}


@pytest.mark.parametrize("change", CHANGES)
def test_every_input_is_in_the_key(unit, change):
    assert do_unit(CHANGES[change](unit)).computed == 4
    assert do_unit(unit).computed == 0


def test_code_and_runtime_are_in_the_key(unit, monkeypatch):
    monkeypatch.setattr(Network, "runtime", "another")
    assert do_unit(unit).computed == 4
    monkeypatch.setattr(work, "environment_key", lambda: "another")
    assert do_unit(unit).computed == 4


def test_the_code_key_covers_what_makes_frames_and_detections(unit):
    packages = (
        "harness.conditions.",
        "harness.detectors.",
        "harness.alert.",
        "harness.scenes.",
        "sim_bridge.",
    )
    used = {
        Path(module.__file__) for name, module in sys.modules.items() if name.startswith(packages)
    }
    assert used <= set(keys.code_files())


def test_only_what_is_new_is_computed_and_a_hit_is_the_same(unit):
    more = replace(
        unit, variants=(Variant(), FOG), networks=tuple(load_networks(["signs-0.25", "signs-0.5"]))
    )
    cached, cold = do_unit(more), do_unit(replace(more, cache=None))
    assert (cached.computed, cold.computed) == (12, 16)
    assert cached.facts == cold.facts
    assert (
        cached.outputs["signs-0.25"].detections.tobytes()
        == cold.outputs["signs-0.25"].detections.tobytes()
    )


def test_a_changed_photo_is_seen_under_the_same_name(scenario, tmp_path):
    folder = harness.export(scenario, out=tmp_path / "set")
    before = harness.run(folder, networks="signs-0.25", latency=False, out=tmp_path / "a")
    (folder / "images" / "0000001.png").write_bytes(
        (folder / "images" / "0000008.png").read_bytes()
    )
    after = harness.run(folder, networks="signs-0.25", latency=False, out=tmp_path / "b")
    assert after.overall["hits"].iloc[0] == before.overall["hits"].iloc[0] - 1


def test_the_clips_used_longest_ago_go_first(tmp_path):
    cache = Cache(tmp_path)
    for clip in "abc":
        cache.put(clip, {"key": bytes(100_000)})
    cache.trim(["a"], most_bytes=250_000)
    assert [clip for clip in "abc" if cache.get(clip, ["key"])] == ["a", "c"]
    assert cache.size() < 250_000
    cache.clear()
    assert cache.get("a", ["key"]) == {}

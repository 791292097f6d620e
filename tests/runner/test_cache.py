import pickle
from dataclasses import fields, replace

import numpy as np
import pytest

import harness
from harness.conditions.catalog import CONDITIONS
from harness.conditions.variants import Variant, parse_conditions
from harness.core.cache import Cache
from harness.core.workers import stop_workers, worker_pool
from harness.inference.card import Card, Preprocessing
from harness.networks.catalog import load_networks
from harness.networks.network import Network
from harness.runner import keys
from harness.runner.pipeline import submit_lightly
from harness.runner.units import Hook, Unit, run_unit, without_models
from harness.sources.catalog import open_sources
from harness.sources.scenarios.simulated import builtin_simulator
from tests.sources.datasets import writers

FOG = Variant(CONDITIONS["fog"], 3)


@pytest.fixture
def unit(scenario, tmp_path):
    warm = Unit(
        open_sources(scenario)[0].clips[0],
        (FOG,),
        tuple(load_networks(["signs-0.25"])),
        cache=Cache(tmp_path),
    )
    assert run_unit(warm).computed == 4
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
    "another alert": lambda unit: replace(
        unit, networks=(replace(unit.networks[0], alert=load_networks(["signs-0.5"])[0].alert),)
    ),
    "frames": lambda unit: replace(unit, clip=replace(unit.clip, span=[3, 2, 1, 0])),
    "episode's key": lambda unit: with_episode(unit, key="another"),
    "scenario's name": lambda unit: with_episode(unit, scenario="another"),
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
    assert run_unit(CHANGES[change](unit)).computed == 4
    assert run_unit(unit).computed == 0


SURROUNDINGS = {
    "runtime": lambda: (Network, "runtime", "another"),
    "NumPy": lambda: (keys.np, "__version__", "0"),
    "OpenCV": lambda: (keys.cv2, "__version__", "0"),
    "processor": lambda: (keys, "processor", lambda: "another"),
    "renderer": lambda: (builtin_simulator(), "identity", lambda: "another"),
}


@pytest.fixture
def fresh_environment_key(unit):
    def clear():
        keys.code_key.cache_clear()
        keys.environment_key.cache_clear()

    clear()
    yield clear
    clear()


@pytest.mark.usefixtures("fresh_environment_key")
@pytest.mark.parametrize("change", SURROUNDINGS)
def test_the_libraries_and_the_machine_are_in_the_key(unit, monkeypatch, change):
    monkeypatch.setattr(*SURROUNDINGS[change]())
    assert run_unit(unit).computed == 4


def test_the_code_is_in_the_key(unit, monkeypatch, tmp_path, fresh_environment_key):
    monkeypatch.setattr(keys, "code_files", lambda: [tmp_path / "code.py"])
    for text, computed in (("x = 1", 4), ("x = 2", 4), ("x = 1", 0)):
        (tmp_path / "code.py").write_text(text)
        fresh_environment_key()
        assert run_unit(unit).computed == computed


def test_all_of_a_card_is_in_the_key_but_what_changes_no_answer():
    (network,) = load_networks(["signs-0.25"])
    card = network.card
    idle = {
        "name",
        "model",
        "confidence",
        "rebuild",
        "format_version",
        "runtime",  # the key holds the name and version of the runtime that this leads to
        "output_names",
        *network.making,
    }
    changes = [
        {"classes": card.classes[::-1]},
        {"features": card.features[:-1]},
        {"nms_iou": 0.9},
        *({"decoding": replace(card.decoding, **{one.name: {}})} for one in fields(card.decoding)),
        *(
            {"preprocessing": replace(card.preprocessing, **{one.name: 1})}
            for one in fields(Preprocessing)
        ),
    ]
    assert idle.union(*changes) == {one.name for one in fields(Card)}
    for change in changes:
        changed = Network.of_model(replace(card, **change), network.model, network.alert)
        assert keys.network_key(changed) != keys.network_key(network), change


def test_a_users_code_is_never_taken_for_that_of_an_earlier_run():
    class Blind:
        classes = ("stop",)

        def detect(self, image):
            raise NotImplementedError

    def same(image, severity):
        return image

    detector = Blind()
    assert len({keys.network_key(Network.of_detector(detector)) for _ in range(2)}) == 2
    assert len({keys.variant_key(parse_conditions([same])[0], 0) for _ in range(2)}) == 2


@pytest.mark.parametrize("recorded", [False, True], ids=["as they are", "recorded"])
@pytest.mark.parametrize("writer", [writers.coco, writers.mot_images, writers.mot_video])
def test_the_pixels_and_labels_of_files_are_in_the_key(tmp_path, writer, recorded):
    def key(last_image, box):
        """Every version is written over the one before."""
        source = tmp_path / "set"
        writer(source, [(writers.image(0), []), (writers.image(last_image), [box])])
        if recorded:
            source = harness.record(source, out=tmp_path / "set.eyerec", overwrite=True)
        return open_sources(source)[0].clips[0].content_key()

    box = ("stop", 1, 2, 30, 40)
    versions = [(1, box), (2, box), (1, ("parking", *box[1:])), (1, (*box[:4], 41))]
    assert len({key(*version) for version in versions}) == len(versions)


def test_a_worker_is_sent_a_model_only_when_it_lacks_it(unit):
    stop_workers()
    pool, sent = worker_pool(1), []

    class Watched:
        def submit(self, work, given):
            sent.append(isinstance(given.networks[0], Network))
            return pool.submit(work, given)

    for seed, whole in ((0, [False]), (1, [False, True]), (2, [False])):
        sent.clear()
        result = submit_lightly(Watched(), replace(unit, seed=seed)).result()
        assert (sent, result.errors, result.computed) == (whole, {}, 4 if seed else 0)
    expected = run_unit(replace(unit, seed=2, cache=None))
    assert pickle.dumps(result.outputs) == pickle.dumps(expected.outputs)


def test_only_what_is_new_is_computed_and_a_hit_is_the_same(unit):
    more = replace(
        unit, variants=(Variant(), FOG), networks=tuple(load_networks(["signs-0.25", "signs-0.5"]))
    )
    cached, cold = run_unit(more), run_unit(replace(more, cache=None))
    assert (cached.computed, cold.computed) == (12, 16)
    assert cached.facts == cold.facts
    assert pickle.dumps(cached.outputs["signs-0.25"]) == pickle.dumps(cold.outputs["signs-0.25"])


def box_count(view):
    return {"count": np.array([len(view.detect("signs-0.25"))]), "none": np.zeros((0, 2))}


def test_a_hooks_features_are_cached_and_match_the_detections(unit):
    hooked = replace(unit, hook=Hook(box_count, keeps_detections=True).keyed())
    first, again = run_unit(hooked), run_unit(without_models(hooked))
    counts = np.bincount(first.outputs["signs-0.25"].detections.frames, minlength=4)
    for result in (first, again):
        assert [row["count"].item() for row in result.features] == counts.tolist()
        assert result.features[0]["none"].shape == (0, 2)


def test_large_photos_are_run_in_batches_with_the_same_answers(unit, monkeypatch):
    whole = run_unit(replace(unit, cache=None))
    monkeypatch.setattr("harness.runner.units._PIXELS_A_BATCH", 3 * 320 * 240)
    assert pickle.dumps(run_unit(replace(unit, cache=None)).outputs) == pickle.dumps(whole.outputs)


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

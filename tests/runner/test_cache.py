from dataclasses import fields, replace
from pathlib import Path

import grimp
import numpy as np
import pytest

import harness
from harness.conditions.catalog import CONDITIONS
from harness.conditions.variants import Variant, parse_conditions
from harness.core.workers import stop_workers, worker_pool
from harness.inference.card import Card, Preprocessing
from harness.networks.catalog import load_networks
from harness.networks.network import Network
from harness.runner import keys
from harness.runner.stand_ins import submit_lightly
from harness.runner.work import Unit, do_unit
from harness.sources.catalog import open_sources
from harness.sources.scenarios.simulated import builtin_simulator
from harness.store.cache import Cache
from tests.sources.datasets import writers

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
    assert do_unit(CHANGES[change](unit)).computed == 4
    assert do_unit(unit).computed == 0


SURROUNDINGS = {
    "runtime": lambda: (Network, "runtime", "another"),
    "NumPy": lambda: (keys.np, "__version__", "0"),
    "OpenCV": lambda: (keys.cv2, "__version__", "0"),
    "processor": lambda: (keys, "processor", lambda: "another"),
    "renderer": lambda: (builtin_simulator(), "identity", lambda: "another"),
}


@pytest.fixture
def fresh_environment_key(unit):
    keys.environment_key.cache_clear()
    yield keys.environment_key.cache_clear
    keys.environment_key.cache_clear()


@pytest.mark.usefixtures("fresh_environment_key")
@pytest.mark.parametrize("change", SURROUNDINGS)
def test_the_libraries_and_the_machine_are_in_the_key(unit, monkeypatch, change):
    monkeypatch.setattr(*SURROUNDINGS[change]())
    assert do_unit(unit).computed == 4


def test_the_code_is_in_the_key(unit, monkeypatch, tmp_path, fresh_environment_key):
    monkeypatch.setattr(keys, "code_files", lambda: [tmp_path / "code.py"])
    for text, computed in (("x = 1", 4), ("x = 2", 4), ("x = 1", 0)):
        (tmp_path / "code.py").write_text(text)
        fresh_environment_key()
        assert do_unit(unit).computed == computed


def test_the_code_key_covers_all_that_a_unit_can_import():
    graph = grimp.build_graph(
        "harness", "sim_bridge", exclude_type_checking_imports=True, cache_dir=None
    )
    # The R-CNN is imported by name, and the diagnoses bring a condition of their own.
    tops = {"harness.runner.work", "harness.sources.catalog", "harness.torch_models.faster_rcnn"}
    used = tops.union(["harness.runner.diagnoses"], *map(graph.find_upstream_modules, tops))
    root = Path(harness.__file__).parents[1]
    covered = (".".join(path.relative_to(root).with_suffix("").parts) for path in keys.code_files())
    assert used - {name.removesuffix(".__init__") for name in covered} == set()


def test_all_of_a_card_is_in_the_key_but_what_changes_no_answer():
    (network,) = load_networks(["signs-0.25"])
    card = network.card
    idle = {
        "name",
        "model",
        "confidence",
        "rebuild",
        "format_version",
        "output_names",
        *network.size,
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
    expected = do_unit(replace(unit, seed=2, cache=None))
    np.testing.assert_equal(result.outputs, expected.outputs)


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

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import harness
from harness.api.eyesim import export_eyesim
from harness.sources.catalog import open_all
from sim_bridge.builtin.simulator import BuiltinSimulator
from sim_bridge.errors import SimulatorError
from tests.servers import sim_server, stand_in

QUICKLY = {"networks": "signs-0.25", "latency": False, "workers": 1}


@pytest.fixture(scope="module")
def scene_file(scenario, tmp_path_factory):
    return export_eyesim(scenario, out=tmp_path_factory.mktemp("exported"))


def assert_builtin_truth(result, scenario):
    frames = [frame for clip in open_all([scenario])[0].clips for frame in clip.frames()]
    wanted = [box for frame in frames for box in frame.info.truth]
    assert list(result.truth["label"]) == [box.label for box in wanted]
    assert len(wanted) == 8
    boxes = result.truth[["x1", "y1", "x2", "y2"]].to_numpy()
    assert np.abs(boxes - [box[1:5] for box in wanted]).max() <= 1


def test_eyesim_runs_a_scenario_and_is_never_served_from_the_cache(scenario, scene_file, tmp_path):
    results = []
    for options in ((), ("--noise",)):
        with stand_in(scene_file, *options) as server:
            name, out = f"eyesim:{server.address}", tmp_path / "out"
            results.append(
                harness.run(scenario, simulator=name, out=out, overwrite=True, **QUICKLY)
            )
    assert_builtin_truth(results[0], scenario)
    assert results[0].overall["sensitivity"].iloc[0] > 0.5
    assert "EyeSim" in results[0].manifest.versions["simulator"]
    assert len({result.manifest.scenarios[0].pixels for result in results}) == 2


@pytest.mark.parametrize("victim", ["eyesim", "relay"])
def test_a_killed_server_loses_no_finished_episode(scenario, scene_file, tmp_path, victim):
    def run(progress):
        with (
            stand_in(scene_file) as eyesim,
            sim_server("--simulator", f"eyesim:{eyesim.address}") as relay,
        ):
            doomed = eyesim if victim == "eyesim" else relay
            return harness.run(
                scenario,
                simulator=relay.address,
                out=tmp_path,
                progress=lambda stage, done, total: stage == "Simulator" and progress(doomed),
                **QUICKLY,
            )

    with pytest.raises(SimulatorError, match=r"has gone(.|\n)*repeat the command"):
        run(lambda doomed: doomed.kill())
    (kept,) = tmp_path.rglob("*.eyerec")
    written, seen = kept.stat().st_mtime_ns, []
    result = run(lambda doomed: seen.append(kept.stat().st_mtime_ns))
    assert seen == [written]
    assert_builtin_truth(result, scenario)
    assert not list(tmp_path.rglob("*.eyerec"))


class Inverted(BuiltinSimulator):
    """Any object with the protocol's methods will do."""

    def observe(self, robot, props):
        observation = super().observe(robot, props)
        return replace(observation, image=~observation.image)


def test_record_and_limits_take_any_simulator(scenario, tmp_path):
    with closing(Inverted()) as simulator:
        recording = harness.record(scenario, out=tmp_path / "a.eyerec", simulator=simulator)
        found = harness.limits(
            scenario,
            simulator=simulator,
            conditions="fog",
            only="breaking",
            out=tmp_path / "b",
            **QUICKLY,
        )
    inverted, plain = (next(open_all([one])[0].clips[0].frames()) for one in (recording, scenario))
    assert np.abs(inverted.image.astype(int) + plain.image - 255).mean() < 1
    assert harness.load(found.path).overall["sensitivity"].item() < 0.5


def test_commands_explain_their_mistakes(scenario, eyechart, tmp_path):
    done = eyechart("run", scenario, "-n", "signs-0.25", "--simulator", "gazebo", status=2)
    assert "unknown simulator 'gazebo'" in done.stderr
    assert "Finished work" not in done.stderr
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(harness.InputError, match="holds other files"):
        export_eyesim(scenario, out=tmp_path)

import os
import subprocess
from contextlib import closing
from dataclasses import replace
from math import nan
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.core.boxes import Detections
from harness.core.errors import NetworkError
from harness.core.progress import silent
from harness.inference.monitor import Reading
from harness.networks.catalog import builtin_networks, load_networks
from harness.runner.pipeline import Pipeline
from harness.runner.robot import Robot, agreement
from sim_bridge.errors import SimulatorError
from tests.servers import robot_server

PI_PYTHON = Path(os.environ.get("EYECHART_PI_PYTHON", "unset"))


def test_a_killed_robot_costs_no_accuracy_work(scenario, tmp_path, monkeypatch):
    def run(server, progress):
        how = {"networks": "signs-0.25", "workers": 1, "cache": False, "out": tmp_path}
        return harness.run(scenario, device=server.address, progress=progress, **how)

    with robot_server() as server, pytest.raises(SimulatorError, match=r"robot server .* has gone"):
        run(server, lambda stage, done, total: (stage, done) == ("Latency", 1) and server.kill())

    computed, original = [], Pipeline.run

    def watched(self, units, stage=""):
        results = list(original(self, units, stage))
        computed.extend(result.computed for result in results if stage == "Frames")
        return iter(results)

    monkeypatch.setattr(Pipeline, "run", watched)
    with robot_server() as server:
        result = run(server, silent)
    assert computed == [0, 0]

    timing, latency = harness.load(tmp_path).manifest.timing, result.latency
    assert timing["device"] == "robot"
    assert {"processor", "cores", "system", "runtime", "temperature_c", "throttled"} < set(timing)
    assert timing["agreement"]["signs-0.25"]["detections"] > 0
    assert timing["agreement"]["signs-0.25"]["unmatched"] == 0
    assert latency["round"].nunique() >= 5
    assert ((latency["invoke_ms"] > 0) & (latency["invoke_ms"] < latency["total_ms"])).all()


def test_a_damaged_model_does_not_stop_the_robot():
    (network,), images = load_networks(["signs-0.25"]), [np.zeros((240, 320, 3), np.uint8)]
    with robot_server() as server, closing(Robot(server.address)) as robot:
        with pytest.raises(NetworkError, match="runtime cannot run this network"):
            robot.time_round(replace(network, name="cut", model=network.model[:5000]), images)
        assert len(robot.time_round(network, images)) == 1


def test_a_python_detector_cannot_go_to_the_robot(scenario):
    class Blind:
        classes = ("stop",)

        def detect(self, image): ...

    with pytest.raises(harness.InputError, match="only model files"):
        harness.run(scenario, networks=Blind(), device="tcp://127.0.0.1:0")


def answer(confidence, label=0, left=0, alert=nan):
    box = np.array([(left, 0, left + 20, 20)], float)
    return Reading(Detections(box, np.array([confidence]), np.array([label])), alert)


@pytest.mark.parametrize(
    ("robot", "agrees"),
    [
        (answer(0.68, left=1, alert=0.15), True),
        (answer(0.3, alert=0.1), False),
        (answer(0.72, label=1, alert=0.1), False),
        (answer(0.72, left=15, alert=0.1), False),
        (answer(0.72, alert=0.9), False),
    ],
)
def test_agreement_allows_for_rounding_alone(robot, agrees):
    assert (agreement([answer(0.72, alert=0.1)], [robot], 0.7).note("net") is None) == agrees


@pytest.mark.skipif(not PI_PYTHON.exists(), reason="needs the environment that `tox -e pi` makes")
def test_a_minimal_install_serves_every_committed_network(scenario, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.runner.latency._MOST_ROUNDS", 1)  # that runtime is slow
    # Away from the checkout, so that only what is installed there can be imported.
    apart = {"cwd": tmp_path, "env": {"PYTHONPATH": ""}}
    script = "import numpy, importlib.util as u; print(numpy.__version__[0], u.find_spec('pandas'))"
    assert subprocess.check_output([PI_PYTHON, "-c", script], text=True, **apart) == "1 None\n"
    with robot_server(python=PI_PYTHON, **apart) as server:
        result = harness.run(scenario, networks="*", device=server.address, out=tmp_path / "out")
    assert result.manifest.timing["runtime"].startswith("tflite-runtime")
    assert set(result.latency["network"]) == set(builtin_networks())
    checked = result.manifest.timing["agreement"].values()
    assert sum(one["unmatched"] for one in checked) <= 0.1 * sum(
        one["detections"] for one in checked
    )

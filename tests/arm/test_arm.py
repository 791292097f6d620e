"""The robot's code on emulated ARM. Its times mean nothing, so only its answers are judged."""

import harness
from tests.servers import robot_server

APART = {"env": {"PYTHONPATH": ""}}  # so that only what the manual installed can be imported


def test_the_manuals_install_serves_a_device_run(system, arm_python, scenario, tmp_path):
    with robot_server(python=arm_python, cwd=tmp_path, **APART) as server:
        how = {"networks": "signs-0.25", "workers": 1, "out": tmp_path / "out"}
        result = harness.run(scenario, device=server.address, **how)
    timing = result.manifest.timing
    print(system, timing)
    assert timing["system"] == ("Linux armv7l" if system.endswith("32") else "Linux aarch64")
    assert set(result.latency["network"]) == {"signs-0.25"}
    agreement = timing["agreement"]["signs-0.25"]
    assert agreement["detections"] > 0
    assert agreement["unmatched"] == 0
    assert agreement["alert_gap"] < 0.25

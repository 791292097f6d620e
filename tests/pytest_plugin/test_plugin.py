import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import harness
from harness.core.files import NETWORKS
from tests.degrading import dimmed

SUITE = "scenarios: [approach, zone]\nepisodes: 4\nframes: 4\nconditions: clean"
TESTS = """
import pytest

@pytest.mark.parametrize("scenario", ["approach", "zone"])
@pytest.mark.parametrize("network", ["mine", "signs-0.5"])
def test_runs(eye_test, network, scenario):
    eye_test(network, "suite.yaml", scenario=scenario).at_most(false_per_frame=1)

def test_plain_benchmark(benchmark):
    assert benchmark(abs, -1) == 1
"""


def pytest_in(folder, *words, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--benchmark-max-time=0.01", *words],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if "XDIST" not in name},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def test_a_users_project(tmp_path):
    (tmp_path / "suite.yaml").write_text(SUITE)
    (tmp_path / "test_mine.py").write_text(TESTS)
    shutil.copytree(NETWORKS / "signs-0.25", tmp_path / "mine")
    assert "1 passed, 4 skipped" in pytest_in(tmp_path)

    shown = pytest_in(
        tmp_path, "--benchmark", "--benchmark-json=times.json", "--benchmark-autosave"
    )
    assert "5 passed, 1 skipped" in shown
    timed = [
        one
        for one in json.loads((tmp_path / "times.json").read_text())["benchmarks"]
        if one["group"] == "zone"
    ]
    assert [one["extra_info"]["network"] for one in timed] == ["signs-0.25", "signs-0.5"]
    assert all(
        one["extra_info"]["sensitivity"] > 0.8 and one["stats"]["rounds"] >= 80 for one in timed
    )
    result = harness.load(tmp_path / "results" / "pytest-001")
    assert (result.networks, len(result.frames), result.manifest.sources) == (
        ["signs-0.25", "signs-0.5"],
        64,
        ("./suite.yaml",),
    )

    harness.promote(result.path, results=tmp_path / "results")
    # Tests never judge speed, so latency may be anything here.
    lax = ["--benchmark", "--eyechart-tolerance", "latency=100"]
    shown = pytest_in(tmp_path, *lax, "-k", "signs-0.5 and zone", "--benchmark-compare")
    assert "2 passed, 4 deselected" in shown
    assert "Verdict: same" in shown
    assert "(NOW)" in shown

    dimmed("signs-0.25", tmp_path / "mine", 0.05)
    shown = pytest_in(tmp_path, *lax, "-k", "test_runs and not signs", status=1)
    assert "1 failed, 2 passed" in shown
    assert "signs-0.25, sensitivity: worse" in shown


def test_the_documented_requirement_passes_and_a_failure_explains_itself(tmp_path):
    guide = (Path(__file__).parents[2] / "docs" / "pytest.md").read_text()
    documented = re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1]
    assert len(documented.splitlines()) <= 5
    (tmp_path / "test_fog.py").write_text(
        documented + documented.replace("def test_", "def test_thick_").replace("fog:3", "fog:5")
    )
    shown = pytest_in(tmp_path, "--benchmark", status=1)
    assert "1 failed, 1 passed" in shown
    assert re.search(
        r"sensitivity is 0\.\d+ \(95% interval 0\.\d+ to [01]\.\d+; .*must be at least 0\.9", shown
    )
    assert list(Path(re.search(r"Worst frames: (/\S+)", shown)[1]).glob("*.jpg"))

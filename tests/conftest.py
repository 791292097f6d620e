import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

REAL = Path(__file__).parents[2] / "shared" / "real"
SCENARIO = """\
frames: 4
episodes: 2
objects:
  - {kind: any_sign, at: [1900..2000, 420]}
camera:
  start: [1100, 550, 0]
  drive: [straight: 450]
"""


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EYECHART_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real():
    if not REAL.is_dir():
        pytest.skip("needs other people's photos and models in ../shared/real")
    return REAL


@pytest.fixture(scope="session")
def scenario(tmp_path_factory):
    """Two short episodes, each with one sign in plain view."""
    path = tmp_path_factory.mktemp("scenes") / "short.yaml"
    path.write_text(SCENARIO)
    return path


@pytest.fixture
def eyechart(tmp_path):
    """Runs the real command in the test's own folder."""

    def call(*words, status=0, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "harness", *map(str, words)],
            cwd=tmp_path,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return call

import os
import subprocess
import sys
from pathlib import Path

import pytest

# Before NumPy loads. Tests share the cores, and BLAS's threads would only wait for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

BENCHMARKS = Path(__file__).with_name("benchmarks")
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


def pytest_configure(config):
    # --benchmark needs only what a plain install gives, and hypothesis is not part of that.
    if not config.getoption("eyechart_benchmark"):
        from hypothesis import settings

        settings.register_profile(
            "seeded", derandomize=True, deadline=None, max_examples=60, database=None
        )
        settings.load_profile("seeded")


def pytest_ignore_collect(collection_path, config):
    if config.getoption("eyechart_benchmark") and not collection_path.is_relative_to(BENCHMARKS):
        return True
    return None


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

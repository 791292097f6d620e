"""How often verdicts cry wolf, and what they catch: `python -m benchmarks.verdicts [PART...]`.

The parts are `latency` and `accuracy`. Run it on an otherwise idle machine, from the repository's
root. It exits 1 if a figure misses its target.
"""

import itertools
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

import harness
from harness.core.workers import stop_workers
from harness.networks.catalog import load_networks
from tests.degrading import dimmed, losing_objects

RECORDING, BASELINE = Path("results/quick.eyerec").absolute(), Path("results/baseline").absolute()
# Keeps every core and the memory bus busy.
LOAD = "import numpy as np\na = np.ones((1200, 1200))\nwhile True: a @ a.copy()"
USERS_TEST = """
def test_network(eye_test):
    eye_test({network!r}, {recording!r})
"""
numbers = itertools.count()


class Slowed:
    """A committed network that then idles for a share of the time it took."""

    name = "slowed"

    def __init__(self, share):
        (self.network,), self.share, self.monitor = load_networks(["signs-0.5"]), share, None
        self.classes = self.network.classes

    def detect(self, image):
        self.monitor = self.monitor or self.network.open()
        start = perf_counter()
        found = self.monitor.detector.detect(image)
        end = start + (perf_counter() - start) * (1 + self.share)
        while perf_counter() < end:
            pass
        return found


@contextmanager
def machine(loaded):
    process = subprocess.Popen([sys.executable, "-c", LOAD]) if loaded else None
    try:
        yield
    finally:
        if process:
            process.kill()
            process.wait()


def run(source, networks, **options):
    return harness.run(source, networks=networks, out=f"run-{next(numbers)}", **options)


def timed(networks, loaded=False):
    stop_workers()  # each run is timed in a new process, as on another night
    with machine(loaded):
        return run("short.eyerec", networks)


def report(what, count, total, holds):
    print(f"{'ok  ' if holds else 'MISS'} {what}: {count} of {total}", flush=True)
    return holds


def latency_changes(comparisons):
    changes = [
        change
        for one in comparisons
        for change in one.verdicts.query("metric == 'latency'")["change"]
    ]
    return f"latency {min(changes):+.1%} to {max(changes):+.1%}"


def latency():
    Path("short.yaml").write_text("scenarios: [zone]\nepisodes: 1\nframes: 8\nconditions: clean")
    harness.record("short.yaml", out="short.eyerec")
    networks = ["signs-0.75", "signs-0.25"]
    before, unchanged = timed(networks), []
    for _ in range(25):
        idle = timed(networks)
        unchanged += [
            harness.compare(before, idle),
            harness.compare(idle, timed(networks, loaded=True)),
        ]
        before = idle
    alarms = sum(one.verdict == "worse" for one in unchanged)
    yield report(
        f"unchanged, half under load, called worse ({latency_changes(unchanged)})",
        alarms,
        50,
        alarms <= 1,
    )
    slower = [
        harness.compare(timed([Slowed(0)]), timed([Slowed(0.15)], loaded=n % 2)) for n in range(10)
    ]
    caught = sum(one.verdict == "worse" for one in slower)
    yield report(
        f"15% slower, half under load, caught ({latency_changes(slower)})", caught, 10, caught >= 9
    )


def sensitivity(result):
    return result.overall["sensitivity"].iloc[0]


def costing(points):
    """signs-0.25 with its input's contrast lowered until it loses about that many points."""
    healthy, low, high = sensitivity(run(RECORDING, "signs-0.25", latency=False)), 0.4, 1.0
    for _ in range(5):
        contrast = (low + high) / 2
        network = dimmed("signs-0.25", Path(f"dimmed-{points}").absolute(), contrast)
        loss = 100 * (healthy - sensitivity(run(RECORDING, network, latency=False)))
        if abs(loss - points) < 0.25:
            break
        low, high = (contrast, high) if loss > points else (low, contrast)
    return network, loss


def says_worse(comparison, condition):
    return not comparison.regressions.query(
        f"metric == 'sensitivity' and condition == '{condition}'"
    ).empty


def accuracy():
    full = run("full", "signs-0.25", latency=False)
    duller = run("full", costing(2)[0], latency=False)
    caught = says_worse(harness.compare(full, duller), "all")
    yield report(
        f"a network {100 * (sensitivity(full) - sensitivity(duller)):.1f} points duller, caught on "
        "full",
        int(caught),
        1,
        caught,
    )
    share = 0.02 / sensitivity(full)
    caught = sum(
        says_worse(harness.compare(full, losing_objects(full, share, seed=n)), "all")
        for n in range(10)
    )
    yield report("2 points lost at random, caught on full", caught, 10, caught == 10)
    in_fog = [
        harness.compare(full, losing_objects(full, 0.1, full.frames["condition"] == "fog", n))
        for n in range(10)
    ]
    named = sum(
        says_worse(one, "fog") and set(one.regressions["condition"]) <= {"fog", "all"}
        for one in in_fog
    )
    yield report("a tenth lost in fog alone, reported under fog alone", named, 10, named == 10)

    network, loss = costing(5)
    Path("test_duller.py").write_text(
        USERS_TEST.format(network=str(network), recording=str(RECORDING))
    )
    words = [
        sys.executable,
        "-m",
        "pytest",
        "--benchmark",
        f"--eyechart-baseline={BASELINE}",
        "test_duller.py",
    ]
    done = subprocess.run(words, capture_output=True, text=True)
    caught = done.returncode == 1 and "signs-0.25, sensitivity: worse" in done.stdout
    yield report(
        f"a network {loss:.1f} points duller, caught by pytest --benchmark", int(caught), 1, caught
    )


def main(parts):
    sys.path[0] = os.path.abspath(sys.path[0])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        held = [
            holds for part in parts for holds in {"latency": latency, "accuracy": accuracy}[part]()
        ]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main(sys.argv[1:] or ["latency", "accuracy"])

"""How often verdicts cry wolf, and what they catch: `python -m benchmarks.verdicts [PART...]`.

The parts are `unchanged`, `slower`, `exchange` and `accuracy`. The first two make their own load,
and take about 20 minutes. Run it from the repository's root. It exits 1 if a target is missed.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from time import thread_time
from unittest.mock import patch

import loky
import numpy as np
import pandas as pd
from onnx import helper, numpy_helper

import harness
from harness.core.workers import stop_workers
from harness.networks.catalog import load_networks
from tests.degrading import dimmed, exchanging_hits, losing_objects

RECORDING, BASELINE = Path("results/quick.eyerec").absolute(), Path("results/baseline").absolute()
REAL = Path(__file__).parents[2] / "shared" / "real"
SSD = REAL / "models" / "ssd_v1_coco_uint8"
BUSY_PROCESSES, NIGHTS_AT_ONCE = 8, 5
# Keeps a core and the memory bus busy from its first moment.
LOAD = "a = bytes(2**23)\nwhile True: bytearray(a).count(1)"
USERS_TEST = """
def test_network(eye_test):
    eye_test({network!r}, {recording!r})
"""
numbers = itertools.count()


class Slowed:
    """A committed network that then spins for a share of the processor time that it took."""

    name = "slowed"

    def __init__(self, share):
        (self.network,), self.share, self.monitor = load_networks(["signs-0.5"]), share, None
        self.classes = self.network.classes

    def detect(self, image):
        self.monitor = self.monitor or self.network.open()
        start = thread_time()
        found = self.monitor.detector.detect(image)
        end = start + (thread_time() - start) * (1 + self.share)
        while thread_time() < end:
            pass
        return found


@contextmanager
def busy_machine():
    processes = [subprocess.Popen([sys.executable, "-c", LOAD]) for _ in range(BUSY_PROCESSES)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def run(source, networks, **options):
    return harness.run(source, networks=networks, out=f"run-{next(numbers)}", **options)


def night(networks, results):
    """The change in each network's latency, and its verdict. Each night has a new worker."""
    stop_workers()
    # The report has no part in a verdict, and would take most of the time.
    with patch("harness.reports.page.Report") as page:
        page.return_value.html.return_value = ""
        done = harness.nightly("short.eyerec", networks=networks, results=results, workers=1)
    return done.comparison and done.comparison.verdicts.query("metric == 'latency'")


def nights_under_load(old, new, count):
    """The baseline is made without the load. Several nights run at once, which only adds to it."""
    Path("short.yaml").write_text("scenarios: [zone]\nepisodes: 1\nframes: 8\nconditions: clean")
    harness.record("short.yaml", out="short.eyerec", overwrite=True)
    results = f"results-{next(numbers)}"
    night(old(), results)
    with busy_machine(), loky.ProcessPoolExecutor(NIGHTS_AT_ONCE) as pool:
        return list(pool.map(night, [new()] * count, [results] * count))


def convolutions(count):
    """A model file whose time is that of `count` equal layers, and which finds nothing."""
    rng, shape = np.random.default_rng(0), (1, 3, 96, 96)
    weights = {"first": (24, 3, 3, 3), "same": (24, 24, 3, 3), "last": (5, 24, 32, 32)}
    tensors = [
        numpy_helper.from_array(0.01 * rng.standard_normal(size, np.float32), name)
        for name, size in weights.items()
    ]
    tensors.append(numpy_helper.from_array(np.array([1, 5, 9]), "rows"))
    nodes = [
        helper.make_node(
            "Conv",
            [f"x{n}", "same" if n else "first"],
            [f"x{n + 1}"],
            pads=[1] * 4,
            kernel_shape=[3, 3],
        )
        for n in range(count)
    ]
    nodes.append(
        helper.make_node(
            "Conv", [f"x{count}", "last"], ["map"], strides=[32, 32], kernel_shape=[32, 32]
        )
    )
    nodes.append(helper.make_node("Reshape", ["map", "rows"], ["y"]))
    ends = [
        [helper.make_tensor_value_info(name, 1, size)]
        for name, size in (("x0", shape), ("y", (1, 5, 9)))
    ]
    model = helper.make_model(
        helper.make_graph(nodes, "layers", *ends, tensors),
        ir_version=9,
        opset_imports=[helper.make_opsetid("", 13)],
    )
    Path("layers.onnx").write_bytes(model.SerializeToString())
    options = {"units": "pixels", "objectness": False, "transposed": True}
    card = {
        "classes": ["stop"],
        "preprocessing": {"mean": 0, "std": 255},
        "decoding": {"kind": "yolo", "options": options},
    }
    Path("layers.json").write_text(json.dumps(card))
    return "layers.onnx"


def report(what, count, total, holds):
    print(f"{'ok  ' if holds else 'MISS'} {what}: {count} of {total}", flush=True)
    return holds


def tally(what, nights, holds):
    for name, rows in pd.concat(nights).groupby("network"):
        worse, changes = (rows["verdict"] == "worse").sum(), rows["change"]
        spread = f"measured as {changes.min():+.1%} to {changes.max():+.1%}"
        yield report(f"{name}, {what} ({spread}), called worse", worse, len(rows), holds(worse))


def unchanged():
    """A model file is timed in turn with the baseline's. A Python detector cannot be."""

    def networks():
        return ["signs-0.25", Slowed(0)]

    nights = nights_under_load(networks, networks, 60)
    yield from tally("unchanged", nights, lambda worse: worse == 0)


def slower():
    nights = nights_under_load(
        lambda: [convolutions(20), Slowed(0)], lambda: [convolutions(23), Slowed(0.15)], 10
    )
    yield from tally("15% slower", nights, lambda worse: worse >= 9)


def exchange():
    """100 photos of each data set, and a network that is as good as its baseline."""
    models = {
        "SSD": (SSD / "detect.tflite", SSD / "labelmap.txt"),
        "YOLO26n": (REAL / "models/yolo26n_320", REAL / "models/yolov8n_coco_int8/labels.txt"),
    }
    for name, (model, labels) in models.items():
        for data in ("coco128_val_yolo", "dawn", "streets/night"):
            whole = run(REAL / "data" / data, model, labels=labels, confidence=0.4, latency=False)
            before = whole.with_rows(np.linspace(0, len(whole.frames) - 1, 100).astype(int))
            failed = sum(
                harness.compare(before, exchanging_hits(before, 0.05, seed)).exit_status()
                for seed in range(100)
            )
            yield report(
                f"{name} on {data}, 5% of hits exchanged, failed", failed, 100, failed <= 5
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


PARTS = {part.__name__: part for part in (unchanged, slower, exchange, accuracy)}


def main(parts):
    sys.path[0] = os.path.abspath(sys.path[0])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        held = [holds for part in parts for holds in PARTS[part]()]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main(sys.argv[1:] or PARTS)

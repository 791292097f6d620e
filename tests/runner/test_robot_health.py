"""Runs on a robot that is hot, short of power, or cannot load one of the networks."""

import json
import os
import shutil

import pytest

import harness
from harness.analysis.history import append, read_history
from harness.pytest_plugin.measurement import Measurement
from harness.reports import formats
from harness.reports.terminal import print_result
from tests.servers import ROOT, robot_server

# Run as the server's Python starts: its /sys is a folder, and its runtime refuses one network.
PI = """
import pathlib
from harness.core import machine
from harness.inference import model

def refusing(self, card, *arguments, opened=model.ModelDetector.__init__):
    if card.name == "signs-0.5":
        raise RuntimeError("Didn't find op for builtin opcode 'CONV_2D'")
    opened(self, card, *arguments)

machine._SYS = pathlib.Path(__file__).parent
model.ModelDetector.__init__ = refusing
"""
FLAGS = "devices/platform/soc/soc:firmware/get_throttled"
MILLIDEGREES = "class/thermal/thermal_zone0/temp"


@pytest.fixture(scope="module")
def soaked(scenario, tmp_path_factory):
    """The Pi is cool while it is timed, and reaches its limit early in the soak."""
    folder = tmp_path_factory.mktemp("pi")

    def write(name, text):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)

    def heat(stage, done, total):
        if stage == "Soak":
            write(FLAGS, "80008")
            write(MILLIDEGREES, "82000")

    for name, text in {"sitecustomize.py": PI, FLAGS: "0", MILLIDEGREES: "50000"}.items():
        write(name, text)
    with robot_server(env={"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT)])}) as server:
        how = {"networks": ["signs-0.5", "signs-0.25"], "workers": 1, "out": folder / "out"}
        harness.run(scenario, device=server.address, soak=0.03, progress=heat, **how)
    return harness.load(folder / "out")


def test_a_network_that_the_robot_cannot_load_is_broken_and_the_rest_finish(soaked):
    assert "Didn't find op" in soaked.broken["signs-0.5"]
    assert soaked.networks == list(soaked.manifest.timing["agreement"]) == ["signs-0.25"]
    assert soaked.overall["latency_p90_ms"]["signs-0.25"] > 0


def test_a_soak_shows_latency_and_temperature_over_time(soaked, capsys, tmp_path):
    first, *_, last = soaked.manifest.soak
    assert (first.temperature_c, first.throttled) == (50, "0x0")
    assert (last.temperature_c, last.throttled) == (82, "0x80008")
    assert first.minutes < 0.03 <= last.minutes
    assert 0 < last.p50_ms <= last.p90_ms
    assert soaked.manifest.throttled
    print_result(soaked)
    harness.report(soaked, out=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    for text in (capsys.readouterr().out, page):
        assert "Sustained run: p90" in text
        assert "began at 50 °C, and peaked at 82 °C" in text
        assert "slowed by its soft temperature limit" in text
    assert "Temperature over time" in page


def with_flags(result, flags, folder):
    """A copy as 0.2.0 stored it: with no soak, and with nothing but the flags to tell of them."""
    manifest = json.loads((shutil.copytree(result.path, folder) / "manifest.json").read_text())
    del manifest["soak"]
    manifest["timing"]["throttled"] = flags
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return harness.load(folder)


def test_a_throttled_run_says_so_and_gets_no_latency_verdict(soaked, capsys, tmp_path):
    healthy, throttled = (with_flags(soaked, one, tmp_path / one) for one in ("0x0", "0x50005"))
    words = "slowed by undervoltage and throttling"
    print_result(throttled)
    assert words in capsys.readouterr().out
    ranking = harness.rank(throttled, budget_ms=1e6)
    assert words in formats.as_json(ranking)
    assert ranking.table["within_budget"].isna().all()
    assert harness.rank(healthy, budget_ms=1e6).table["within_budget"].tolist() == [True]
    for pair in ((healthy, throttled), (throttled, healthy)):
        comparison = harness.compare(*pair)
        assert list(comparison.verdicts.query("metric == 'latency'")["verdict"]) == ["incomparable"]
        assert words in formats.as_json(comparison)
    append(tmp_path / "history", throttled, "same")
    assert "latency" not in set(read_history(tmp_path / "history")["metric"])
    with pytest.raises(AssertionError, match=f"cannot be checked. The Pi was {words}"):
        Measurement(throttled, "here").at_most(latency_p90_ms=1e6)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"soak": 1, "latency": False}, "Leave out"), ({"soak": float("nan")}, "from 0 to 1,440")],
)
def test_a_senseless_soak_is_refused(scenario, options, message):
    with pytest.raises(harness.InputError, match=message):
        harness.run(scenario, **options)

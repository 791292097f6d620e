import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

import harness
from harness.cli.app import app
from harness.metrics.scoring import Scoring
from harness.networks.catalog import load_networks
from harness.runner.plan import failure_meaning
from harness.sources.catalog import open_sources

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_python_example_runs(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", examples("python.md", "python")[0]],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.endswith("same\n")


def test_the_guide_leads_to_a_decision(tmp_path, monkeypatch):
    """Word for word, but on a few frames, one class and one condition."""
    monkeypatch.chdir(tmp_path)
    Path("small.yaml").write_text(
        "fps: 24\nobjects: [{kind: stop, at: [1900, 450]}]\n"
        "camera: {start: [1000, 550, 0], speed: 500, drive: [straight: 700]}"
    )
    harness.export("small.yaml", out="photos", format="voc")
    # With an alert that never warns, there is sure to be a silent failure.
    (network,) = load_networks(["signs-0.25"])
    meaning = failure_meaning(network, Scoring(classes=("stop",)))
    replace(network.alert, meaning=meaning, threshold=1.0).write(Path("mute.npz"))
    less = ["--conditions", "occluder:3", "--classes", "stop"]
    extra = {
        "limits": [*less, "--trials", "50", "--harshest", "5", "--alert", "mute.npz", "small.yaml"]
    }
    extra |= dict.fromkeys(("run", "nightly"), (*less, "--no-latency"))
    small = dict.fromkeys(("drive", "close-ups", "quick"), "small.yaml") | {"all": "clean"}
    said = {}
    for line in "".join(examples("choosing.md", "sh")).replace("\\\n", "").splitlines():
        _, command, *words = (small.get(word, word) for word in shlex.split(line))
        done = CliRunner().invoke(app, [command, *words, *extra.get(command, ())])
        assert done.exit_code == 0, (line, done.output, done.exception)
        said[command] = done.output
    assert re.search(r"Use signs-0.25 at confidence 0\.\d+: at 227 ms a frame", said["compare"])
    (reach,) = harness.load_limits("results/limits").reaches
    assert 0.8 < reach.low_m <= reach.distance_m <= reach.high_m < 3
    page = Path("choice.html").read_text()
    for words in ("Confirmed in time", "Greatest distance", "fails silently", "Rank correlation"):
        assert words in page


def test_the_robot_example_runs():
    frame = next(open_sources("sign-near")[0].clips[0].frames()).image
    names = {"camera": [frame] * 2, "slow_down": lambda: None}
    exec(examples("robot.md", "python")[0], names)
    assert names["track"].confirmed


def test_the_scenario_and_suite_examples_open(tmp_path):
    episodes = []
    for text in (*examples("scenarios.md", "yaml"), *examples("limits.md", "yaml")):
        (tmp_path / "example.yaml").write_text(text)
        episodes.append(harness.inspect(tmp_path / "example.yaml")["episodes"])
    assert episodes == [10, 10, 1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []

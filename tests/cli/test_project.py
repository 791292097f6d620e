"""One job, stated once: eyechart.toml, `init`, and a nightly run that repeats its baseline."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

import harness
from harness.api.project import job_for
from harness.cli.app import app
from harness.core.files import NETWORKS
from harness.runner.job import OPTIONS
from tests.degrading import dimmed
from tests.pytest_plugin.test_plugin import pytest_in


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_commands_take_the_same_options():
    commands = get_command(app).commands
    for command in (
        *map(commands.get, ("run", "nightly", "limits")),
        commands["alert"].commands["fit"],
    ):
        assert {parameter.name for parameter in command.params} >= OPTIONS.keys()


def test_the_command_line_wins_and_paths_are_the_files_own(here, tmp_path, monkeypatch):
    for folder in (".git", "photos", "deep"):
        os.mkdir(folder)
    Path("eyechart.toml").write_text(
        'sources = "photos"\nnetwork = ["signs-0.5"]\nno-cache = true\nseed = 3\nlabels = "a.txt"\n'
        'device = "tcp://127.0.0.1:9"\nmap = {Van = "car"}\n[limits]\nseed = 4\n'
    )
    monkeypatch.chdir("deep")
    job = job_for("run", (), {})
    assert (job.sources, job.networks, job.cache, job.seed) == (
        ("../photos",),
        ("signs-0.5",),
        False,
        3,
    )
    assert (job.labels, job.results, job.scoring.class_map) == (
        (Path("../a.txt"),),
        Path("../results"),
        {"Van": "car"},
    )
    assert job_for("limits", (), {}).seed == 4
    typed = job_for("run", ["zone"], {"project": True, "seed": 0, "latency": False})
    assert (typed.sources, typed.networks, typed.seed, typed.device) == (
        ("zone",),
        ("signs-0.5",),
        0,
        None,
    )
    assert job_for("run", ["zone"], {}).seed == 0  # a script that names its source reads no file


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("confidance = 0.5", "Did you mean 'confidence'"),
        ('confidence = "high"', "`confidence` takes a number"),
        ("seed = -1", "0 or more"),
        ("sources = photos", "line 1"),
        ('[tolerances]\nsensitivity = 0.1\nclasses = ["a"]', "Move it above"),
        ('network = "a"\nnetworks = "b"', "given twice"),
    ],
)
def test_a_mistake_in_the_file_is_named(here, text, message):
    Path("eyechart.toml").write_text(text)
    with pytest.raises(harness.InputError, match=message):
        harness.run()


def test_a_bare_nightly_repeats_the_baselines_whole_job(here, scenario):
    """The user's network and data have the names of built-in ones."""
    shutil.copytree(NETWORKS / "signs-0.25", "signs-0.25")
    harness.export(scenario, out="parking")
    options = {"conditions": "clean,fog:1", "seed": 2, "confidence": 0.6, "use_alerts": False}
    first = harness.nightly(Path("parking"), networks=Path("signs-0.25"), **options).result
    dimmed("signs-0.25", Path("signs-0.25"), 0.01)
    night = harness.nightly()
    assert night.result.manifest.job == first.manifest.job
    assert (night.exit_status(), night.comparison.notes) == (1, [])
    # The baseline kept its network, which has been timed in turn with the new one.
    assert night.result.manifest.timing["baseline"] == {
        "signs-0.25": first.manifest.networks[0].identity
    }
    assert night.result.latency["baseline_ms"].gt(0).all()


def test_a_baseline_cannot_name_code_outside_the_project(here, scenario):
    result = harness.run(scenario, networks="signs-0.25", latency=False)
    harness.promote(result.path)
    manifest = json.loads(Path("results/baseline/manifest.json").read_text())
    manifest["job"]["conditions"] = ["../other.py:function"]
    Path("results/baseline/manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(harness.InputError, match="not in this folder"):
        harness.nightly()


def test_a_strangers_repository_from_init_to_a_failing_gate(real, eyechart, tmp_path):
    for name in ("detect.tflite", "labelmap.txt"):
        shutil.copyfile(real / "models" / "ssd_v1_coco_uint8" / name, tmp_path / name)
    (tmp_path / "kitti").symlink_to(real / "data" / "kitti_tiny")
    assert 'networks = ["./detect.tflite"]' in eyechart("init", "--no-latency").stdout
    assert "now the baseline" in eyechart("nightly").stdout

    (tmp_path / "detect.tflite").rename(tmp_path / "best_v2.tflite")
    (tmp_path / "kitti").rename(tmp_path / "kitti_2027")
    project = (tmp_path / "eyechart.toml").read_text()
    (tmp_path / "eyechart.toml").write_text(
        project.replace("detect.", "best_v2.").replace("kitti", "kitti_2027")
    )
    (tmp_path / "best_v2.json").write_text('{"preprocessing": {"mean": 128, "std": 1024}}')
    assert re.match("Verdict: worse.*best_v2", eyechart("nightly", status=1).stdout, re.DOTALL)
    assert "FAILED eyechart::no_regression" in pytest_in(tmp_path, "--benchmark", status=1)


def test_only_paths_are_led_back_to_the_project_folder(here, monkeypatch):
    for folder in (".git", "fog", "day [2]"):
        os.mkdir(folder)
    Path("best.onnx").touch()
    Path("eyechart.toml").write_text(
        'sources = "day [2]"\nnetworks = "best.onnx@320"\nconditions = ["fog", "clean,a.py:haze"]\n'
    )
    monkeypatch.chdir("fog")
    job = job_for("run", (), {})
    assert (job.sources, job.networks) == (("../day [2]",), ("../best.onnx@320",))
    assert job.conditions == ("fog", "clean,../a.py:haze")


def test_init_writes_mappings_that_can_be_read_again(here):
    tolerances = {"signs-0.25": {"sensitivity": 0.02}}
    harness.init("zone", networks="signs-0.25", map={"stop": "halt"}, tolerances=tolerances)
    job = job_for("run", (), {})
    assert (job.scoring.class_map, job.tolerances) == ({"stop": "halt"}, (tolerances,))

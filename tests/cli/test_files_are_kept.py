"""Walks every command that writes, and aims it at its inputs and at strangers' files."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import harness
from harness.cli.app import app
from harness.core.files import NETWORKS
from sim_bridge.errors import SimulatorError
from tests.isolation import with_empty_disk
from tests.servers import ROOT

JOB = "-n signs-0.25 --no-latency"
RESULT_FILES = [
    "summary.csv",
    "frames.parquet",
    "report.html",
    "manifest.json",
    "pictures/row-0.jpg",
]
# Each command's words, and the files that a stranger has put where it would write.
STRANGERS = {
    "init": [
        ("init", [name])
        for name in ("eyechart.toml", "tests/test_eyechart.py", ".github/workflows/eyechart.yml")
    ],
    "run": [(f"run photos {JOB} --out o", [f"o/{name}"]) for name in RESULT_FILES],
    "score": [("score a --confidence 0.5 --out o --overwrite", ["o/summary.csv"])],
    "limits": [
        (f"limits photos {JOB} --out o", [f"o/{name}"])
        for name in ("silent.yaml", "silent/a.yaml", "limits.json")
    ],
    "nightly": [
        (f"nightly photos {JOB}", [f"results/{name}"])
        for name in ("nightly/report.html", "nightly/history.jsonl", "baseline/notes.txt")
    ],
    "promote": [("promote a", ["results/baseline/notes.txt"])],
    "bundle": [
        ("bundle signs-0.25 --out o", [f"o/{name}"])
        for name in ("card.json", "signs-0.25.tflite", "alert.npz")
    ],
    "compare": [(f"compare a a --out o.{end}", [f"o.{end}"]) for end in ("md", "json", "xml")],
    "report": [
        ("report a --out o.html", ["o.html"]),
        ("report a --plots o", ["o/points.png"]),
        ("report a --frames o.mp4", ["o.mp4"]),
        ("report a --frames o", ["o/signs-0.25/clean-0/000000-drive.jpg"]),
    ],
    "replay": [("replay a --latency-ms signs-0.25=9 --out o.csv", ["o.csv"])],
    "realism": [("realism a a --out o.csv", ["o.csv"])],
    "preview": [("preview photos", ["preview.png"]), ("preview photos --out o.mp4", ["o.mp4"])],
    "record": [("record photos", ["recording.eyerec"])],
    "export": [("export photos --out o", ["o/annotations.json"])],
    "suggest": [("suggest modelled --out o", ["o/annotations.json"])],
    "train": [("train --out o", [f"o/{name}"]) for name in ("card.json", "o.tflite", "float.json")],
    "keys": [("keys o", ["o/server.key"])],
    "alert fit": [(f"alert fit photos {JOB} --out o", ["o/signs-0.25.alert.npz"])],
    "alert study": [
        ("alert study -n signs-0.25 --out o", ["o/study.csv"]),
        ("alert study -n signs-0.25 --out o", ["o/study.md"]),
    ],
    "eyesim export": [("eyesim export drive.yaml --out o", ["o/scene.sim"])],
    "eyesim check": [("eyesim check --out o", ["o/overlay.png"])],
}
INPUTS = [
    f"run proj/pictures {JOB} --out proj",
    "score a --confidence 0.5 --out a",
    "compare a a --out a/manifest.json",
    "report a --out a/summary.csv",
    "replay a --latency-ms signs-0.25=9 --out a/summary.csv",
    "realism a a --out a/frames.parquet",
    "preview photos --out photos/0000001.png",
    "preview photos --out link.png",
    "preview film.mp4 --out film.mp4",
    "record drive.eyerec --out drive.eyerec",
    "record photos --out photos/0000001.xml",
]
READ_ONLY = {"inspect", "list", "serve sim", "serve robot", "cache info", "cache clear"}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Path("drive.yaml").write_text(
            "fps: 10\nobjects: [{kind: stop, at: [1900, 450]}]\n"
            "camera: {start: [1100, 550, 0], drive: [straight: 80]}"
        )
        harness.export("drive.yaml", out="photos", format="voc")
        harness.record("drive.yaml", out="drive.eyerec")
        harness.preview("drive.yaml", "film.mp4")
        harness.run(
            "drive.eyerec", networks="signs-0.25", conditions="clean,fog:5", latency=False, out="a"
        )
        harness.run(
            "film.mp4",
            networks="signs-0.25",
            reference="self",
            conditions="clean",
            latency=False,
            out="modelled",
        )
        Path("link.png").symlink_to("photos/0000001.png")
        shutil.copytree("photos", "proj/pictures")
        # As a failed run leaves it.
        harness.load("a").manifest.model_copy(update={"status": "running"}).write(Path("proj"))
    return folder


@pytest.fixture
def project(template, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "project", symlinks=True))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refusal(line):
    """The command must refuse, and leave every file as it was."""
    before = contents()
    error = CliRunner().invoke(app, shlex.split(line)).exception
    assert isinstance(error, harness.InputError | SimulatorError), (line, error)
    assert before.items() <= contents().items(), line
    return str(error)


def test_every_command_is_walked():
    def names(group, prefix=""):
        for name, command in group.commands.items():
            yield from (
                names(command, f"{name} ") if hasattr(command, "commands") else [prefix + name]
            )

    assert set(names(get_command(app))) == STRANGERS.keys() | READ_ONLY


@pytest.mark.parametrize(
    ("line", "names"), [case for own in STRANGERS.values() for case in own], ids=str
)
def test_a_strangers_file_is_left_alone(project, line, names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("Mine, and the only copy.")
    assert Path(names[0]).parts[0] in refusal(line)


@pytest.mark.parametrize("line", INPUTS)
def test_an_input_is_left_alone_even_with_overwrite(project, line):
    assert "input" in refusal(f"{line} --overwrite")


@pytest.mark.parametrize(
    "line",
    [
        "compare a a --out o.json",
        "compare a a --out o.xml",
        "replay a --latency-ms signs-0.25=9 --out o.csv",
        "preview drive.eyerec --out o.png",
        "preview drive.eyerec --out o.mp4",
    ],
)
def test_our_own_file_is_replaced_until_somebody_changes_it(project, line):
    words = shlex.split(line)
    assert [CliRunner().invoke(app, words).exit_code for _ in range(2)] == [0, 0]
    Path(words[-1]).write_bytes(b"my notes," + Path(words[-1]).read_bytes())
    assert "--overwrite" in refusal(line)
    assert CliRunner().invoke(app, [*words, "--overwrite"]).exit_code == 0


def test_overwriting_a_result_set_keeps_what_the_user_put_in_it(project):
    Path("a/pictures").mkdir(exist_ok=True)
    Path("a/pictures/holiday.jpg").write_text("mine")
    harness.run("photos", networks="signs-0.25", latency=False, out="a", overwrite=True)
    assert Path("a/pictures/holiday.jpg").read_text() == "mine"


def test_a_damaged_alert_blocks_neither_remedy(project):
    shutil.copytree(NETWORKS / "signs-0.25", "mine")
    Path("mine/alert.npz").write_text("damaged")
    assert "--no-alert" in refusal("run photos -n mine")
    assert harness.run("photos", networks="mine", use_alerts=False, latency=False).networks
    assert "too little to fit on" in refusal("alert fit photos -n mine")


FULL_DISK = """
import os, pathlib, shutil, harness

shutil.copytree("a", "disk/a")
pathlib.Path("disk/ballast").write_bytes(bytes(shutil.disk_usage("disk").free - 12288))
job = {"networks": "signs-0.25", "latency": False, "overwrite": True}
for write in (
    lambda: harness.run("photos", out="disk/a", **job),
    lambda: harness.preview("drive.eyerec", "disk/film.avi", conditions="noise"),
):
    try:
        write()
    except (harness.InputError, OSError) as error:
        print(error)
print(len(harness.load("disk/a").frames), *sorted(os.listdir("disk")))
"""


def test_a_full_disk_keeps_the_old_result_set_and_leaves_no_short_video(project):
    os.mkdir("disk")
    command = [*with_empty_disk("disk"), sys.executable, "-c", FULL_DISK]
    done = subprocess.run(
        command,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    result, video, left = done.stdout.splitlines()
    assert "No space left" in result
    assert "space" in video
    assert left == f"{len(harness.load('a').frames)} a ballast"

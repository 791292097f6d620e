import json
import subprocess
import sys

import cv2
import pytest

import harness
from tests.coco_files import write_coco


def test_run_prints_the_widths_side_by_side(eyechart, scenario, tmp_path):
    shown = eyechart(
        "run",
        scenario,
        "--network",
        "signs-0.*5",
        "--conditions",
        "clean,motion_blur:5",
        "--details",
    ).stdout
    rows = [line.split()[:2] for line in shown.splitlines()[3:6]]
    assert rows == [["signs-0.75", "0.7"], ["signs-0.5", "0.7"], ["signs-0.25", "0.7"]]
    assert shown.endswith("eyechart compare results/short-001\n")
    for words in (
        "motion_blur:5 (18.0 px smear)",
        "Sensitivity, mean over classes",
        "Clean, 8 frames",
        "Degraded, 8 frames",
        "False per frame",
        "AP50",
        "rPC",
        "Alert AUROC",
        "Points, with alert",
        "host only",
    ):
        assert words in shown
    assert (tmp_path / "results" / "short-001" / "summary.csv").is_file()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "quik"], "Did you mean 'quick'"),
        (["run", "nowhere/labels.json"], "no such file"),
        (["run", "--network", "signs-0.3"], "unknown network"),
        (["run", "--conditions", "mist"], "unknown condition"),
        (["run", "--confidence", "70"], "from 0 to 1"),
        (["run", "--map", "stop"], "from=to"),
        (["run", "--classes", "stpo"], "Did you mean 'stop'"),
        (["compare", "."], "not a result set"),
        (["train", "--width", "0"], "width multiplier"),
        (["preview", "--out", "sheet.gif"], "end it in"),
    ],
)
def test_bad_input_exits_2_with_one_message(eyechart, words, message):
    assert message in eyechart(*words, status=2).stderr


def test_no_class_in_common_shows_both_lists(eyechart, tmp_path):
    truth, _ = write_coco(tmp_path, [([(0, 0, 0, 9, 9, False)], [])])
    cv2.imwrite(str(tmp_path / "1.png"), cv2.UMat(20, 20, cv2.CV_8UC3))
    error = eyechart("run", truth, "-n", "signs-0.25", status=2).stderr
    assert "cat, dog, owl" in error
    assert "stop, give_way" in error


def test_score_and_inspect(eyechart, tmp_path):
    truth, found = write_coco(
        tmp_path,
        [([(0, 0, 0, 9, 9, False), (1, 20, 0, 9, 9, False)], [(0, 0, 0, 9, 9, 0.9)]), ([], [])],
    )
    assert "1/2" in eyechart("score", truth, found, "--out", "scored", "--details").stdout
    facts = json.loads(eyechart("inspect", truth, "--json").stdout)
    assert (facts["frames"], facts["boxes"], facts["missing_images"]) == (2, 2, ["1.png", "2.png"])


def test_list_shows_what_is_built_in(eyechart):
    shown = eyechart("list").stdout
    assert all(
        name in shown
        for name in ("quick", "full", "intersection", "signs-0.75", "lens_dirt", "m visibility")
    )


def test_a_sheet_of_every_condition_has_no_gaps(scenario, tmp_path):
    sheet = harness.preview(scenario, tmp_path / "all.png", conditions="all:3", frames=1)
    assert cv2.imread(str(sheet)).shape == (4 * 240, 4 * 320, 3)


def test_preview_writes_a_sheet_and_a_video(eyechart, scenario, tmp_path):
    eyechart("preview", scenario, "--conditions", "clean,fog:3,rain:3", "--frames", "2")
    assert cv2.imread(str(tmp_path / "preview.png")).shape == (480, 960, 3)
    eyechart("preview", scenario, "--out", "drive.mp4")
    assert cv2.VideoCapture(str(tmp_path / "drive.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 8


def imported_by(code, folder):
    script = f"{code}\nimport sys; print(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True, check=True
        ).stdout.split()
    )


def test_help_and_the_plugin_import_nothing_heavy(tmp_path):
    assert not imported_by("import harness.cli.app, harness.pytest_plugin", tmp_path) & {
        "numpy",
        "pandas",
        "cv2",
        "pydantic",
        "mujoco",
    }


def test_a_script_needs_no_main_guard_and_never_imports_torch(scenario, tmp_path):
    assert "torch" not in imported_by(
        f"import harness; harness.run({str(scenario)!r}, networks='signs-0.25', latency=False)",
        tmp_path,
    )

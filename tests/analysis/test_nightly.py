import shutil
from concurrent.futures import ThreadPoolExecutor

from typer.testing import CliRunner

import harness
from harness.analysis import history
from harness.cli.app import app
from harness.core.files import NETWORKS
from tests.coco_files import scored
from tests.degrading import dimmed


def test_baseline_regression_step_and_promotion(tmp_path, monkeypatch):
    def eyechart(*words, status=0):
        """In this process, whose workers have the plotting libraries loaded after the first."""
        done = CliRunner().invoke(app, words, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    monkeypatch.chdir(tmp_path)
    (tmp_path / "suite.yaml").write_text(
        "scenarios: [approach, zone]\nepisodes: 4\nframes: 4\nconditions: clean"
    )
    shutil.copytree(NETWORKS / "signs-0.25", tmp_path / "mine")
    words = ["nightly", "--network", "mine", "--no-latency"]
    assert "now the baseline" in eyechart(*words, "suite.yaml").stdout

    dimmed("signs-0.25", tmp_path / "mine", 0.05)
    shown = eyechart(*words, status=1).stdout
    first, second = sorted(path.name for path in (tmp_path / "results" / "nightly").glob("20*"))
    assert "Verdict: worse" in shown
    assert second in shown.partition("Steps in the history")[2]
    assert first not in shown.partition("Steps in the history")[2]
    assert "Verdict: worse" in (tmp_path / "results" / "nightly" / "report.html").read_text()

    eyechart("promote")
    assert "Verdict: same" in eyechart(*words).stdout
    (old,) = (tmp_path / "results").glob("baseline-*")
    assert harness.load(old).overall["sensitivity"].iloc[0] > 0.9


def test_runs_can_share_a_history(tmp_path):
    result = scored(tmp_path, [([(0, 0, 0, 9, 9, False)], [])])
    assert len(result.summary)
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda _: history.append(tmp_path / "history.jsonl", result, "same"), range(12)
            )
        )
    assert (history.read_history(tmp_path / "history.jsonl")["metric"] == "sensitivity").sum() == 12

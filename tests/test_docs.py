import re
import subprocess
import sys
from pathlib import Path

import pytest

import harness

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


def test_the_scenario_and_suite_examples_open(tmp_path):
    episodes = []
    for text in examples("scenarios.md", "yaml"):
        (tmp_path / "example.yaml").write_text(text)
        episodes.append(harness.inspect(tmp_path / "example.yaml")["episodes"])
    assert episodes == [10, 10]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []

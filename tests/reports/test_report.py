import csv
import shutil
from xml.etree import ElementTree

import cv2
import pytest
from playwright.sync_api import sync_playwright

import harness
from harness.analysis import history
from harness.conditions.variants import parse_conditions
from harness.core.drawing import write_video
from harness.core.writer import Writer
from harness.reports.comparison import verdict_page
from harness.reports.formats import as_junit, as_markdown
from harness.sources.catalog import open_all
from tests.coco_files import scored
from tests.degrading import losing_objects

HOSTILE = ["<script>document.title='run'</script>", "=1+1", "a|b $x_$ [red]"]


@pytest.fixture(scope="module")
def browser():
    chromium = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not chromium:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def opened(browser, path, width=1280):
    page, problems = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on(
        "request",
        lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url),
    )
    page.goto(path.as_uri())
    assert problems == []
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


@pytest.fixture(scope="module")
def result(scenario, tmp_path_factory):
    return harness.run(
        scenario,
        networks=["signs-0.5", "signs-0.25"],
        conditions="clean,fog,defocus",
        out=tmp_path_factory.mktemp("result"),
    )


def test_the_report_opens_offline_with_every_part(browser, result, tmp_path):
    history.append(tmp_path / "history.jsonl", result, "same")
    baseline = losing_objects(result, 0.1)
    path = harness.report(
        result,
        tmp_path / "report.html",
        baseline=baseline,
        history=tmp_path / "history.jsonl",
        plots=tmp_path / "plots",
        plot_format="svg",
    )
    opened(browser, path, width=375)
    page = opened(browser, path)
    assert "Verdict:" in page.inner_text("header")
    assert "Use signs-" in page.inner_text("header")
    assert page.locator(".gallery img").count() >= 2
    saved = {file.stem for file in (tmp_path / "plots").glob("*.svg")}
    assert saved >= {
        "accuracy-by-width",
        "latency-by-width",
        "conditions-2",
        "sensitivity-by-distance_m",
        "sensitivity-by-visible_share",
        "roc",
        "precision-recall",
        "points",
        "declaration-rate",
        "timeline-1",
        "latency-by-stage",
        "trend-sensitivity",
    }
    assert page.locator(".charts img").count() == len(saved)


@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text(browser, tmp_path, name):
    frames = [([(n, 0, 0, 9, 9, False)], [(n, 0, 0, 9, 9, 0.9)]) for n in range(3)]
    result = scored(tmp_path / "a", frames, HOSTILE, name=name)
    comparison = harness.compare(
        result, scored(tmp_path / "b", frames, HOSTILE, name=name, confidence=0.5)
    )
    page = opened(browser, harness.report(result, baseline=comparison))
    assert page.locator("script").count() == 0
    assert all(text in page.text_content("main") for text in HOSTILE)

    markdown = as_markdown(verdict_page(comparison))
    assert "<script>" not in markdown
    assert {
        line.replace("\\|", "").count("|") for line in markdown.splitlines() if line.startswith("|")
    } == {8}
    assert ElementTree.fromstring(as_junit(comparison)).find(".//testcase").get("classname") == name
    with (result.path / "summary.csv").open() as file:
        assert {row["network"] for row in csv.DictReader(file)} == {
            f"'{name}" if name == "=1+1" else name
        }


def test_annotated_frames_as_images_and_video(result, tmp_path):
    harness.annotate(result, tmp_path / "frames", conditions="fog")
    assert len(list((tmp_path / "frames").glob("signs-*/fog-*/*.jpg"))) == 2 * 3 * 8
    harness.annotate(result, tmp_path / "frames.mp4", networks="signs-0.25", conditions="clean")
    assert cv2.VideoCapture(str(tmp_path / "frames.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 8


def test_boxes_are_never_drawn_on_a_changed_source(scenario, tmp_path):
    mine = shutil.copy(scenario, tmp_path / "mine.yaml")
    result = harness.run(mine, networks="signs-0.25", latency=False, out=tmp_path / "result")
    mine.write_text(scenario.read_text() + "seed: 5\n")
    with pytest.raises(harness.InputError, match="no longer gives the frames"):
        harness.annotate(result, tmp_path / "frames")


def test_an_unlabelled_video_gets_a_timeline_of_its_warnings(browser, scenario, tmp_path):
    frame = next(open_all([scenario])[0].clips[0].frames([3]))
    (blurred,) = (variant.apply(frame, 0) for variant in parse_conditions(["motion_blur:5"]))
    write_video([frame.image] * 410 + [blurred] * 10, tmp_path / "drive.avi", 10, Writer("test"))
    result = harness.run(
        tmp_path / "drive.avi", networks="signs-0.25", latency=False, out=tmp_path / "result"
    )
    page = opened(browser, harness.report(result))
    assert "signs-0.25 on drive, clean: 10 warnings in 420 frames" in page.inner_text("main")
    assert "at 41.0 s" in page.locator("tbody tr", has_text="at 41.9 s").inner_text()

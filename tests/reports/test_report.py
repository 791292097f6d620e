import csv
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import cv2
import pytest
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

import harness
from harness.analysis import history
from harness.cli.app import app
from harness.conditions.variants import parse_conditions
from harness.core.drawing import write_video
from harness.core.writer import Writer
from harness.reports.charts import Chart
from harness.reports.comparison import verdict_page
from harness.reports.formats import as_junit, as_markdown
from harness.sources.catalog import open_all
from tests.coco_files import scored
from tests.degrading import losing_objects

TESTS = Path(__file__).parents[1]
BLANK_CHART = b'<svg xmlns="http://www.w3.org/2000/svg" width="4" height="3"/>'
HOSTILE = ["</script><script>document.title='run'</script><!--", "=1+1", 'a|b $x_$ [red] "&#?']


@pytest.fixture(scope="module")
def browser():
    chromium = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not chromium:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser):
    """Opens a report, which must fetch nothing, log nothing and fit its window."""
    page, problems = browser.new_page(), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on(
        "request", lambda one: one.url.startswith(("file:", "data:")) or problems.append(one.url)
    )

    def open_report(path, width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_report
    page.close()
    assert problems == []


@pytest.fixture(scope="module")
def result(scenario, tmp_path_factory):
    """Its alerts are muted on every other frame, so that some failures are silent."""
    run = harness.run(
        scenario,
        networks=["signs-0.5", "signs-0.25"],
        conditions="clean,fog,defocus",
        out=tmp_path_factory.mktemp("result"),
    )
    heard = run.frames["frame"] % 2 == 0
    muted = {"alert": run.frames["alert"] * heard, "warning": run.frames["warning"] & heard}
    return replace(run, frames=run.frames.assign(**muted))


@pytest.fixture(scope="module")
def report(result, tmp_path_factory):
    """With a baseline and a history, and with its plots beside it."""
    folder = tmp_path_factory.mktemp("report")
    history.append(folder / "history.jsonl", result, "same")
    return harness.report(
        result,
        folder,
        baseline=losing_objects(result, 0.1),
        history=folder / "history.jsonl",
        plots=folder / "plots",
        plot_format="svg",
    )


@pytest.fixture
def no_charts(monkeypatch):
    """For tests of other things, since drawing takes most of a small report's time."""
    monkeypatch.setattr(Chart, "render", lambda *_: BLANK_CHART)


@pytest.fixture(scope="module")
def regressed(tmp_path_factory):
    """Eight networks, of which seven regressed, and the last of them the most."""
    before = harness.load(TESTS.parent / "results" / "baseline")
    before = before.select(scenarios=["crowd", "zone"], variants=[("clean", 0), ("fog", 1)])
    after = losing_objects(before, 0.45, before.frames["network"] != before.networks[0])
    after = losing_objects(after, 1, before.frames["network"] == before.networks[-1])
    comparison = harness.compare(before, after)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Chart, "render", lambda *_: BLANK_CHART)
        return comparison, harness.report(
            after, tmp_path_factory.mktemp("worse"), baseline=comparison
        )


def rows_of(table):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    return {name: others for name, *others in table.locator("tbody tr").evaluate_all(cells)}


def cards(page):
    while page.is_visible("#gallery .more"):
        page.click("#gallery .more")
    return page.locator("#gallery .card").all_inner_texts()


def test_the_report_opens_offline_with_every_part(opened, report):
    opened(report, width=375)
    page = opened(report, width=1920)
    assert "Verdict:" in page.inner_text("header")
    assert "8 frames of 2 episodes, in 7 variants" in page.inner_text("header")
    assert "make 56 frames for each network" in page.inner_text("header")
    assert all(word in page.inner_text("#terms") for word in ("rPC", "λ", "Oracle", "Pareto"))
    saved = {file.stem: file for file in (report.parent / "plots").glob("*.svg")}
    assert saved.keys() >= {
        "accuracy-by-width",
        "latency-by-width",
        "conditions-2",
        "sensitivity-by-distance_m",
        "sensitivity-by-visible_share",
        "sensitivity-by-confidence-1",
        "class-precision-recall-2",
        "roc",
        "precision-recall",
        "points",
        "declaration-rate",
        "timeline-1",
        "latency-by-stage",
        "trend-sensitivity",
    }
    assert all(words in saved["timeline-1"].read_text() for words in ("λ = 0.5", "warns above"))


def test_the_summary_reads_without_the_script(browser, report):
    page = browser.new_page(java_script_enabled=False, color_scheme="dark")
    page.goto(report.as_uri())
    shown = page.inner_text("body")
    for words in ("Verdict:", "Confidence in use", "silent failures", "defocus", "need JavaScript"):
        assert words in shown
    assert page.locator("select:visible, button:visible").count() == 0
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 29)"
    page.close()


def test_a_cell_leads_to_its_failed_frames_by_keyboard(opened, report, result):
    page, name = opened(report), result.networks[0]
    heat = page.locator(f"#conditions table[aria-label='{name}']")
    means = result.by("condition", "severity").query("network == @name and severity > 0")
    means = means.groupby("condition", observed=True)["sensitivity"].mean().sort_values()
    assert [(row, cells[-1]) for row, cells in rows_of(heat).items()] == [
        (row, f"{mean:.2f}") for row, mean in (*means.items(), ("mean", means.mean()))
    ]
    heat.locator("a").first.focus()
    for key in (*["ArrowRight"] * 4, "Enter"):
        page.keyboard.press(key)
    worst = means.index[0]
    failed = result.frames.query("network == @name and condition == @worst and severity == 5")
    page.wait_for_selector(f"[role=status]:has-text('{failed['failure'].sum()} failed frames')")
    assert all(f"{worst}:5" in card and name in card for card in cards(page))

    page.focus("#gallery [role=status]")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    titles = page.locator("#viewer .panel b").all_inner_texts()
    assert titles == ["clean", f"{worst}:5", *result.networks]
    clean, *degraded = page.locator("#viewer image").evaluate_all(
        "all => all.map(one => one.href.baseVal)"
    )
    assert len({clean, *degraded}) == 2
    assert report.read_text().count(clean) == report.read_text().count(degraded[0]) == 1
    assert page.locator("#viewer .own .box.missed").count() >= 1
    first = page.inner_text("#viewer-title")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#viewer-title") != first
    page.keyboard.press("Escape")
    assert page.evaluate("document.activeElement.className") == "open"


def test_each_filter_gives_just_its_frames(opened, report, result):
    page, name = opened(report), result.networks[1]
    frames = result.frames.query("network == @name and failure and picture.notna()")
    missed = result.objects(name).query("not found")
    label = missed["label"].iloc[0]
    places = frames.index - result.evaluations[name].frames.index[0]
    for control, value, expected in (
        ("condition", "fog", frames["condition"] == "fog"),
        ("condition", "defocus:5", (frames["condition"] == "defocus") & (frames["severity"] == 5)),
        ("outcome", "warned", frames["warning"]),
        ("outcome", "silent", ~frames["warning"]),
        ("label", label, places.isin(missed.loc[missed["label"] == label, "frame"])),
        ("slice", "20 to 40 px tall", places.isin(missed.query("20 <= height_px < 40")["frame"])),
    ):
        page.click("#gallery [name=clear]")
        page.select_option("#gallery [name=network]", name)
        page.select_option(f"#gallery [name={control}]", value)
        assert len(cards(page)) == expected.sum() > 0, value
    page.check("#gallery [name=beside]")
    assert all(card.startswith("clean") for card in cards(page))
    counts = rows_of(page.locator("#frames .tables"))
    silent = result.frames.query("network == @name and failure and not warning")
    assert counts["silent failures"][1].startswith(f"{len(silent)} of ")


def test_every_figure_that_shows_a_mistake_leads_to_a_frame(opened, report):
    page = opened(report)
    links = page.locator("td[class^=shade] a").evaluate_all(
        "all => all.filter(one => parseFloat(one.text) < 0.995).map(one => one.hash)"
    )
    shown = page.evaluate(
        """links => links.map(link => {
            history.replaceState(null, "", link);
            dispatchEvent(new Event("hashchange"));
            return document.querySelectorAll("#gallery .card image").length;
        })""",
        links,
    )
    assert len(links) > 10
    assert [link for link, count in zip(links, shown, strict=True) if not count] == []


def test_the_sliders_give_what_scoring_again_gives(opened, report, result, tmp_path):
    page, name = opened(report), result.networks[1]
    page.select_option("#sliders select", name)

    def moved(slider, threshold):
        part = page.locator(f"[data-slider={slider}]")
        part.locator("input").evaluate(
            """(range, wanted) => {
                for (range.value = 0; range.ariaValueText != wanted && range.value != range.max; ) {
                    range.stepUp();
                    range.dispatchEvent(new Event("input"));
                }
            }""",
            f"{threshold:.2f}",
        )
        return {row: cells[1] for row, cells in rows_of(part.locator("table").first).items()}

    for confidence in (0.1, 0.93):
        again = harness.score(result.path, confidence=confidence, out=tmp_path / str(confidence))
        row = again.overall.loc[name]
        assert moved("detector", confidence) == {
            "Sensitivity": f"{row['sensitivity']:.3f}",
            "Objects found": f"{row['hits']:.0f}",
            "False per frame": f"{row['false_per_frame']:.3f}",
            "False detections": f"{row['false_detections']:.0f}",
            "Precision": f"{row['precision']:.3f}",
            "Failed frames": f"{row['failures']:.0f}",
            "Points, no alert": f"{row['points']:.3f}",
        }
        classes = again.per_class(name).query("objects > 0").iloc[:, :4].to_numpy()
        assert rows_of(page.locator("#sliders details")) == {
            label: [*map(str, counts)] for label, *counts in classes
        }
    frames = result.frames.assign(warning=result.frames["alert"] > 0.2)
    row = replace(result, frames=frames).overall.loc[name]
    assert moved("alert", 0.2) == {
        "Silent failures": f"{row['failures'] * (1 - row['true_warning_rate']):.0f}",
        "Failed frames warned of": f"{row['true_warning_rate']:.1%}",
        "Good frames warned of": f"{row['false_warning_rate']:.1%}",
        "Warned frames": f"{row['frames'] * row['warning_rate']:.0f}",
        "Points, with alert": f"{row['points_with_alert']:.3f}",
    }


def test_two_networks_on_one_class_get_the_interval_that_compare_gives(opened, regressed):
    comparison, path = regressed
    page, result = opened(path), comparison.b
    first, second = result.networks[:2]
    verdicts = harness.compare(result.select([first]), result.select([second])).verdicts
    row = verdicts.query("metric == 'class_sensitivity'").dropna(subset="low").iloc[0]
    page.select_option("#rivals [name=first]", second)
    page.select_option("#rivals [name=second]", first)
    page.select_option("#rivals [name=label]", row["label"])
    assert page.locator("#rivals tbody tr").first.locator("td").all_inner_texts()[1:4] == [
        f"{row['b']:.3f}",
        f"{row['a']:.3f}",
        f"{row['change']:+.3f} ({row['low']:+.3f} to {row['high']:+.3f})",
    ]


def test_the_verdict_names_every_regressed_network(opened, regressed):
    comparison, path = regressed
    page, names = opened(path, width=375), comparison.b.networks
    lines = page.locator("#verdict.failed .regressed").all_inner_texts()
    named = [line.partition(",")[0].partition(" ")[0] for line in lines]
    assert (named[0], sorted(named)) == (names[-1], sorted(names[1:]))
    assert not any(f"Use {name} " in page.text_content("header") for name in named)
    assert page.locator("#changes h3").count() == len(named)
    before, after = page.locator("#changes .card").first.locator(".panel").all()
    assert (before.locator(".box.hit").count() > 0, after.locator(".box.hit").count()) == (True, 0)

    swiped = page.locator("#the-choice .scroller").first
    swiped.evaluate("table => table.scrollLeft = 500")
    assert swiped.locator("tbody th").first.bounding_box()["x"] >= 0
    page.set_viewport_size({"width": 1920, "height": 800})
    assert swiped.evaluate("table => table.scrollWidth <= table.clientWidth")


def test_paper_keeps_every_column_and_fold(opened, regressed, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext, of Poppler, on PATH")
    page = opened(regressed[1])
    cells = page.locator(".table:not(.on-paper) :is(th, td), summary").all_text_contents()
    page.pdf(path=tmp_path / "page.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "page.pdf", "-"], text=True)
    printed, shown = (Counter(re.findall(r"[A-Za-z]+|\d+", one)) for one in (text, " ".join(cells)))
    assert shown.total() > 5000
    assert shown - printed == Counter()
    assert page.locator("details[open]").count() == 0


@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text(opened, tmp_path, name, request):
    if name != HOSTILE[0]:
        request.getfixturevalue("no_charts")
    frames = [([(n, 0, 0, 9, 9, False)], [(n, 0, 0, 9, 9, 0.6)]) for n in range(3)]
    result = scored(tmp_path / "b", frames, HOSTILE, name=name, confidence=0.7)
    before = scored(tmp_path / "a", frames, HOSTILE, name=name, confidence=0.5)
    comparison = harness.compare(before, result)
    page = opened(harness.report(result, baseline=comparison))
    assert (page.locator("script").count(), page.title()[:8]) == (2, "eyechart")
    assert page.locator("#gallery [name=label] option").all_text_contents()[1:] == sorted(HOSTILE)
    page.locator("#classes tr", has_text=name).get_by_role("link").first.click()
    page.wait_for_selector("[role=status]:focus")
    (card,) = cards(page)
    assert f"missed {name}\n" in card
    page.click("#gallery .card")
    assert f"missed {name}, seen only at confidence 0.600" in page.inner_text("#viewer")

    markdown = as_markdown(verdict_page(comparison))
    assert "<script>" not in markdown
    assert {
        line.replace("\\|", "").count("|") for line in markdown.splitlines() if line.startswith("|")
    } == {6, 8}
    assert ElementTree.fromstring(as_junit(comparison)).find(".//testcase").get("classname") == name
    with (result.path / "summary.csv").open() as file:
        assert {row["network"] for row in csv.DictReader(file)} == {
            f"'{name}" if name == "=1+1" else name
        }


def test_an_earlier_release_s_picture_gets_no_second_boxes(opened, tmp_path, no_charts):
    page = opened(harness.report(TESTS / "formats" / "v1" / "result", tmp_path))
    card = page.locator("#gallery .card").first
    assert (card.locator("image").count(), card.locator(".box").count()) == (1, 0)


def test_the_options_narrow_the_page(result, tmp_path, no_charts):
    words = ["report", result.path, "--baseline", result.path, "--out", f"{tmp_path}/new/"]
    words += ["--network", "signs-0.25", "--conditions", "fog"]
    assert CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False).exit_code == 0
    text = (tmp_path / "new" / "report.html").read_text()
    assert [one in text for one in ("signs-0.25", "fog:5", "Verdict: same")] == [True] * 3
    assert [one in text for one in ("signs-0.5", "defocus", "Left out")] == [False] * 3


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


def test_an_unlabelled_video_gets_a_timeline_of_its_warnings(opened, scenario, tmp_path):
    frame = next(open_all([scenario])[0].clips[0].frames([3]))
    (blurred,) = (variant.apply(frame, 0) for variant in parse_conditions(["motion_blur:5"]))
    write_video([frame.image] * 110 + [blurred] * 10, tmp_path / "drive.avi", 10, Writer("test"))
    result = harness.run(
        tmp_path / "drive.avi",
        networks="signs-0.25",
        latency=False,
        out=tmp_path / "result",
    )
    page = opened(harness.report(result))
    assert "signs-0.25 on drive, clean: 10 warnings in 120 frames" in page.inner_text("main")
    assert "at 11.0 s" in page.locator("tbody tr", has_text="at 11.9 s").text_content()
    assert page.locator("#gallery .card", has_text="Warned").count() >= 3

"""Which source a name means, and what each source is called."""

import json
import os
import shutil
from pathlib import Path

import pytest

import harness
from harness.core.errors import InputError
from harness.sources.catalog import open_all, open_sources, source_path, stored_name
from tests.sources.datasets import writers
from tests.sources.datasets.writers import WRITERS, frames_of, image, write

FRAMES = [(image(0), [("stop", 3, 4, 20, 30)]), (image(1), [("parking", 5, 5, 30, 30)])]
LATIN = [os.fsdecode(b"caf\xe9"), os.fsdecode(b"caf\xe8")]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_folder_with_a_built_in_name_is_never_passed_over():
    for name in ("parking", "quick"):
        write(Path(name, "a.png"), image(0))
    with pytest.raises(InputError, match=r"Write \./parking .* builtin:parking"):
        open_all(["parking"])
    assert [open_all([name])[0].labelled for name in ("./parking", Path("parking"))] == [False] * 2
    assert open_all(["builtin:parking"])[0].labelled
    assert all(source.labelled for source in open_all([]))
    with pytest.raises(InputError, match="no such file"):
        open_all([Path("zone")])
    with pytest.raises(InputError, match="Did you mean 'parking'"):
        open_all(["builtin:parkin"])


def test_a_suite_entry_that_could_be_either_is_refused(scenario):
    shutil.copy(scenario, "zone")
    with pytest.raises(InputError, match=r"suite.yaml:1: .*builtin:zone"):
        open_all([write(Path("suite.yaml"), "scenarios: [zone]")])
    sources = open_all([write(Path("suite.yaml"), "scenarios: [./zone, 'builtin:zone']")])
    assert len({source.name for source in sources}) == 2
    assert sources[0].files == (Path("zone"), Path("suite.yaml"))


@pytest.mark.parametrize("name", ["parking", "builtin:zone", "~x", "file:a", LATIN[0]])
def test_a_stored_path_stays_that_path(name):
    Path(name).mkdir()
    stored = stored_name(Path(name).absolute())
    assert stored.encode()
    assert source_path(stored).samefile(name)
    assert stored_name(stored) == stored


def test_stored_names(tmp_path):
    assert stored_name("parking") == "builtin:parking"
    assert stored_name(tmp_path / "parking") == "./parking"
    assert stored_name("../other") == str(tmp_path.parent / "other")


def test_sources_of_one_name_are_named_by_path(scenario):
    for top in ("a/test", "b/test", "b/all"):
        writers.voc(Path(top), FRAMES)
    recordings = [harness.record("a/test", out=name, workers=1) for name in ("x", "y")]
    sources = open_all(["a/test", "b/test", "b/all", *recordings])
    names = ["a/test", "b/test", "b/all", "x.eyerec/test", "y.eyerec/test"]
    assert [source.name for source in sources] == names
    assert [next(source.clips[0].frames()).info.scenario for source in sources] == names
    options = {"networks": "signs-0.25", "latency": False, "workers": 1, "out": "out"}
    summary = harness.run("a/test", "b/test", "b/all", **options).summary
    assert set(summary["scenario"]) == {"all", *names[:3]}


@pytest.mark.parametrize(
    "twice", [("set", "./set"), ("set", "link"), ("set", "set/data.yaml"), ("zone", "full")]
)
def test_the_same_source_twice_is_refused(twice):
    writers.yolo(Path("set"), FRAMES)
    Path("link").symlink_to("set")
    with pytest.raises(InputError, match="given twice"):
        open_all(twice)


@pytest.mark.parametrize("writer", WRITERS)
def test_any_format_reads_in_a_folder_whose_name_is_not_utf8(writer):
    labels = writer(Path("set"), FRAMES).relative_to("set")
    Path("set").rename(LATIN[0])
    (source,) = open_sources(LATIN[0])
    infos = [frame.info for frame in frames_of(LATIN[0])]
    assert [len(info.truth) for info in infos] == [1, 1]
    assert json.dumps([source.name, infos], ensure_ascii=False).encode()
    assert labels in {Path(os.path.relpath(one, LATIN[0])) for one in source.files}


def test_files_whose_names_are_not_utf8_stay_distinct(scenario):
    for name, (pixels, boxes) in zip(LATIN, FRAMES, strict=True):
        write(Path("set", f"{name}.png"), pixels)
        write(Path("set", f"{name}.xml"), writers.voc_text(boxes))
        write(Path("set", f"spare {name}.png"), pixels)
        writers.write_video(Path("a.mkv"), [pixels]).rename(f"{name}.mkv")
        shutil.copy(scenario, f"{name}.yaml")
    sources = open_all(["set", *(name + suffix for name in LATIN for suffix in (".mkv", ".yaml"))])
    infos = [frame.info for source in sources for frame in source.clips[0].frames()]
    assert len({(info.scenario, info.episode) for info in infos}) == 8
    assert json.dumps([infos, sources[0].clips[0].notes], ensure_ascii=False).encode()


def test_a_source_lists_the_images_that_it_reads():
    labels = writers.coco(Path("set"), FRAMES)
    files = {path.absolute() for path in open_sources(labels)[0].files}
    assert files == {path for path in Path("set").absolute().rglob("*") if path.is_file()}


@pytest.mark.parametrize("writer", WRITERS)
def test_classes_that_differ_only_in_case_stay_two(writer, monkeypatch):
    monkeypatch.setattr(writers, "CLASSES", ("K", "k"))
    writer(Path("set"), [(image(0), [("k", 3, 4, 20, 30), ("K", 5, 5, 30, 30)])])
    assert open_sources("set")[0].classes == ("K", "k")
    assert [box.label for box in frames_of("set")[0].info.truth] == ["k", "K"]
    assert "'K' and 'k' are separate" in open_sources("set")[0].clips[0].notes[0]

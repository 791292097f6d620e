import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

import harness
from harness.core.files import NETWORKS
from harness.networks.catalog import load_networks, load_reference
from harness.reports.formats import as_json, as_junit
from harness.reports.terminal import print_result
from harness.runner import pipeline
from harness.sources.catalog import open_sources
from tests.degrading import dimmed

SMALL, LARGE = "signs-0.25", "signs-0.5"
OPTIONS = {"conditions": "clean,occluder:5,fog:5", "latency": False}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, scenario):
    """The same eight photos, with labels and without."""
    folder = tmp_path_factory.mktemp("reference")
    harness.export(scenario, out=folder / "labelled")
    shutil.copytree(folder / "labelled" / "images", folder / "bare")
    return folder


@pytest.fixture(scope="module")
def run(folder):
    def run(source="bare", networks=SMALL, **options):
        return harness.run(folder / source, networks=networks, results=folder, **OPTIONS | options)

    return run


@pytest.fixture(scope="module")
def referred(run):
    return run(reference=LARGE)


def test_model_made_labels_give_the_figures_of_real_ones(run, referred):
    real = run("labelled")
    for result in (referred, run(reference="self")):
        assert list(result.summary) == list(real.summary)
        got, wanted = (one.by("condition") for one in (result, real))
        assert got["objects"].tolist() == wanted["objects"].tolist()
        assert got["hits"].to_numpy() == pytest.approx(wanted["hits"].to_numpy(), abs=2)
        assert got["hits"][1] < got["hits"][0] / 2  # the occluder knew where the objects are
        for pair in ((real, result), (result, real)):
            assert harness.compare(*pair).exit_status() == 2


def test_every_output_says_whose_the_labels_are(referred, capsys):
    print_result(referred)
    ranking, comparison = harness.rank(referred), harness.compare(referred, referred)
    outputs = [write(one) for write in (as_json, as_junit) for one in (ranking, comparison)]
    outputs.append(harness.report(referred, baseline=referred).read_text())
    assert "Worth labelling" in outputs[-1]
    for output in (capsys.readouterr().out, *outputs):
        assert "Model-labelled" in output
        assert "cannot see is not counted" in output


def test_the_reference_runs_once_on_clean_frames_and_is_cached(run, referred, monkeypatch):
    computed, finished = [], pipeline.Pipeline._finished

    def counting(self, units):
        for index, result in finished(self, units):
            computed.append(result.computed)
            yield index, result

    monkeypatch.setattr(pipeline.Pipeline, "_finished", counting)
    run(reference=LARGE)
    assert sum(computed) == 0
    # Only the occluder's pixels follow the labels, and the reference's clean answers are known.
    run(networks=LARGE, reference="self", conditions="clean", use_alerts=False)
    assert sum(computed) == 0


def test_each_network_is_scored_on_its_own_boxes(run):
    options = {"reference": "self", "conditions": "clean,fog:5"}
    both, alone = run(networks=[LARGE, SMALL], **options), run(**options)
    assert both.overall.loc[SMALL].equals(alone.overall.loc[SMALL])
    assert set(both.truth["labelled_for"]) == {LARGE, SMALL}
    ranking = harness.rank(both)
    assert ranking.recommended == []
    assert "larger network" in ranking.advice[0]


def test_the_reference_is_no_rival(run):
    ranking = harness.rank(run(networks=[LARGE, SMALL], reference=LARGE))
    assert ranking.recommended == []
    assert f"{LARGE} is the reference, so these labels cannot judge it." in ranking.advice


@pytest.mark.parametrize("reference", ["self", LARGE])
def test_the_gate_catches_a_damaged_network(folder, tmp_path, reference):
    shutil.copytree(NETWORKS / SMALL, tmp_path / "mine")
    options = {"networks": tmp_path / "mine", "reference": reference, "results": tmp_path}
    harness.nightly(folder / "bare", use_alerts=False, **OPTIONS | options)
    dimmed(SMALL, tmp_path / "mine", 0.02)
    night = harness.nightly(results=tmp_path, project=False)  # it repeats the baseline's job
    assert night.result.manifest.reference.name == reference
    assert night.exit_status() == 1
    assert any("is sure of no object" in one for one in night.result.manifest.notes) == (
        reference == "self"
    )


def test_real_labels_are_kept(run, folder):
    assert run("labelled", reference=LARGE).manifest.reference is None
    sources = folder / "labelled", folder / "bare"
    mixed = harness.run(*sources, networks=SMALL, reference=LARGE, results=folder, **OPTIONS)
    assert mixed.manifest.reference.scenarios == ("bare",)
    assert mixed.truth.groupby("scenario")["label_confidence"].count().astype(bool).tolist() == [
        0,
        1,
    ]


def test_what_the_reference_does_not_know_is_not_scored(run, referred):
    (network,) = load_networks([LARGE], alerts=False)
    known = referred.truth["label"].iloc[0]
    narrow = replace(
        network, classes=tuple(one if one == known else None for one in network.classes)
    )
    result = run(reference=narrow, conditions="clean")
    assert result.evaluations[SMALL].classes == [known]
    for options, words in (
        ({"reference": "eyebots-0.25"}, "the reference eyebots-0.25 have no class in common"),
        ({"reference": "signs-*"}, "that is 4 networks"),
        ({"reference": "slef"}, "unknown network 'slef'"),
    ):
        with pytest.raises(harness.InputError, match=words):
            run(**options)


def test_the_references_label_file_comes_last(real):
    models = real / "models"
    ssd, ssd_labels = (
        models / "ssd_v1_coco_uint8" / one for one in ("detect.tflite", "labelmap.txt")
    )
    coco = models / "yolov8n_coco_int8" / "labels.txt"
    reference, left = load_reference(models / "yolox_nano", [ssd], [ssd_labels, coco])
    assert (reference.labels, left, reference.confidence) == (coco, [ssd_labels], 0.25)


def test_suggested_frames_are_exported_with_their_boxes(referred, folder, tmp_path):
    clean = referred.detections["condition"] == "clean"
    missing = referred.detections[~clean | (referred.detections["row"] != 5)]
    chosen = harness.suggest(replace(referred, detections=missing), 3, out=tmp_path / "out")
    assert len(chosen) == 3
    assert chosen["frame_id"][0] == 5
    assert "Model-labelled" in (tmp_path / "out" / "README.md").read_text()
    (source,) = open_sources(tmp_path / "out")
    for frame, row in zip(
        source.clips[0].frames(), chosen.sort_values("frame_id").itertuples(), strict=True
    ):
        assert np.array_equal(frame.image[..., ::-1], cv2.imread(str(folder / "bare" / row.file)))
        boxes = referred.truth.query(f"frame_id == {row.frame_id} and not ignore")
        assert [box.x1 for box in frame.info.truth] == pytest.approx(boxes["x1"].tolist())
    assert json.loads((tmp_path / "out" / "annotations.json").read_text())["annotations"]


def test_a_video_shows_flicker_and_counts_only_the_chosen_classes(folder, tmp_path, capsys):
    photo = cv2.imread(str(min((folder / "bare").iterdir())))
    video = cv2.VideoWriter(
        str(tmp_path / "v.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, (320, 240)
    )
    for shown in "##.##..##.......#":  # the last gap is too long to be a flicker
        video.write(photo * (shown == "#"))
    video.release()
    options = {"networks": SMALL, "latency": False, "results": tmp_path}
    result = harness.run(tmp_path / "v.avi", **options)
    assert result.flicker()[["sightings", "flickers"]].values.tolist() == [[6, 2]]
    print_result(result)
    shown = capsys.readouterr().out
    assert "7 detections" in shown
    assert "flicker 33.3%" in shown
    seen = result.detections.query("confidence > 0.7")["label"].iloc[0]
    other = next(name for name in result.evaluations[SMALL].classes if name != seen)
    print_result(harness.run(tmp_path / "v.avi", classes=other, **options))
    assert ": 0 detections" in capsys.readouterr().out
    with pytest.raises(harness.InputError, match="its labels are not a model's"):
        harness.suggest(result)

"""The oddities of each format, and of real images."""

import base64
import json
import unicodedata

import cv2
import numpy as np
import pytest

import harness
from harness.core.errors import InputError
from harness.core.images import encode_image
from harness.sources.catalog import open_sources
from harness.sources.datasets.recognise import read_data_set
from tests.sources.datasets import writers
from tests.sources.datasets.writers import frames_of, image, voc_text, write, write_video

BOX = ("stop", 4, 8, 24, 20)
FRAMES = [(image(0), [BOX]), (image(1), [])]


def truth_of(path, images=None):
    return [[box[:7] for box in frame.info.truth] for frame in frames_of(path, images)]


def test_grey_transparent_and_deep_images_become_8_bit_rgb(tmp_path):
    rgb = image(0)
    bgr = rgb[..., ::-1]
    cv2.imwrite(str(tmp_path / "1.png"), np.dstack([bgr, rgb[..., 0]]))
    cv2.imwrite(str(tmp_path / "2.png"), bgr.astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "10.png"), rgb[..., 0])
    read = [frame.image for frame in frames_of(tmp_path)]
    assert np.array_equal(read, [rgb, rgb, rgb[..., [0, 0, 0]]])


def test_voc_pairs_by_file_name_and_counts_images_without_xml(tmp_path):
    write(tmp_path / unicodedata.normalize("NFD", "é v1.2.png"), image(0))
    write(tmp_path / "other.png", image(1))
    part = "<difficult>1</difficult><part><name>head</name><bndbox><xmin>1</xmin></bndbox></part>"
    write(tmp_path / "é v1.2.xml", voc_text([BOX], "other.png", extra=part))
    assert truth_of(tmp_path) == [[], [(*BOX, True, "stop")]]
    result = harness.run(
        tmp_path, networks="signs-0.25", latency=False, workers=1, out=tmp_path / ".out"
    )
    assert "count as having no objects: other.png" in result.manifest.notes[0]


def test_the_voc_devkit_leaves_out_its_unlabelled_images(tmp_path):
    (tmp_path / "ImageSets").mkdir()
    for name in "ab":
        write(tmp_path / "JPEGImages" / f"{name}.png", image(0))
    write(tmp_path / "Annotations" / "renamed.xml", voc_text([BOX], "a.png"))
    assert len(frames_of(tmp_path)) == 1
    assert "in what was read: JPEGImages/b.png" in read_data_set(tmp_path).notes[0]


def test_splits_with_the_same_file_names_stay_apart(tmp_path):
    for split in ("test", "train"):
        writers.voc(tmp_path / split, FRAMES[:1])
    assert [frame.info.episode for frame in frames_of(tmp_path)] == [
        "test/000000.png",
        "train/000000.png",
    ]


def test_two_label_files_for_one_image_need_a_choice(tmp_path):
    path = writers.coco(tmp_path, FRAMES)
    write(path.with_name("keypoints.json"), path.read_text())
    with pytest.raises(InputError, match="Name the one label file"):
        open_sources(tmp_path)


def test_coco_with_stale_paths_crowds_and_images_elsewhere(tmp_path):
    path = writers.coco(tmp_path, FRAMES)
    content = json.loads(path.read_text())
    content["images"][0]["file_name"] = "C:\\Users\\lab\\000000.png"
    content["annotations"][0]["iscrowd"] = "1"
    write(path, content)
    moved = (tmp_path / "images").rename(tmp_path / "far away")
    assert truth_of(path, moved) == [[(*BOX, True, "stop")], []]


@pytest.mark.parametrize(
    "val", ["../valid/images", "/content/set/valid/images", "[valid/images]", "list.txt"]
)
def test_a_yolo_config_finds_its_validation_split(tmp_path, val):
    for split, line in (("valid", "1 0.25 0.25 0.5 0.25 0.5 0.75"), ("train", "0 .5 .5 1 1")):
        write(tmp_path / split / "images" / "a.rf.1.png", image(0))
        write(tmp_path / split / "labels" / "a.rf.1.txt", line)
    write(tmp_path / "valid" / "images" / "background.png", image(1))
    write(tmp_path / "list.txt", "./valid/images/a.rf.1.png\n./valid/images/background.png\n")
    config = write(tmp_path / "data.yaml", f"train: ../train/images\nval: {val}\nnames: [yes, no]")
    assert truth_of(config) == [[("no", 16, 12, 32, 36, False, "")], []]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 32 24 10 10", "run from 0 to 1"),
        ("2 .5 .5 .1 .1", "class 2 has no name"),
        ("0 0,5 0,5 0,1 0,1", "'.' for decimals"),
        ("0 .9 .5 .5 .4 .4", "has 6 columns"),
        ("0 .5 .5 .1 .1 1.4", "has 6 columns"),
        ("0 .5 .5 .1", "has 4 columns"),
        ("stop .5 .5 .1 .1", "whole number"),
    ],
)
def test_a_bad_yolo_line_is_named(tmp_path, line, cause):
    write(tmp_path / "a.png", image(0))
    write(tmp_path / "classes.txt", "stop\nparking\n")
    write(tmp_path / "a.txt", f"\n{line}")
    with pytest.raises(InputError, match=f"a.txt:2: .*{cause}"):
        open_sources(tmp_path)


def test_yolo_labels_without_names_ask_for_them(tmp_path):
    writers.yolo(tmp_path / "set", FRAMES)
    (tmp_path / "set" / "data.yaml").unlink()
    with pytest.raises(InputError, match=r"Put classes\.txt"):
        open_sources(tmp_path / "set")


def test_kitti_forgives_vans_and_dont_care(tmp_path):
    boxes = [(name, 4, 8, 24, 40) for name in ("Van", "DontCare")]
    writers.kitti(tmp_path, [(image(0), boxes)])
    assert [box[5:] for box in truth_of(tmp_path)[0]] == [(False, "Car"), (True, "*")]


def test_a_sequence_is_one_episode_with_times_and_tracks(tmp_path):
    writers.kitti_tracking(tmp_path, FRAMES)
    first, second = (frame.info for frame in frames_of(tmp_path))
    assert (second.episode, second.frame, second.time_s) == ("0004", 1, 0.1)
    assert (first.episode_key, first.truth[0].object_id) == (second.episode_key, 5)


def test_mot_labels_beside_their_video(tmp_path):
    video = write_video(tmp_path / "walk.mp4", [image(n) for n in range(3)])
    labels = write(tmp_path / "walk.txt", "2,1,4,8,20,12,1,-1,-1,-1\n3,2,4,8,20,12,0,7,0.5\n")
    assert (
        truth_of(video)
        == truth_of(labels)
        == truth_of(tmp_path)
        == [
            [],
            [("pedestrian", *BOX[1:], False, "")],
            [("static_person", *BOX[1:], True, "pedestrian")],
        ]
    )
    write(labels, "4,1,4,8,20,12,1,1,1\n")
    with pytest.raises(InputError, match=r"labels frame 4, but .* has 3 frames"):
        open_sources(video)


def test_video_frames_are_the_same_in_any_order_of_asking(tmp_path):
    images = [image(n) for n in range(30)]
    clips = open_sources(write_video(tmp_path / "a.mkv", images))[0].clips
    for clip, place in ((2, 3), (0, 5), (1, 0), (1, 0)):
        (frame,) = clips[clip].frames([place])
        assert np.array_equal(frame.image, images[12 * clip + place])
        assert frame.info.time_s == pytest.approx((12 * clip + place) / 10)


def test_a_video_that_is_cut_short_says_so(tmp_path):
    video = write_video(tmp_path / "a.mkv", [image(n) for n in range(30)])
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert "of its 30 frames can be read" in read_data_set(video).notes[0]
    video.write_bytes(b"no video")
    with pytest.raises(InputError, match="not a readable video"):
        open_sources(video)


def test_unlabelled_frames_give_detections_and_latency_but_no_score(tmp_path, scenario, eyechart):
    images = [frame.image for frame in frames_of(scenario)[:4]]
    write_video(tmp_path / "seen" / "drive.mkv", images)
    write(tmp_path / "seen" / "still.png", images[3])
    done = eyechart("run", "seen", "-n", "signs-0.25", "--workers", 1, "--out", "out")
    result = harness.load(tmp_path / "out")
    overall = result.overall.iloc[0]
    assert (overall["frames"], result.detections["row"].nunique()) == (5, 5)
    assert overall["latency_p50_ms"] > 0
    assert overall[["ap", "sensitivity", "false_per_frame", "points"]].isna().all()
    assert f"{result.frames['warning'].sum()} warnings in 5 unlabelled frames" in done.stdout
    assert "Sensitivity" not in done.stdout


def test_a_folder_with_nothing_to_run_on_exits_2(tmp_path, eyechart):
    (tmp_path / "empty").mkdir()
    assert "nothing to run on" in eyechart("inspect", "empty", status=2).stderr


@pytest.mark.parametrize("separator", [";", "\t", ", ", '","'])
def test_mot_labels_from_a_spreadsheet(tmp_path, separator):
    path = writers.mot_images(tmp_path, FRAMES)
    write(path, f"frame,id,x,y,w,h\n{path.read_text()},,,,,\n".replace(",", separator))
    assert truth_of(tmp_path) == [[(*BOX, False, "")], []]


def test_a_folder_that_no_labels_speak_of_is_named(tmp_path):
    writers.voc(tmp_path / "done", FRAMES)
    write(tmp_path / "to do" / "a.png", image(2))
    assert "for lack of labels in what was read: to do/a.png" in read_data_set(tmp_path).notes[0]


@pytest.mark.parametrize("key", ["validation", "Val", "eval"])
def test_a_yolo_config_never_takes_the_training_split_for_another(tmp_path, key):
    writers.yolo(tmp_path, FRAMES)
    write(tmp_path / "images" / "train" / "a.png", image(0))
    write(tmp_path / "labels" / "train" / "a.txt", "1 .5 .5 1 1")
    text = "train: images/train\n{}: images/val\nnames: [stop, parking]"
    assert truth_of(write(tmp_path / "data.yaml", text.format(key))) == [[(*BOX, False, "")], []]
    with pytest.raises(InputError, match="yaml:2: holdout: is not a known split"):
        open_sources(write(tmp_path / "data.yaml", text.format("holdout")))


@pytest.mark.parametrize("name", ["license_plate_1", "Licence", "readme_sign", "test", "train"])
@pytest.mark.parametrize("writer", [writers.yolo, writers.kitti])
def test_labels_with_the_name_of_another_kind_of_file_are_read(tmp_path, writer, name):
    labels = writer(tmp_path, FRAMES)
    for path in list(tmp_path.rglob("000000.*")):
        path.rename(path.with_stem(name))
    labels.with_name("LICENSE-2.0.txt").write_bytes(b"Copyright \xa9 2019, 2020")
    assert truth_of(tmp_path) == [[], [(*BOX, False, "")]]
    assert "LICENSE-2.0.txt" in read_data_set(tmp_path).notes[0]


@pytest.mark.parametrize(
    "line",
    [
        "0 .5 .5 .5 .25 0.91",
        "0 .5 .5 .5 .25 12",
        "0 .5 .5 .5 .25 0.91 12",
        "0 .25 .375 .75 .375 .5 .625",
        "0 .25 .375 .75 .375 .5 .625 0.91 12",
        "0 .5 .5 .5 .25 .3 .4 2.000000 0 0 0.000000",
    ],
)
def test_yolo_lines_with_more_columns(tmp_path, line):
    write(writers.yolo(tmp_path, FRAMES), line)
    assert truth_of(tmp_path)[0] == [("stop", 16, 18, 48, 30, False, "")]


def test_an_outline_that_ends_on_the_edge_is_no_track(tmp_path):
    write(writers.yolo(tmp_path, FRAMES), "0 .25 .5 .75 .5 .5 1\n0 .25 .5 .75 .5 .5 .75")
    assert [box[1:5] for box in truth_of(tmp_path)[0]] == [(16, 24, 48, 48), (16, 24, 48, 36)]


def test_detectron2_boxes_as_corners(tmp_path):
    content = json.loads((path := writers.coco(tmp_path, FRAMES)).read_text())
    content["annotations"][0] |= {"bbox": BOX[1:], "bbox_mode": 0}
    assert truth_of(write(path, content))[0] == [(*BOX, False, "")]


def test_results_as_fractions_of_the_image_are_refused(tmp_path):
    found = [{"image_id": 0, "category_id": 0, "bbox": [0.1, 0.2, 0.3, 0.2], "score": 0.9}]
    files = writers.coco(tmp_path, FRAMES), write(tmp_path / "found.json", found)
    with pytest.raises(InputError, match=r"found\.json: its boxes run from 0 to 1"):
        harness.score(*files, out=tmp_path / "out")


def test_kitti_objects_beyond_the_hardest_level_are_ignore_regions(tmp_path):
    line = "Car {} {} 0 4 8 24 {} 1.5 1.6 4 3 1.7 4 0\n"
    levels = [(0.5, 2, 33), (0.51, 0, 40), (0, 3, 40), (0, 0, 32.9)]
    write(writers.kitti(tmp_path, FRAMES), "".join(line.format(*level) for level in levels))
    truth = frames_of(tmp_path)[0].info.truth
    assert [box[5:7] for box in truth] == [(False, ""), *[(True, "Car")] * 3]
    assert [(box.distance_m, box.occlusion) for box in truth] == [(5, 2), (5, 0), (5, 3), (5, 0)]


def test_kitti_tracking_has_its_own_names_and_limits(tmp_path):
    starts = ("Person 0 0", "Car 0 2", "Car 1 0", "Car 0 3")
    lines = (f"0 {n} {start} 0 4 8 24 20 1.5 1.6 4 3 1.7 4 0\n" for n, start in enumerate(starts))
    write(writers.kitti_tracking(tmp_path, FRAMES), "".join(lines))
    assert [(box[0], *box[5:]) for box in truth_of(tmp_path)[0]] == [
        ("Person_sitting", False, "Pedestrian"),
        ("Car", False, ""),
        *[("Car", True, "Car")] * 2,
    ]


@pytest.mark.parametrize(
    ("name", "forgiven"), [("MOT17-02", [2, 7, 8, 12]), ("MOT20-01", [2, 6, 7, 8, 12])]
)
def test_mot_forgives_the_classes_that_trackeval_does(tmp_path, name, forgiven):
    labels = writers.mot_images(tmp_path / name, FRAMES)
    labels.with_name("labels.txt").unlink()
    write(labels, "".join(f"1,{n},4,8,20,12,{int(n == 1)},{n},0.25\n" for n in range(1, 14)))
    truth = frames_of(tmp_path / name)[0].info.truth
    assert [box.object_id for box in truth if box.covers == "pedestrian"] == forgiven
    assert truth[0].visible_share == 0.25


def test_labelme_shapes_become_boxes(tmp_path):
    shapes = [
        ("ball", "circle", [[20, 20], [23, 24]]),
        ("can", "polygon", [[1, 2], [9, 2], [5, 8]], 3),
        ("can", "polygon", [[11, 4], [19, 4], [15, 12]], 3),
        ("lane", "linestrip", [[0, 0], [9, 9]]),
        ("__ignore__", "rectangle", [[30, 30], [40, 40]]),
    ]
    write(tmp_path / "photos" / "a.png", image(0))
    write(tmp_path / "json" / "a.json", writers.labelme_content(shapes, "..\\photos\\a.png"))
    assert truth_of(tmp_path) == [
        [
            ("ball", 15, 15, 25, 25, False, ""),
            ("can", 1, 2, 19, 12, False, ""),
            ("", 30, 30, 40, 40, True, "*"),
        ]
    ]
    assert read_data_set(tmp_path).notes == (
        f"{tmp_path / 'json'}: these enclose no area, and are left out: 1 × linestrip.",
    )


def test_labelme_files_that_hold_their_image(tmp_path):
    pixels = base64.b64encode(encode_image(image(0), ".png")).decode()
    content = writers.labelme_content([("stop", "rectangle", [BOX[1:3], BOX[3:]])])
    (frame,) = frames_of(write(tmp_path / "a.json", content | {"imageData": pixels}))
    assert np.array_equal(frame.image, image(0))
    assert frame.info.truth[0][:5] == BOX


def test_edge_impulse_info_files(tmp_path):
    writers.edge_impulse(tmp_path, FRAMES).unlink()
    assert truth_of(tmp_path) == truth_of(tmp_path / "info.labels") == [[(*BOX, False, "")], []]


def test_cvat_shapes_become_boxes(tmp_path):
    shapes = (
        writers.cvat_box(10, 20, 30, 24, label="stop", rotation=270)
        + '<polygon label="stop" points="1,2;9,2;5,8"/><polyline label="stop" points="1,2;9,2"/>'
        + '<ellipse label="stop" cx="20" cy="20" rx="10" ry="5" rotation="90"/>'
        + '<mask label="stop" rle="0, 4" left="3" top="4" width="2" height="2"/>'
    )
    write(tmp_path / "images" / "test" / "a.png", image(0))
    body = f'<image id="0" name="a.png" subset="test" width="64" height="48">{shapes}</image>'
    (truth,) = truth_of(write(tmp_path / "annotations.xml", writers.cvat_text(body)))
    expected = [(18, 12, 22, 32), (1, 2, 9, 8), (15, 10, 25, 30), (3, 4, 5, 6)]
    assert np.allclose([box[1:5] for box in truth], expected)
    assert "1 × polyline" in read_data_set(tmp_path).notes[0]


def test_cvat_tracks_on_a_stretch_of_a_video(tmp_path):
    video = write_video(tmp_path / "drive.mkv", [image(n) for n in range(12)])
    boxes = "".join(
        writers.cvat_box(x, 8, x + 9, 20, frame=frame, outside=outside)
        for frame, x, outside in ((2, 0, 0), (6, 20, 0), (8, 20, 1))
    )
    task = "<start_frame>2</start_frame><stop_frame>8</stop_frame>"
    task += "<frame_filter>step=2</frame_filter><source>drive.mkv</source>"
    body = f'<track id="7" label="stop">{boxes}</track>'
    write(tmp_path / "annotations.xml", writers.cvat_text(body, task))
    for source in (tmp_path, video):
        frames = frames_of(source)
        assert [one.info.frame for one in frames] == [2, 4, 6, 8]
        assert [[box.x1 for box in one.info.truth] for one in frames] == [[0], [10], [20], []]
    assert np.array_equal(frames[1].image, image(4))
    assert "8 frames lie outside its task" in read_data_set(tmp_path).notes[0]


def test_mot_labels_under_a_title_and_with_decimal_commas(tmp_path):
    write(writers.mot_images(tmp_path, FRAMES), "sep=;\nOur drive;;\n\n1;1;4,5;8;20;12;1;1;1,0\n")
    assert truth_of(tmp_path) == [[("stop", 4.5, 8, 24.5, 20, False, "")], []]

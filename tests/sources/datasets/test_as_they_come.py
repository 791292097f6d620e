"""The oddities of each format, and of real images."""

import json
import struct
import unicodedata

import cv2
import numpy as np
import pytest

import harness
from harness.core.errors import InputError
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


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_follow_an_exif_rotation_whichever_way_up_they_were_drawn(tmp_path, orientation):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[8:20, 4:24] = 255
    jpeg = cv2.imencode(".jpg", stored)[1].tobytes()
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, orientation, 0)
    (tmp_path / "a.jpg").write_bytes(
        jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]
    )
    (frame,) = frames_of(tmp_path)
    x, y, across, down = cv2.boundingRect((frame.image[..., 0] > 128).astype(np.uint8))
    upright = ("stop", x, y, x + across, y + down)
    assert frame.image.shape == (64, 48, 3)
    for box, size in ((upright, (48, 64)), (BOX, (64, 48))):
        write(tmp_path / "a.xml", voc_text([box], "a.jpg", size))
        assert truth_of(tmp_path) == [[(*upright, False, "")]]


@pytest.mark.parametrize("size", [(0, 0), (640, 480), (48, 64), ("", "")])
def test_a_wrong_size_is_passed_over(tmp_path, size):
    write(tmp_path / "a.png", image(0))
    write(tmp_path / "a.xml", voc_text([BOX], "a.png", size))
    assert truth_of(tmp_path) == [[(*BOX, False, "")]]


def test_an_image_shrunk_after_labelling_is_refused(tmp_path):
    write(tmp_path / "a.png", image(0))
    write(tmp_path / "a.xml", voc_text([("stop", 40, 80, 240, 200)], "a.png", (640, 480)))
    with pytest.raises(
        InputError, match="is 64×48, but its boxes were drawn on an image of 640×480"
    ):
        frames_of(tmp_path)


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
    assert "left out: b.png" in read_data_set(tmp_path).notes[0]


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
        ("0 32 24 10 10", "shares from 0 to 1"),
        ("2 .5 .5 .1 .1", "class 2 has no name"),
        ("0 0,5 0,5 0,1 0,1", "'.' for decimals"),
        ("0 .5 .5 .1 .1 .9", "has 6 columns"),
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
    boxes = [(name, *BOX[1:]) for name in ("Van", "DontCare")]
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
    assert "left out for lack of labels: to do" in read_data_set(tmp_path).notes[0]

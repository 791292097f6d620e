"""The examples, with stand-ins for the libraries that need a camera or a ROS installation."""

import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest

from harness.core.boxes import iou
from harness.sources.catalog import open_all

EXAMPLES = Path(__file__).parents[2] / "examples"
# The order of an array's channels for each format, as Picamera2's `request.py` has it.
CHANNELS = {"BGR888": [0, 1, 2], "RGB888": [2, 1, 0], "XBGR8888": [0, 1, 2, 0]}


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    """A blue sign, which is lost if red and blue are swapped."""
    path = tmp_path_factory.mktemp("examples") / "parking.yaml"
    path.write_text("objects: [{kind: parking, at: [1700, 450]}]\ncamera: {start: [1100, 550, 0]}")
    return next(iter(open_all([path])[0].clips[0].frames()))


def test_the_pi_camera_example_confirms_a_sign(frame, monkeypatch, capsys):
    def configure(settings):
        image = frame.image[..., CHANNELS[settings.get("format", "XBGR8888")]]
        camera.capture_array.side_effect = [image, image, KeyboardInterrupt]

    camera = MagicMock(configure=configure, create_video_configuration=lambda main: main)
    camera.__enter__.return_value = camera
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=lambda: camera))
    monkeypatch.setattr(sys, "argv", ["pi_camera.py"])
    with pytest.raises(KeyboardInterrupt):
        runpy.run_path(EXAMPLES / "pi_camera.py")
    assert capsys.readouterr().out.startswith("1 parking [")


def test_the_ros_example_publishes_a_sign(frame, monkeypatch):
    ros = MagicMock()
    ros.Node = type("Node", (), {"__init__": lambda *_: None, "__getattr__": lambda *_: ros.node})
    ros.node.return_value.value = "signs-0.25"
    ros.CvBridge().imgmsg_to_cv2 = lambda image, encoding: {"rgb8": frame.image}[encoding]
    for name in re.findall(
        r"^from ([\w.]+)", (EXAMPLES / "ros2_node.py").read_text(), re.MULTILINE
    ):
        if name.partition(".")[0] not in ("contextlib", "harness"):
            monkeypatch.setitem(sys.modules, name, ros)
    monkeypatch.setitem(sys.modules, "rclpy", ros)
    runpy.run_path(EXAMPLES / "ros2_node.py")["Detector"]().on_image(MagicMock())
    (message,) = ros.Detection2DArray.call_args.kwargs["detections"]
    centre = np.array([message.bbox.center.position.x, message.bbox.center.position.y])
    half = np.array([message.bbox.size_x, message.bbox.size_y]) / 2
    assert iou(np.r_[centre - half, centre + half], np.array(frame.info.truth[0][1:5])) > 0.5
    assert ros.ObjectHypothesisWithPose().hypothesis.class_id == "parking"
    ros.Bool.assert_called_once_with(data=False)

"""What runs on the robot. It needs only NumPy, OpenCV and a TFLite runtime, and pyzmq to serve."""

from harness.robot.group import Found, Group, View
from harness.robot.tracker import Track, Tracker

__all__ = ["Found", "Group", "Track", "Tracker", "View"]

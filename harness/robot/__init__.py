"""What runs on the robot. It needs only NumPy, OpenCV and a TFLite runtime, and pyzmq to serve."""

from harness.robot.group import Found, Group, View

__all__ = ["Found", "Group", "View"]

"""A ROS 2 node that reads `image`, and publishes `detections` and the alert's `warning`.

python ros2_node.py --ros-args -p network:=my-bundle -r image:=/camera/image_raw
"""

from contextlib import suppress

import rclpy
from cv_bridge import CvBridge
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Header
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from harness.robot import Found, Group


def as_message(found: Found, header: Header) -> Detection2D:
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = found.label, found.confidence
    message = Detection2D(header=header, results=[result])
    x1, y1, x2, y2 = found.box
    message.bbox.center.position.x, message.bbox.size_x = (x1 + x2) / 2, x2 - x1
    message.bbox.center.position.y, message.bbox.size_y = (y1 + y2) / 2, y2 - y1
    return message


class Detector(Node):
    def __init__(self) -> None:
        super().__init__("eyechart")
        self.group = Group(self.declare_parameter("network", "signs-0.25").value)
        self.bridge = CvBridge()
        self.detections = self.create_publisher(Detection2DArray, "detections", 10)
        self.warning = self.create_publisher(Bool, "warning", 10)
        # Only the newest frame waits, so a slow network skips frames and does not fall behind.
        newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.create_subscription(Image, "image", self.on_image, newest)

    def on_image(self, image: Image) -> None:
        view = self.group.see(self.bridge.imgmsg_to_cv2(image, "rgb8"))
        messages = [as_message(found, image.header) for found in view.detections]
        self.detections.publish(Detection2DArray(header=image.header, detections=messages))
        self.warning.publish(Bool(data=view.warning))


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Detector())

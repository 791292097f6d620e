"""Camera topics in ROS 1 bags, and in ROS 2 bags stored as MCAP or SQLite."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from harness.core.boxes import Array
from harness.core.errors import InputError, unknown_name
from harness.sources.ros_images import decoded, fingerprint, why_unusable

BAG_SUFFIXES = (".bag", ".mcap", ".db3")
BAG_METADATA = "metadata.yaml"  # makes a folder a ROS 2 bag
_STORAGE_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")


class Message(NamedTuple):
    """Finds one image in a bag again."""

    topic: str
    recorded_ns: int
    fingerprint: str


class Camera(NamedTuple):
    messages: Sequence[Message]
    times_s: Sequence[float]  # from its first image


def bag_files(path: Path) -> list[Path]:
    """Empty for what is no bag."""
    if not os.path.isfile(path / BAG_METADATA):
        return [path] if path.suffix in BAG_SUFFIXES and os.path.isfile(path) else []
    storage = sorted(one for one in path.iterdir() if one.name.endswith(_STORAGE_SUFFIXES))
    return [path / BAG_METADATA, *storage] if storage else []


def split_topic(path: Path) -> tuple[Path, str | None]:
    """`drive.bag:/camera/image` names one topic, and a ROS 2 bag's metadata names its folder."""
    bag, colon, topic = str(path).rpartition(":")
    if colon and not os.path.exists(path) and bag_files(Path(bag)):
        return Path(bag), topic
    return path.parent if path.name == BAG_METADATA and bag_files(path.parent) else path, None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # damage surfaces from rosbags' many decoders, each in its own way
        command = "rosbag reindex" if path.suffix == ".bag" else "ros2 bag reindex"
        raise InputError(
            f"{path}: not a readable ROS bag ({str(error).rstrip('.') or type(error).__name__}). "
            f"Copy it again or, if its recording was interrupted, mend it with `{command}`."
        ) from error


class _Bag:
    def __init__(self, path: Path) -> None:
        from rosbags import rosbag1, rosbag2, typesys  # slow to import

        # The standard definitions serve every bag, also one that holds none or has odd ones.
        is_ros1, stores = path.suffix == ".bag" and path.is_file(), typesys.Stores
        types = typesys.get_typestore(stores.ROS1_NOETIC if is_ros1 else stores.ROS2_HUMBLE)
        self._deserialize = types.deserialize_ros1 if is_ros1 else types.deserialize_cdr
        self.reader = rosbag1.Reader(path) if is_ros1 else rosbag2.Reader(path)
        self.reader.open()
        self.connections = [one for one in self.reader.connections if one.msgtype in _IMAGE_TYPES]
        self._stream: Iterator[tuple[str, int, Any]] = iter(())
        self._next: tuple[str, int] | None = None

    def images(self, topics: Sequence[str], start_ns: int | None = None) -> Iterator[Any]:
        """Each one's topic, time of recording and message."""
        connections = [one for one in self.connections if one.topic in topics]
        for connection, time, content in self.reader.messages(connections, start=start_ns):
            yield connection.topic, time, self._deserialize(content, connection.msgtype)

    def find(self, wanted: Message, number: int) -> Any:
        """Seeking costs more than reading on, so it seeks only for a frame that is out of turn."""
        if self._next != (wanted.topic, number):
            self._stream = self.images([wanted.topic], wanted.recorded_ns)
        self._next = None
        for _, time, image in self._stream:
            if time == wanted.recorded_ns and fingerprint(image) == wanted.fingerprint:
                self._next = (wanted.topic, number + 1)
                return image
        raise ValueError("it has changed since the run began")


def _chosen_topics(path: Path, bag: _Bag, topic: str | None) -> list[str]:
    topics = sorted({one.topic for one in bag.connections})
    if not topics:
        raise InputError(f"{path}: holds no Image or CompressedImage topic. Record the camera's.")
    if topic is None:
        return topics
    if named := [one for one in topics if one.strip("/") == topic.strip("/")]:
        return named
    raise InputError(f"{path}: {unknown_name('camera topic', topic, topics)}")


def _times_s(messages: Sequence[Message], stamps_ns: Sequence[int]) -> list[float]:
    """When the camera took each image or, where its driver does not say, when it was recorded."""
    if not all(earlier < later for earlier, later in pairwise([0, *stamps_ns])):
        stamps_ns = [message.recorded_ns for message in messages]
    return [(stamp - stamps_ns[0]) / 1e9 for stamp in stamps_ns]


def read_cameras(path: Path, topic: str | None) -> tuple[list[Camera], list[str]]:
    """Every camera, or the one named, and notes. It reads the bag once, and keeps no image."""
    messages, stamps = defaultdict[str, list[Message]](list), defaultdict[str, list[int]](list)
    skipped = defaultdict[tuple[str, str], int](int)
    with _reading(path), closing((bag := _Bag(path)).reader):
        for name, time, image in bag.images(_chosen_topics(path, bag, topic)):
            if reason := why_unusable(image):
                skipped[name, reason] += 1
                continue
            messages[name].append(Message(name, time, fingerprint(image)))
            stamps[name].append(image.header.stamp.sec * 10**9 + image.header.stamp.nanosec)
    notes = [
        f"{path}: {count} images of {name} are left out, since they {reason}."
        for (name, reason), count in skipped.items()
    ]
    if not messages:
        raise InputError(" ".join([*notes, f"{path}: no camera image to run on. Record some."]))
    if len(messages) > 1:
        notes.append(
            f"{path}: its cameras {', '.join(sorted(messages))} run together. "
            f"To run one alone, give {path}:{min(messages)}."
        )
    cameras = [Camera(own, _times_s(own, stamps[name])) for name, own in sorted(messages.items())]
    return cameras, notes


@lru_cache(maxsize=2)
def _open_bag(path: Path, changed_ns: int) -> _Bag:
    return _Bag(path)


def read_image(path: Path, message: Message, number: int) -> Array:
    """`number` is the image's place in its topic."""
    with _reading(path):
        changed_ns = max(file.stat().st_ctime_ns for file in bag_files(path))
        image = _open_bag(path, changed_ns).find(message, number)
    return decoded(image, f"{path}: image {number} of {message.topic}")

"""Writes ROS bags."""

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

FORMS = ("bag", "mcap", "sqlite3")
START_NS = 1_700_000_000 * 10**9


def raw(pixels, encoding="rgb8", size=None, padding=0, is_bigendian=0):
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    width, height = size or pixels.shape[1::-1]
    layout = {"width": width, "height": height, "step": rows.shape[1], "is_bigendian": is_bigendian}
    return "Image", layout | {"encoding": encoding, "data": rows.ravel()}


def compressed(content, format="jpeg"):
    return "CompressedImage", {"format": format, "data": np.frombuffer(content, np.uint8)}


def write_bag(path, form, messages):
    """A message is its topic, the seconds at which it was taken and recorded, and its image."""
    is_ros1, connections = form == "bag", {}
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    if is_ros1:
        writer = rosbag1.Writer(path := path.with_suffix(".bag"))
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[form.upper()])
    serialize = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    with writer:
        for topic, taken, recorded, (kind, fields) in messages:
            kind = f"sensor_msgs/msg/{kind}"
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            time = divmod(0 if taken is None else START_NS + round(taken * 1e9), 10**9)
            stamp = store.types["builtin_interfaces/msg/Time"](*time)
            header = store.types["std_msgs/msg/Header"](*[0] * is_ros1, stamp, "camera")
            content = serialize(store.types[kind](header=header, **fields), kind)
            writer.write(connections[topic], START_NS + round(recorded * 1e9), content)
    return path

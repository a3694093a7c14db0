"""The message types that rosbags encodes and decodes for us, with no ROS installed."""

from functools import lru_cache
from typing import Any

import numpy as np

from dynamics_node.errors import InputError, require

JOINT_STATE = "sensor_msgs/msg/JointState"
JOINT_TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
STRING = "std_msgs/msg/String"
MOVEIT = "moveit_msgs/msg/"
CONTROLLER_STATE = "dynamics_node_interfaces/msg/ControllerState"


@lru_cache(maxsize=8)  # building one takes a tenth of a second
def typestore(*definitions: tuple[str, str], complete: bool = False) -> Any:
    """Return Jazzy's types, and further ones given as (name, .msg text). Do not change it.

    ``complete`` definitions bring every type that they use, as their release of ROS had it.
    """
    typesys = require("rosbags.typesys", "A bag")
    store = typesys.get_typestore(typesys.Stores.EMPTY if complete else typesys.Stores.ROS2_JAZZY)
    for name, text in definitions:
        try:
            store.register(typesys.get_types_from_msg(text, name))
        except Exception as error:  # its parser raises all sorts
            raise InputError(f"The definition of {name} is no valid .msg text.") from error
    return store


def typestore_for(type_name: str, definition: str) -> Any:
    """Return the types to decode a topic with: the bag's own definition, where releases differ."""
    if type_name.startswith(MOVEIT):
        return typestore((type_name, definition), complete=True)
    return typestore((type_name, definition)) if type_name == CONTROLLER_STATE else typestore()


def deserialize(store: Any, data: bytes, type_name: str) -> Any:
    """Return the message in CDR ``data``; raise if it is cut off or followed by other content.

    Fast DDS reserves room to align each empty float64 array, and rclpy leaves that room as spare
    bytes after the message. ``store.deserialize_cdr`` allows only three, so its steps are here.
    """
    definition = store.get_msgdef(type_name)
    decoders = {b"\0\0": definition.deserialize_cdr_be, b"\0\1": definition.deserialize_cdr_le}
    message, size = decoders[data[:2]](data[4:], 0, definition.cls, store)
    spare = len(data) - 4 - size
    if spare < 0 or (spare > 3 and spare > 3 + 8 * _empty_arrays(message)):
        raise ValueError(f"A {type_name} of {size} bytes came in {len(data) - 4}.")
    return message


def _empty_arrays(value: Any) -> int:
    """Count the empty arrays of 8-byte numbers in a message."""
    if isinstance(value, np.ndarray):
        return int(value.size == 0 and value.itemsize == 8)
    parts = value if isinstance(value, list) else getattr(value, "__dict__", {}).values()
    return sum(map(_empty_arrays, parts))

"""The message types that rosbags serialises for us, with no ROS installed."""

from functools import lru_cache
from typing import Any

from dynamics_node.errors import InputError, require

JOINT_STATE = "sensor_msgs/msg/JointState"
JOINT_TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
STRING = "std_msgs/msg/String"
CONTROLLER_STATE = "dynamics_node_interfaces/msg/ControllerState"


@lru_cache(maxsize=8)  # building one takes a tenth of a second
def typestore(*definitions: tuple[str, str]) -> Any:
    """Return Jazzy's types, and further ones given as (name, .msg text). Do not change it."""
    typesys = require("rosbags.typesys", "A bag")
    store = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
    for name, text in definitions:
        try:
            store.register(typesys.get_types_from_msg(text, name))
        except Exception as error:  # its parser raises all sorts
            raise InputError(f"The definition of {name} is no valid .msg text.") from error
    return store

"""Conversions of ``geometry_msgs`` for the task-space services and topics."""

from typing import Any

from geometry_msgs.msg import Vector3

from dynamics_node.arrays import Array
from dynamics_node.model.poses import make_pose
from dynamics_node.nodes.common.messages import xyz


def xyzw(quaternion: Any) -> tuple[float, ...]:
    """Return the components of a ``Quaternion`` message."""
    return *xyz(quaternion), quaternion.w


def six(message: Any) -> tuple[float, ...]:
    """Return the components of a ``Twist`` or ``Accel`` message."""
    return *xyz(message.linear), *xyz(message.angular)


def pose_from(message: Any) -> Array:
    """Convert and check a ``Pose`` message."""
    return make_pose(xyz(message.position), xyzw(message.orientation))


def vector_message(values: Array) -> Vector3:
    """Return a ``Vector3`` message."""
    x, y, z = values.tolist()
    return Vector3(x=x, y=y, z=z)

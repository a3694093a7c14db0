"""Conversions between ROS messages and this package's own types."""

from array import array
from typing import Any

import numpy as np
import pinocchio as pin
from builtin_interfaces.msg import Duration, Time
from dynamics_node_interfaces import msg as ours
from geometry_msgs.msg import Point as PointMessage
from geometry_msgs.msg import Pose
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from dynamics_node.arrays import Array
from dynamics_node.control.state.assembly import JointStateData
from dynamics_node.model.loads import Payload, Wrench
from dynamics_node.motion.trajectory import Trajectory


def floats(values: Array) -> "array[float]":
    """Return an array, flattened by rows, in the type that a ``float64[]`` field takes fastest."""
    return array("d", np.asarray(values, dtype=np.float64).tobytes())


def seconds(time: Any) -> float:
    """Return a ``Time`` or ``Duration`` message in seconds."""
    return float(time.sec + time.nanosec / 1e9)


def split_seconds(time: float) -> tuple[int, int]:
    """Return whole seconds and nanoseconds, as messages hold them."""
    whole = int(time // 1)
    carry, nanoseconds = divmod(round((time - whole) * 1e9), 1_000_000_000)
    return whole + carry, nanoseconds


def time_message(time: float) -> Time:
    """Return a ``Time`` message for a time in seconds."""
    sec, nanosec = split_seconds(time)
    return Time(sec=sec, nanosec=nanosec)


def duration_message(duration: float) -> Duration:
    """Return a ``Duration`` message for a duration in seconds."""
    sec, nanosec = split_seconds(duration)
    return Duration(sec=sec, nanosec=nanosec)


def xyz(vector: Any) -> tuple[float, float, float]:
    """Return the components of a ``Vector3`` or ``Point`` message."""
    return vector.x, vector.y, vector.z


def joint_state_from(message: Any) -> JointStateData:
    """Convert a ``JointState``, unchecked."""
    arrays = (np.array(values) for values in (message.position, message.velocity, message.effort))
    return JointStateData(seconds(message.header.stamp), tuple(message.name), *arrays)


def payload_from(message: Any) -> Payload:
    """Convert and check a ``Payload`` message."""
    return Payload(message.mass, xyz(message.center_of_mass), tuple(message.inertia), message.frame)


def payload_message(payload: Payload) -> Any:
    """Return a ``Payload`` message."""
    x, y, z = payload.center_of_mass
    return ours.Payload(
        mass=payload.mass,
        center_of_mass=PointMessage(x=x, y=y, z=z),
        inertia=np.array(payload.inertia),
        frame=payload.frame,
    )


def wrenches_from(messages: Any) -> list[Wrench]:
    """Convert and check ``ExternalWrench`` messages."""
    return [
        Wrench(xyz(item.wrench.force), xyz(item.wrench.torque), item.frame, item.expressed_in)
        for item in messages
    ]


def pose_message(transform: Array) -> Pose:
    """Return a ``Pose`` message for a (4, 4) transform."""
    pose = Pose()
    place, turn = pose.position, pose.orientation
    place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w = pin.SE3ToXYZQUAT(
        pin.SE3(transform)
    ).tolist()
    return pose


def trajectory_from(message: Any) -> Trajectory:
    """Convert and check a ``JointTrajectory``, without its stamp."""
    points = message.points
    return Trajectory.from_points(
        message.joint_names,
        [seconds(point.time_from_start) for point in points],
        [
            (point.positions, point.velocities, point.accelerations, point.effort)
            for point in points
        ],
    )


def trajectory_message(trajectory: Trajectory, stamp: float = 0.0) -> JointTrajectory:
    """Return a ``JointTrajectory`` that starts at ``stamp`` [s]; zero means on arrival."""
    tables = {
        "positions": trajectory.positions,
        "velocities": trajectory.velocities,
        "accelerations": trajectory.accelerations,
        "effort": trajectory.efforts,
    }
    message = JointTrajectory(joint_names=trajectory.joint_names)
    message.header.stamp = time_message(stamp)
    for index, time in enumerate(trajectory.times.tolist()):
        fields = {name: floats(rows[index]) for name, rows in tables.items() if rows is not None}
        message.points.append(
            JointTrajectoryPoint(time_from_start=duration_message(time), **fields)
        )
    return message

"""torque_controller's subscriptions to streamed joint targets."""

from collections.abc import Callable

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from dynamics_node.control.controller import Controller
from dynamics_node.control.references.stream.chunk import MAX_POINTS
from dynamics_node.errors import TrajectoryError
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.nodes.torque_controller.refusals import Refusals
from dynamics_node.nodes.transport import cdr
from dynamics_node.sizes import check_size

# Best effort fits any publisher, and a target that is sent again would be too old.
# The queue is for a sender that is faster than the loop.
_RECENT = QoSProfile(depth=4, reliability=ReliabilityPolicy.BEST_EFFORT)
_MOST_CHUNK_BYTES, _MOST_TARGET_BYTES = 2**21, 2**15
_TOO_MUCH = "Send a whole motion to ~/joint_trajectory."

_Stamped = tuple[Trajectory, float]


class StreamTopics:
    """Passes messages to :meth:`Controller.stream`, and tells why any was ignored."""

    def __init__(self, node: Node, controller: Controller) -> None:
        self._node, self._controller = node, controller
        self._refusals = Refusals()
        self._targets = cdr.JointStateDecoder()
        self._listen(JointTrajectory, "~/joint_stream", _chunk_from)
        self._listen(JointState, "~/joint_target", self._target_from)

    def warnings(self) -> list[str]:
        """Return the recent refusals, and what is amiss with the stream that runs."""
        return [*self._refusals.recent(), self._controller.streams.warning]

    def _listen(self, kind: type, topic: str, read: Callable[[bytes], _Stamped]) -> None:
        callback = self._refusals.caught(
            topic, lambda data: self._controller.stream(*read(data), topic)
        )
        self._node.create_subscription(kind, topic, callback, _RECENT, raw=True)

    def _target_from(self, data: bytes) -> _Stamped:
        """Read a joint state as a lone point. Drivers report NaN for a velocity that they lack."""
        check_size("It", len(data), _MOST_TARGET_BYTES, "bytes", "Name fewer joints.")
        stamp, names, q, v, _ = self._targets.decode(data)
        if q.size != len(names):
            raise TrajectoryError(
                f"It has {q.size} positions for {len(names)} names. Give one each."
            )
        known = v.size and not np.isnan(v).any()
        return Trajectory(names, np.zeros(1), q[None], v[None] if known else None), stamp


def _chunk_from(data: bytes) -> _Stamped:
    check_size("A streamed chunk", cdr.count_points(data), MAX_POINTS, "points", _TOO_MUCH)
    check_size("A streamed chunk", len(data), _MOST_CHUNK_BYTES, "bytes", _TOO_MUCH)
    return cdr.decode_trajectory(data)

"""torque_controller's subscriptions to streamed joint targets."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from dynamics_node.control.controller import Controller
from dynamics_node.errors import DynamicsError, TrajectoryError
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.nodes.common import messages

_WARNING_TIME = 5.0  # [s] for which a refusal stays in the diagnostics
# Best effort fits any publisher, and a target that is sent again would be too old.
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class StreamTopics:
    """Passes messages to :meth:`Controller.stream`, and tells why any was ignored."""

    def __init__(self, node: Node, controller: Controller) -> None:
        self._node, self._controller = node, controller
        self._refusals: dict[str, tuple[str, float]] = {}  # by topic: a sentence, and its expiry
        self._listen(JointTrajectory, "~/joint_stream", messages.trajectory_from)
        self._listen(JointState, "~/joint_target", _target_from)

    def warnings(self) -> list[str]:
        """Return the recent refusals, and what is amiss with the stream that runs."""
        now = time.monotonic()
        refusals = [sentence for sentence, expiry in self._refusals.values() if expiry > now]
        return [*refusals, self._controller.streams.warning]

    def _listen(self, kind: Any, topic: str, read: Callable[[Any], Trajectory]) -> None:
        def callback(message: Any) -> None:
            try:
                self._controller.stream(
                    read(message), messages.seconds(message.header.stamp), topic
                )
            except DynamicsError as error:
                sentence = f"Ignored a message on {topic}: {error}"
                self._refusals[topic] = (sentence, time.monotonic() + _WARNING_TIME)

        self._node.create_subscription(kind, topic, callback, _NEWEST)


def _target_from(message: JointState) -> Trajectory:
    """Return a joint state as a lone point. Drivers report NaN for a velocity that they lack."""
    names, q, v = tuple(message.name), np.array([message.position]), np.array([message.velocity])
    if q.size != len(names):
        raise TrajectoryError(f"It has {q.size} positions for {len(names)} names. Give one each.")
    return Trajectory(names, np.zeros(1), q, v if v.size and not np.isnan(v).any() else None)

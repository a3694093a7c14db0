"""The torque loop's input and output through rclpy's ordinary interface.

:mod:`dynamics_node.nodes.fast_wire` does the same with less work, where rclpy allows it.
"""

from collections.abc import Callable
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from dynamics_node.arrays import Array
from dynamics_node.control.joint_states import JointStateData
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.nodes import messages
from dynamics_node.nodes.base import SpinningNode


class Wire:
    """Subscribes to ``joint_states``, and builds the messages that answer them."""

    def __init__(
        self, node: SpinningNode, on_state: Callable[[JointStateData], None], depth: int
    ) -> None:
        self._node = node
        self._on_state = on_state
        # Best effort matches every publisher, and a state that is sent again would be too old.
        self._subscribe(QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT))

    def wait(self, timeout: float) -> None:
        """Wait up to ``timeout`` [s] for states, and pass them on. Other callbacks may run too."""
        self._node.spin_once(timeout)

    def drain(self) -> None:
        """Pass on the states that the node's executor does not."""

    def array_message(self, values: Array) -> Any:
        """Return what publishes as a ``Float64MultiArray``."""
        return Float64MultiArray(data=messages.floats(values))

    def joint_state_message(self, state: JointStateData) -> Any:
        """Return what publishes as a ``JointState``."""
        message = JointState(
            name=state.names,
            position=messages.floats(state.position),
            velocity=messages.floats(state.velocity),
            effort=messages.floats(state.effort),
        )
        message.header.stamp = messages.time_message(state.stamp)
        return message

    def trajectory_message(
        self, stamp: float, names: tuple[str, ...], times: Array, points: Array
    ) -> Any:
        """Return what publishes as a ``JointTrajectory``; ``points`` has shape (points, 4, n)."""
        q, v, a, effort = points.swapaxes(0, 1)
        return messages.trajectory_message(Trajectory(names, times, q, v, a, effort), stamp)

    def _subscribe(self, qos: QoSProfile) -> None:
        def on_message(message: JointState) -> None:
            self._on_state(messages.joint_state_from(message))

        self._node.create_subscription(JointState, "joint_states", on_message, qos)

"""Where torque_controller's commands go: to ros2_control, and named and stamped for bags."""

import numpy as np
from rclpy.duration import Duration
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from dynamics_node.control.command import Command
from dynamics_node.control.controller import Controller
from dynamics_node.control.ros2_control.guard import Guard
from dynamics_node.control.state.assembly import JointStateData
from dynamics_node.nodes.common.base import SpinningNode
from dynamics_node.nodes.transport.wire import Wire

_SAME_CLOCK = 0.1  # [s] between a state's stamp and the node's clock
_EMPTY = np.zeros(0)


class CommandOutputs:
    """Publishes commands directly, or through a :class:`Guard` if there is one."""

    def __init__(
        self, node: SpinningNode, wire: Wire, controller: Controller, guard: Guard | None
    ) -> None:
        self._wire, self._guard, self._joints = wire, guard, controller.robot.joints
        self._per_effort = 1 / controller.robot.effort_per_command()
        downstream = controller.robot.parameters.downstream.controller
        if guard:
            kind, topics = JointTrajectory, {f"{downstream}/joint_trajectory"}
        else:
            kind, topics = Float64MultiArray, {"~/commands", f"{downstream or '~'}/commands"}
        # A launch file may have remapped the one topic onto the other.
        distinct = {node.resolve_topic_name(topic): topic for topic in topics}
        self._publishers = [node.create_publisher(kind, topic, 1) for topic in distinct.values()]
        self._effort = node.create_publisher(JointState, "~/effort", 100)
        self._feedforward = node.create_publisher(JointState, "~/feedforward_effort", 100)
        self._feedforward_wanted = False
        self._guarded: Command | None = None
        self._same_clock, self._backlog_until = False, 0.0

    def send(self, command: Command, stamp: float, clock: float) -> None:
        """Send a command for the state with this ``stamp``, at ``clock`` on the node's clock."""
        if self._guard:
            if self._outdated(command, stamp, clock):
                return
            times, points = self._guard.points(command)
            points[:, 3] *= self._per_effort
            # The stamp lets the receiver make up for the time in transit, if it shares its clock.
            start = stamp if self._same_clock else 0.0
            message = self._wire.trajectory_message(start, self._joints, times, points)
        else:
            message = self._wire.array_message(command.effort * self._per_effort)
        for publisher in self._publishers:
            publisher.publish(message)

    def send_open_loop(self, command: Command) -> None:
        """Send a command that answers no state. A guarded receiver is better left to its tail."""
        if not self._guard:
            self.send(command, 0.0, 0.0)

    def show(self, command: Command, stamp: float) -> None:
        """Publish the command, with its reference, and its model part."""
        if self._effort.get_subscription_count():
            q, v, _ = command.reference
            shown = JointStateData(stamp, self._joints, q, v, command.effort)
            self._effort.publish(self._wire.joint_state_message(shown))
        if self._feedforward_wanted:
            model = command.model - (0.0 if command.compensated is None else command.compensated)
            shown = JointStateData(stamp, self._joints, _EMPTY, _EMPTY, model)
            self._feedforward.publish(self._wire.joint_state_message(shown))

    def look_for_subscribers(self) -> str:
        """Note who listens; return a sentence if nobody takes the commands."""
        self._feedforward_wanted = self._feedforward.get_subscription_count() > 0
        if any(item.get_subscription_count() for item in (*self._publishers, self._effort)):
            return ""
        return f"Nothing subscribes to {self._publishers[0].topic_name}."

    def flush(self) -> None:
        """Give the last command a moment to arrive."""
        for publisher in self._publishers:
            publisher.wait_for_all_acked(Duration(seconds=0.2))

    def _outdated(self, command: Command, stamp: float, clock: float) -> bool:
        """Tell whether a guarded command would pull the arm back to where it was before a stall.

        That is one for a state that waited in the queue, or one repeated for a state held back.
        """
        same_clock = abs(clock - stamp) < _SAME_CLOCK
        if self._same_clock and not same_clock:
            self._backlog_until = clock + _SAME_CLOCK  # if it lasts, it is another clock after all
        repeated, self._guarded, self._same_clock = command is self._guarded, command, same_clock
        return repeated or (not same_clock and 0 < self._backlog_until - clock <= 2 * _SAME_CLOCK)

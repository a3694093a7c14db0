"""torque_controller's topics for pose targets, wrenches and the observer's estimate."""

import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from dynamics_node.control.command import Command
from dynamics_node.control.controller import Controller
from dynamics_node.errors import DynamicsError, ParameterError
from dynamics_node.model.loads import Wrench
from dynamics_node.model.poses import rotated
from dynamics_node.nodes.common.geometry import pose_from, vector_message
from dynamics_node.nodes.common.messages import floats, time_message, xyz

_LINGER = 5.0  # [s] for which a refusal stays in the diagnostics
_SENSOR = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # fits any publisher


class TaskTopics:
    """Passes messages to the controller's interaction, and tells why any was ignored."""

    def __init__(self, node: Node, controller: Controller) -> None:
        self._node, self._controller = node, controller
        self._refusals: dict[str, tuple[str, float]] = {}  # by topic: a sentence, and its expiry
        self._listen(PoseStamped, "~/target_pose", self._on_pose, 1)
        self._listen(WrenchStamped, "~/wrench_to_exert", self._on_wrench, 1)
        if topic := controller.robot.parameters.force_sensor.topic:
            try:
                self._listen(WrenchStamped, topic, self._on_reading, _SENSOR)
            except InvalidTopicNameException as error:
                raise ParameterError(
                    f"Parameter 'force_sensor.topic' is '{topic}', which is no topic name. Give "
                    "one such as /force_torque_sensor_broadcaster/wrench."
                ) from error
        self._effort = node.create_publisher(JointState, "~/external_effort", 100)
        self._wrench = node.create_publisher(WrenchStamped, "~/external_wrench", 100)
        self._effort_wanted = self._wrench_wanted = False

    def show(self, command: Command, stamp: float) -> None:
        """Publish the observer's estimate for the state with this stamp, if anybody listens."""
        robot, interaction = self._controller.robot, self._controller.interaction
        if (estimate := interaction.observer.estimate) is None:
            return
        if self._effort_wanted:
            efforts = JointState(name=robot.joints, effort=floats(estimate))
            efforts.header.stamp = time_message(stamp)
            self._effort.publish(efforts)
        if self._wrench_wanted and (in_root := interaction.external_wrench()) is not None:
            pose = robot.body.frame_pose(command.state.position, robot.tool_frame)
            in_tool, message = rotated(pose.T, in_root), WrenchStamped()
            message.header.stamp, message.header.frame_id = time_message(stamp), robot.tool_frame
            message.wrench.force = vector_message(in_tool[:3])
            message.wrench.torque = vector_message(in_tool[3:])
            self._wrench.publish(message)

    def look_around(self) -> list[str]:
        """Note who listens, and return warnings for the diagnostics."""
        controller, now = self._controller, time.monotonic()
        if controller.interaction.sensing:
            self._effort_wanted = self._effort.get_subscription_count() > 0
            self._wrench_wanted = self._wrench.get_subscription_count() > 0
        refusals = [sentence for sentence, expiry in self._refusals.values() if expiry > now]
        return [*refusals, controller.laws.running.warning, *controller.interaction.warnings()]

    def _listen(self, kind: Any, topic: str, take: Callable[[Any], None], qos: Any) -> None:
        def callback(message: Any) -> None:
            try:
                take(message)
            except DynamicsError as error:
                sentence = f"Ignored a message on {topic}: {error}"
                self._refusals[topic] = (sentence, time.monotonic() + _LINGER)

        self._node.create_subscription(kind, topic, callback, qos)

    def _on_pose(self, message: PoseStamped) -> None:
        self._controller.interaction.aim(pose_from(message.pose), _link(message))

    def _on_wrench(self, message: WrenchStamped) -> None:
        force, torque = xyz(message.wrench.force), xyz(message.wrench.torque)
        self._controller.interaction.exert(Wrench(force, torque, expressed_in=_link(message)))

    def _on_reading(self, message: WrenchStamped) -> None:
        link = _link(message) or self._controller.robot.tool_frame
        force, torque = xyz(message.wrench.force), xyz(message.wrench.torque)
        self._controller.interaction.read_sensor(Wrench(force, torque, link, link))


def _link(message: Any) -> str:
    return str(message.header.frame_id).removeprefix("/")

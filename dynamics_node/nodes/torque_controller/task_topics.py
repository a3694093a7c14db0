"""torque_controller's subscriptions to pose targets, twists, wrenches and a force sensor."""

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseStamped, TwistStamped, WrenchStamped
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from dynamics_node.control.controller import Controller
from dynamics_node.errors import ParameterError
from dynamics_node.model.loads import Wrench
from dynamics_node.nodes.common.messages import pose_from, seconds, xyz
from dynamics_node.nodes.torque_controller.refusals import Refusals

_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # fits any publisher


class TaskTopics:
    """Passes messages to the controller's interaction, and tells why any was ignored."""

    def __init__(self, node: Node, controller: Controller) -> None:
        self._node, self._controller = node, controller
        self._refusals = Refusals()
        self._listen(PoseStamped, "~/target_pose", self._on_pose, 1)
        self._listen(TwistStamped, "~/target_twist", self._on_twist, _NEWEST)
        self._listen(WrenchStamped, "~/wrench_to_exert", self._on_wrench, 1)
        if topic := controller.robot.parameters.force_sensor.topic:
            try:
                self._listen(WrenchStamped, topic, self._on_reading, _NEWEST)
            except InvalidTopicNameException as error:
                raise ParameterError(
                    f"Parameter 'force_sensor.topic' is '{topic}', which is no topic name. Give "
                    "one such as /force_torque_sensor_broadcaster/wrench."
                ) from error

    def warnings(self) -> list[str]:
        """Return the recent refusals, and what the law and the interaction warn of."""
        controller, refusals = self._controller, self._refusals.recent()
        return [*refusals, controller.laws.running.warning, *controller.interaction.warnings()]

    def _listen(self, kind: Any, topic: str, take: Callable[[Any], None], qos: Any) -> None:
        self._node.create_subscription(kind, topic, self._refusals.caught(topic, take), qos)

    def _on_pose(self, message: PoseStamped) -> None:
        stamp = seconds(message.header.stamp)
        self._controller.interaction.aim(pose_from(message.pose), _link(message), stamp)

    def _on_twist(self, message: TwistStamped) -> None:
        twist = xyz(message.twist.linear) + xyz(message.twist.angular)
        self._controller.interaction.jog(twist, _link(message))

    def _on_wrench(self, message: WrenchStamped) -> None:
        force, torque = xyz(message.wrench.force), xyz(message.wrench.torque)
        self._controller.interaction.exert(Wrench(force, torque, expressed_in=_link(message)))

    def _on_reading(self, message: WrenchStamped) -> None:
        link = _link(message) or self._controller.robot.tool_frame
        force, torque = xyz(message.wrench.force), xyz(message.wrench.torque)
        self._controller.interaction.read_sensor(Wrench(force, torque, link, link))


def _link(message: Any) -> str:
    return str(message.header.frame_id).removeprefix("/")

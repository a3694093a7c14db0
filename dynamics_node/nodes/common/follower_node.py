"""What torque_controller and feedforward_relay share: ros2_control, payload and configuration."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dynamics_node_interfaces.srv import SetPayload
from std_msgs.msg import String
from std_srvs.srv import Trigger

from dynamics_node.errors import NotReadyError
from dynamics_node.model.loads import Payload
from dynamics_node.model.robot import Robot
from dynamics_node.nodes.common.base import LATCHED, RobotNode
from dynamics_node.nodes.common.diagnostics import Diagnostics
from dynamics_node.nodes.common.manager import Manager
from dynamics_node.nodes.common.messages import payload_from
from dynamics_node.nodes.common.responses import responder
from dynamics_node.nodes.common.shared_payload import SharedPayload
from dynamics_node.parameters import dump_parameters


class FollowerNode(RobotNode):
    """A node that moves the robot.

    Attributes:
        robot: The model in force; None until :meth:`take_robot`.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.robot: Robot | None = None
        self.manager = Manager(self, self.parameters.downstream)
        self.diagnostics = Diagnostics(self)
        self._simulated = self.get_parameter("use_sim_time").value
        self._configuration = self.create_publisher(String, "~/configuration", LATCHED)
        self.offer(SetPayload, "~/set_payload", self._on_set_payload)

    def offer(self, kind: Any, name: str, handle: Callable[[Any, Any], None]) -> None:
        """Offer a service that refuses until there is a robot."""

        def guarded(request: Any, response: Any) -> None:
            if self.robot is None:
                raise NotReadyError(f"Still waiting for {self.waiting_for}.")
            handle(request, response)

        self.create_service(kind, name, responder(self, guarded))

    def offer_trigger(self, name: str, action: Callable[[], str | None], done: str = "") -> None:
        """Offer a ``Trigger`` service whose message is what ``action`` returns, or ``done``."""
        self.offer(
            Trigger, name, lambda _, response: setattr(response, "message", action() or done)
        )

    def take_robot(self, robot: Robot, set_payload: Callable[[Payload], None]) -> None:
        """Start serving, for a ``robot`` whose payload ``set_payload`` changes."""

        def apply(payload: Payload) -> None:
            set_payload(payload)
            self.publish_configuration()

        self.robot = robot
        self.payload = SharedPayload(self, apply)
        self.publish_configuration()
        self.get_logger().info(f"Ready, with the joints {', '.join(robot.joints)}.")

    def publish_configuration(self) -> None:
        """Latch the parameters and payload in force, as a parameter file."""
        assert self.robot is not None
        explicit = replace(
            self.robot.parameters, joints=self.robot.joints, tool_frame=self.robot.tool_frame
        )
        self._configuration.publish(String(data=dump_parameters(explicit)))

    def ros_time(self) -> float:
        """Return the node's clock [s]; asking rclpy costs more than a control law."""
        return self.get_clock().now().nanoseconds / 1e9 if self._simulated else time.time()

    def on_waiting(self) -> None:
        """Say on the diagnostics what is missing."""
        self.diagnostics.update("", "", [f"Waiting for {self.waiting_for}."], {"state": "waiting"})

    def _on_set_payload(self, request: Any, response: Any) -> None:
        self.payload.set(payload_from(request.payload))
        response.revision, response.applied_by_controller = self.payload.revision, True

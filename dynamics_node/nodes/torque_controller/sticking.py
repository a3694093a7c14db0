"""Publishing the bound that sticking sets, beside the observer's estimate."""

import math

from geometry_msgs.msg import WrenchStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState

from dynamics_node.control.controller import Controller
from dynamics_node.nodes.common.messages import fill, floats, time_message
from dynamics_node.steps import Steps


class StickingTopics:
    """The bound changes slowly and costs more than a cycle, so it is sent between states."""

    def __init__(self, node: Node, controller: Controller) -> None:
        self._controller = controller
        self._effort = node.create_publisher(JointState, "~/external_effort_bound", 10)
        self._wrench = node.create_publisher(WrenchStamped, "~/external_wrench_bound", 10)

    def publish(self) -> Steps[None]:
        """Send both, if anyone listens and the observer has an estimate."""
        controller, robot = self._controller, self._controller.robot
        if not (self._effort.get_subscription_count() or self._wrench.get_subscription_count()):
            return
        state, bound = (
            controller.filter.state,
            controller.interaction.sticking_bound(robot.tool_frame),
        )
        if state is None or bound is None:
            return
        stamp = time_message(state.time + controller.filter.epoch)
        yield
        effort, wrench = JointState(name=robot.joints, effort=floats(bound.effort)), WrenchStamped()
        effort.header.stamp = wrench.header.stamp = stamp
        wrench.header.frame_id = robot.tool_frame
        fill(wrench.wrench, force=bound.wrench[:3], torque=bound.wrench[3:])
        yield
        self._effort.publish(effort)
        self._wrench.publish(wrench)


def sticking_values(controller: Controller) -> dict[str, str]:
    """Return the lengths of the bounds on force and deflection, for the diagnostics."""
    if (bound := controller.interaction.sticking_bound()) is None:
        return {}
    values = {"sticking_force": f"{math.hypot(*bound.wrench[:3]):.1f} N"}
    if bound.deflection is not None:
        values["sticking_deflection"] = f"{1e3 * math.hypot(*bound.deflection[:3]):.1f} mm"
    return values

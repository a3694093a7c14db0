"""Before any effort is sent: asking controller and manager what they would do with it."""

from collections.abc import Mapping
from typing import Any

from rcl_interfaces.srv import GetParameters
from std_msgs.msg import String

from dynamics_node.control.ros2_control import downstream
from dynamics_node.control.ros2_control.command_limits import (
    check_enforced_limits,
    check_enforced_speeds,
)
from dynamics_node.control.ros2_control.drivers import check_driver
from dynamics_node.control.ros2_control.position_controller import (
    check_position_controller,
    takes_no_efforts,
)
from dynamics_node.errors import DynamicsError, ParameterError
from dynamics_node.model.description import Description, parse_description
from dynamics_node.model.robot import Robot
from dynamics_node.nodes.common.base import LATCHED, RobotNode
from dynamics_node.nodes.common.switch_off import SwitchOff

_DISCOVERY = 0.3  # [s] more for the manager, which is in the process that has just answered
_DELIVERY = 3.0  # [s] for its description


def check_downstream(node: RobotNode, robot: Robot) -> downstream.DownstreamFeedback | None:
    """Spin until all is checked, and log any warnings; return a trajectory controller's feedback.

    Raises:
        ParameterError: If our efforts would not reach the joints as they are meant.
    """
    settings = node.parameters.downstream
    if not settings.controller:
        return None
    names = downstream.parameter_names(robot, trajectories=settings.guarded)
    return _check_for_efforts(node, robot, node.downstream_parameters(names), relay=False)


def check_for_relay(node: RobotNode, robot: Robot) -> dict[str, Any]:
    """Do the same for the relay, which can do without efforts; return the parameters read."""
    values = node.downstream_parameters(downstream.parameter_names(robot, trajectories=True))
    if takes_no_efforts(values):
        warnings = check_position_controller(robot, values)
        warnings += _check_manager(node, robot, efforts=False)
        _switch_off(node, downstream.BLENDING)
        _log(node, warnings)
    else:
        _check_for_efforts(node, robot, values, relay=True)
    return values


def _check_for_efforts(
    node: RobotNode, robot: Robot, values: Mapping[str, Any], *, relay: bool
) -> downstream.DownstreamFeedback | None:
    trajectories, feedback, warnings = relay or node.parameters.downstream.guarded, None, []
    with_position = "position" in (values["command_interfaces"] or ())
    if trajectories:
        feedback = downstream.check_trajectory_controller(robot, values, guarded=not relay)
        warnings += downstream.trajectory_controller_warnings(robot, values)
    else:
        downstream.check_forward_controller(robot, values)
    warnings += _check_manager(node, robot, with_position=with_position)
    if trajectories:
        _switch_off(node, downstream.BLENDING)
    if with_position:
        _switch_off(node, downstream.OLD_COMMAND)
    _log(node, warnings)
    return feedback


def _log(node: RobotNode, warnings: list[str]) -> None:
    for warning in warnings:
        node.get_logger().warning(warning)


def _switch_off(node: RobotNode, flag: str) -> None:
    controller = node.parameters.downstream.controller
    request = SwitchOff(node, controller, flag)
    node.wait_until(lambda: not request.poll() and request.done, f"{flag} of '{controller}'")
    if request.problem:
        raise ParameterError(request.problem)


def _check_manager(
    node: RobotNode, robot: Robot, *, efforts: bool = True, with_position: bool = False
) -> list[str]:
    manager = node.parameters.downstream.controller_manager
    client = node.create_client(GetParameters, f"{manager}/get_parameters")
    if not node.spin_for(client.service_is_ready, _DISCOVERY):
        node.destroy_client(client)
        missing = f"'{manager}' is not there, so its command limits and its driver are not checked."
        return [f"{missing} Set downstream.controller_manager."]
    request = GetParameters.Request(names=["enforce_command_limits"])
    answer = node.wait_until(lambda: node.call(client, request, 1.0), f"an answer of '{manager}'")
    node.destroy_client(client)
    topic, warnings = "".join(manager.rpartition("/")[:2]) + "robot_description", []
    enforced = any(value.bool_value for value in answer.values)
    if not efforts:
        if enforced:
            check_enforced_speeds(robot, _description_on(node, topic) or robot.description)
        return []
    # Only the manager's own description counts: ours may name a driver that is not running.
    if description := _description_on(node, topic):
        check_driver(robot, description, with_position=with_position)
    else:
        warnings.append(f"No usable {topic} came, so the manager's driver is not checked.")
    if enforced:
        warnings += check_enforced_limits(robot, description or robot.description)
    return warnings


def _description_on(node: RobotNode, topic: str) -> Description | None:
    messages: list[Any] = []
    subscription = node.create_subscription(String, topic, messages.append, LATCHED)
    node.spin_for(lambda: messages, _DELIVERY)
    node.destroy_subscription(subscription)
    try:
        return parse_description(messages[-1].data, topic) if messages else None
    except DynamicsError:
        return None

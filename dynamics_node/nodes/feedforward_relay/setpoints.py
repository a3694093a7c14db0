"""Reading the downstream controller's setpoints from its ``controller_state``."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy

from dynamics_node.control.ros2_control.position_relay import PositionRelay
from dynamics_node.errors import MissingDependencyError
from dynamics_node.nodes.common.base import RobotNode
from dynamics_node.nodes.common.messages import seconds
from dynamics_node.nodes.transport.plain import Transport

_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


def subscribe_to_setpoints(
    node: RobotNode, transport: Transport, relay: PositionRelay, *, needed: bool
) -> None:
    """Pass them on to ``relay``, or say that they cannot be read.

    Raises:
        MissingDependencyError: If they are ``needed``, and control_msgs is not installed.
    """
    controller, joints = node.parameters.downstream.controller, relay.robot.joints
    if not find_spec("control_msgs"):
        if needed:
            raise MissingDependencyError(
                f"'{controller}' scales its speed, and following that needs control_msgs. Install "
                "it, or use a controller without speed scaling."
            )
        node.get_logger().warning(
            f"Without control_msgs, the setpoints of '{controller}' cannot be read. Nothing else "
            "may command it or scale its speed while a trajectory of ours runs."
        )
        return

    def on_state(message: Any) -> None:
        positions = dict(zip(message.joint_names, message.reference.positions, strict=False))
        position = np.array([positions.get(joint, np.nan) for joint in joints])
        relay.add_setpoint(seconds(message.header.stamp), position)

    kind = import_module("control_msgs.msg").JointTrajectoryControllerState
    transport.subscribe(kind, f"{controller}/controller_state", on_state, _NEWEST)

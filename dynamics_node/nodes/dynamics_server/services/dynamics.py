"""Forward and inverse dynamics, the model's terms, and setting the payload."""

import math
from typing import Any

import numpy as np
from dynamics_node_interfaces.srv import ForwardDynamics, InverseDynamics, ModelTerms, SetPayload

from dynamics_node.arrays import Array
from dynamics_node.errors import InputError, ModelError
from dynamics_node.model.task_space import manipulability, task_inertia
from dynamics_node.nodes.common.messages import floats, payload_from, pose_message, wrenches_from
from dynamics_node.nodes.dynamics_server.services.context import Context, in_robot_order


def forward_dynamics(context: Context, request: Any, response: Any) -> None:
    """Answer ``~/forward_dynamics``."""
    robot = context.robot_for(request)
    order, q, v = context.state_of(request)
    effort = in_robot_order("state.effort", request.state.effort, order)
    acceleration = robot.forward_dynamics(q, v, effort, wrenches_from(request.external_wrenches))
    response.joint_names = [robot.joints[index] for index in order.tolist()]
    response.acceleration = _finite(acceleration[order])


def inverse_dynamics(context: Context, request: Any, response: Any) -> None:
    """Answer ``~/inverse_dynamics``."""
    robot = context.robot_for(request)
    order, q, v = context.state_of(request)
    a = in_robot_order("acceleration", request.acceleration, order)
    terms = robot.terms(q, v, a, wrenches_from(request.external_wrenches))
    response.joint_names = [robot.joints[index] for index in order.tolist()]
    response.effort = _finite(terms.total[order])
    for name, values in vars(terms).items():
        setattr(response, name, floats(values[order]))


def model_terms(context: Context, request: Any, response: Any) -> None:
    """Answer ``~/model_terms``."""
    robot = context.robot_for(request)
    order, q, v = context.state_of(request)
    frame = request.frame or robot.tool_frame
    terms = robot.terms(q, v, np.zeros_like(q))
    response.joint_names = [robot.joints[index] for index in order.tolist()]
    response.mass_matrix = _finite(robot.mass_matrix(q)[np.ix_(order, order)])
    response.coriolis_matrix = _finite(robot.coriolis_matrix(q, v)[np.ix_(order, order)])
    response.gravity = _finite(terms.gravity[order])
    response.friction = _finite(terms.friction[order])
    response.frame = frame
    response.pose_in_root = pose_message(robot.frame_pose(q, frame))
    response.jacobian_in_root = _finite(robot.frame_jacobian(q, frame)[:, order])
    response.bias_acceleration_in_root = _finite(robot.frame_bias_acceleration(q, v, frame))
    response.manipulability = manipulability(robot, q, frame)
    try:
        response.task_inertia_in_root = _finite(task_inertia(robot, q, frame))
    except ModelError as error:
        response.message = str(error)


def set_payload(context: Context, request: Any, response: Any) -> None:
    """Answer ``~/set_payload``."""
    response.revision, applied = context.set_payload(payload_from(request.payload))
    response.applied_by_controller = applied
    if not applied:
        response.message = "No controller confirmed it; one that starts later adopts it."


def _finite(values: Array) -> Any:
    if not math.isfinite(sum(values.ravel().tolist())):
        raise InputError("The request's numbers are so large that the result overflows.")
    return floats(values)


SERVICES = {
    "forward_dynamics": (ForwardDynamics, forward_dynamics),
    "inverse_dynamics": (InverseDynamics, inverse_dynamics),
    "model_terms": (ModelTerms, model_terms),
    "set_payload": (SetPayload, set_payload),
}

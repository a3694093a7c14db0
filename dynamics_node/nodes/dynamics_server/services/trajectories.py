"""Checking a trajectory, its largest payload, its feedforward efforts, and retiming it."""

from dataclasses import replace
from typing import Any

import numpy as np
from dynamics_node_interfaces.srv import (
    AddFeedforward,
    CheckFeasibility,
    MaxPayload,
    RetimeTrajectory,
)

from dynamics_node.analysis import payload
from dynamics_node.analysis.feasibility import LIMITS, SINGLE_PASS, check
from dynamics_node.analysis.feedforward import with_efforts
from dynamics_node.analysis.retiming import retime
from dynamics_node.errors import InputError, NoSolutionError
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve
from dynamics_node.motion.joining import join
from dynamics_node.nodes.common.messages import fill, trajectory_from, trajectory_message
from dynamics_node.nodes.dynamics_server.services.context import Context


def check_feasibility(context: Context, request: Any, response: Any) -> None:
    """Answer ``~/check_feasibility``."""
    robot = context.robot_for(request)
    curve, notes = _motion(context, robot, request)
    verdict = check(robot, curve, **_options(request))
    joints = [verdict.joints[robot.joints.index(name)] for name in _joint_order(robot, request)]
    fill(response, verdict, joints=joints, message=" ".join([verdict.summary, *notes]))


def max_payload(context: Context, request: Any, response: Any) -> None:
    """Answer ``~/max_payload``."""
    robot, points = context.robot_for(request), request.trajectory.points
    motion: Any
    notes: tuple[str, ...] = ()
    if request.use_current_state and not points:
        motion = context.current_state().position
    else:
        motion, notes = _motion(context, robot, request)
        if len(points) == 1 and not request.use_current_state:
            motion = motion.sample(motion.end).position
    found = payload.max_payload(robot, motion, **_options(request))
    fill(response, found, message=" ".join([found.summary, *notes]))


def add_feedforward(context: Context, request: Any, response: Any) -> None:
    """Answer ``~/add_feedforward``."""
    robot = context.robot_for(request)
    curve, notes = _motion(context, robot, request)
    cold = np.full(curve.width, robot.drives.ambient_temperature)
    verdict = check(robot, curve, limits=SINGLE_PASS, temperature=cold)
    if not verdict.feasible and robot.parameters.safety.check_trajectories:
        raise NoSolutionError(f"{verdict.summary} Try ~/retime_trajectory.")
    filled = with_efforts(robot, _motion(context, robot, request, exact=True)[0])
    assert filled.efforts is not None
    joints = _joint_order(robot, request)
    if not request.use_current_state:  # the pose of the other joints was only assumed
        joints = [name for name in joints if name in request.trajectory.joint_names]
    filled = replace(filled, efforts=filled.efforts / robot.effort_per_command())
    response.trajectory = trajectory_message(filled, joints=joints)
    response.trajectory.header = request.trajectory.header
    response.message = " ".join([verdict.summary, *notes])


def retime_trajectory(context: Context, request: Any, response: Any) -> None:
    """Answer ``~/retime_trajectory``."""
    robot = context.robot_for(request)
    path = named = trajectory_from(request.trajectory).commanded(robot)
    columns = named.columns_in(robot)
    if request.use_current_state:
        positions = np.tile(context.current_state().position, (len(named.times), 1))
        positions[:, columns] = named.positions
        path = replace(named.for_robot(robot), positions=positions, notes=named.notes)
    options = {"scale": request.scale, "tolerance": request.tolerance}
    result = retime(robot, path, request.method, request.duration or None, **options)
    verdict = check(robot, result)
    timed = trajectory_message(replace(result, efforts=None), joints=named.joint_names)
    timed.header.frame_id = request.trajectory.header.frame_id
    fill(response, verdict, trajectory=timed, message=" ".join([verdict.summary, *result.notes]))


def _motion(
    context: Context, robot: Robot, request: Any, *, exact: bool = False
) -> tuple[Curve, tuple[str, ...]]:
    """Return the curve that a request asks about, and remarks on what was assumed."""
    trajectory = trajectory_from(request.trajectory)
    if request.use_current_state:
        trajectory = trajectory.commanded(robot)
        return join(robot, trajectory, context.current_state(), exact=exact), trajectory.notes
    trajectory = trajectory.for_robot(robot)
    return trajectory.curve(), trajectory.notes


def _options(request: Any) -> dict[str, Any]:
    if request.pause and not request.override_pause:
        raise InputError("The request has a pause, but override_pause is false. Set it.")
    pause = request.pause if request.override_pause else None
    return {"limits": request.limits or LIMITS, "pause": pause}


def _joint_order(robot: Robot, request: Any) -> list[str]:
    """Return the robot's joints: those that a request names, in its order, and then the others."""
    names = dict.fromkeys([*request.trajectory.joint_names, *robot.joints])
    return [name for name in names if name in robot.joints]


SERVICES = {
    "check_feasibility": (CheckFeasibility, check_feasibility),
    "max_payload": (MaxPayload, max_payload),
    "add_feedforward": (AddFeedforward, add_feedforward),
    "retime_trajectory": (RetimeTrajectory, retime_trajectory),
}

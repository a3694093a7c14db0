"""Checking a trajectory, its largest payload, and its feedforward efforts."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from dynamics_node_interfaces import msg as ours
from dynamics_node_interfaces.srv import AddFeedforward, CheckFeasibility, MaxPayload

from dynamics_node.analysis import payload
from dynamics_node.analysis.energy import Energy
from dynamics_node.analysis.feasibility import LIMITS, SINGLE_PASS, Violation, check
from dynamics_node.analysis.feedforward import with_efforts
from dynamics_node.errors import InputError, NoSolutionError
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve
from dynamics_node.motion.joining import join
from dynamics_node.motion.trajectory import FIELDS, Trajectory
from dynamics_node.nodes.common.messages import trajectory_from, trajectory_message
from dynamics_node.nodes.dynamics_server.services.context import Context


def violation_messages(violations: Iterable[Violation]) -> list[Any]:
    """Return ``Violation`` messages."""
    return [ours.Violation(**vars(item)) for item in violations]


def energy_message(energy: Energy) -> Any:
    """Return an ``Energy`` message."""
    return ours.Energy(**vars(energy))


def check_feasibility(context: Context, request: Any, response: Any) -> None:
    """Answer ``~/check_feasibility``."""
    robot = context.robot_for(request)
    curve, notes = _motion(context, robot, request)
    verdict = check(robot, curve, **_options(request))
    response.message = " ".join([verdict.summary, *notes])
    response.feasible = verdict.feasible
    response.duration = verdict.duration
    response.violations = violation_messages(verdict.violations)
    response.unchecked = verdict.unchecked
    response.margins = [ours.Margin(**vars(item)) for item in verdict.margins]
    response.joints = [
        ours.JointSummary(**vars(verdict.joints[index])) for index in _order(robot, request)
    ]
    response.energy = energy_message(verdict.energy)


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
    response.message = " ".join([found.summary, *notes])
    for name, value in vars(found).items():
        setattr(response, name, value)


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
    order = _order(robot, request)
    if not request.use_current_state:  # the pose of the other joints was only assumed
        order = [index for index in order if robot.joints[index] in request.trajectory.joint_names]
    filled = replace(filled, efforts=filled.efforts / robot.effort_per_command())
    tables = {name: getattr(filled, name)[:, order] for name in FIELDS}
    names = tuple(robot.joints[index] for index in order)
    response.trajectory = trajectory_message(Trajectory(names, filled.times, **tables))
    response.trajectory.header = request.trajectory.header
    response.message = " ".join([verdict.summary, *notes])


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


def _order(robot: Robot, request: Any) -> list[int]:
    """Return the robot's indices of the joints that a request names, then of the others."""
    names = dict.fromkeys([*request.trajectory.joint_names, *robot.joints])
    return [robot.joints.index(name) for name in names if name in robot.joints]


SERVICES = {
    "check_feasibility": (CheckFeasibility, check_feasibility),
    "max_payload": (MaxPayload, max_payload),
    "add_feedforward": (AddFeedforward, add_feedforward),
}

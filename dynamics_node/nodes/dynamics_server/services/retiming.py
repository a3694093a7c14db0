"""Retiming a trajectory."""

from dataclasses import replace
from typing import Any

import numpy as np
from dynamics_node_interfaces.srv import RetimeTrajectory

from dynamics_node.analysis.feasibility import check
from dynamics_node.analysis.retiming import retime
from dynamics_node.motion.trajectory import FIELDS, Trajectory
from dynamics_node.nodes.common.messages import trajectory_from, trajectory_message
from dynamics_node.nodes.dynamics_server.services.context import Context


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
    order = [result.joint_names.index(name) for name in named.joint_names]
    tables = {name: getattr(result, name)[:, order] for name in FIELDS[:3]}
    response.trajectory = trajectory_message(Trajectory(named.joint_names, result.times, **tables))
    response.trajectory.header.frame_id = request.trajectory.header.frame_id
    response.duration = verdict.duration
    response.unchecked = verdict.unchecked
    response.message = " ".join([verdict.summary, *result.notes])


SERVICES = {"retime_trajectory": (RetimeTrajectory, retime_trajectory)}

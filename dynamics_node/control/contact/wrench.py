"""Wrenches at the tool: the one to exert, and the one that explains joint efforts."""

import math

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.state.filter import State
from dynamics_node.errors import InputError
from dynamics_node.model.loads import Wrench
from dynamics_node.model.poses import axis_rows, rotated
from dynamics_node.model.robot import Robot
from dynamics_node.model.task_space import SINGULAR_BELOW, damped_inverse


class WrenchCommand:
    """What the tool should apply to the environment. A new wrench is ramped to."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.forget()

    def forget(self) -> None:
        """Exert nothing, at once."""
        self._wanted: Wrench | None = None
        self._exerted: Array = np.zeros(6)

    def set(self, wrench: Wrench) -> None:
        """Take another wrench, or raise :class:`InputError`."""
        robot, task = self._robot, self._robot.parameters.task
        require_links(robot, wrench)
        if wrench.frame not in ("", robot.tool_frame):
            raise InputError(f"Only the tool, '{robot.tool_frame}', can exert a wrench.")
        force, torque = math.hypot(*wrench.force), math.hypot(*wrench.torque)
        if force > task.max_force or torque > task.max_torque:
            raise InputError(
                f"The wrench has {force:.4g} N and {torque:.4g} N m. Ask for less, or raise "
                f"task.max_force ({task.max_force:g}) and task.max_torque ({task.max_torque:g})."
            )
        self._wanted = wrench

    def advance(self, state: State) -> Array | None:
        """Return the wrench to exert at a new state, in root axes, (6,); None before the first."""
        if self._wanted is None:
            return None
        wanted = in_root_axes(self._robot, state.position, self._wanted)
        share = min(4 * state.dt / self._robot.parameters.task.ramp_time, 1.0)
        self._exerted = self._exerted + share * (wanted - self._exerted)
        return self._exerted


def wrench_at_tool(robot: Robot, q: Array, effort: Array, damping: float = SINGULAR_BELOW) -> Array:
    """Return the wrench on ``task.axes`` that best explains joint efforts, in root axes: (6,)."""
    wrench: Array = wrench_map(robot, q, damping).dot(effort)
    return wrench


def wrench_map(robot: Robot, q: Array, damping: float = SINGULAR_BELOW) -> Array:
    """Return the matrix of :func:`wrench_at_tool`, shape (6, n)."""
    rows, matrix = axis_rows(robot.parameters.task.axes), np.zeros((6, len(q)))
    jacobian = robot.body.frame_jacobian(q, robot.tool_frame)
    matrix[rows] = damped_inverse(jacobian[rows], damping)[0].T
    return matrix


def in_root_axes(robot: Robot, q: Array, wrench: Wrench) -> Array:
    """Return a wrench's force and torque in the root's axes, shape (6,)."""
    vector = np.array(wrench.force + wrench.torque)
    if not wrench.expressed_in:
        return vector
    return rotated(robot.body.frame_pose(q, wrench.expressed_in), vector)


def require_links(robot: Robot, wrench: Wrench) -> None:
    """Raise :class:`InputError` if the wrench names a link that the robot lacks."""
    for link in filter(None, (wrench.frame, wrench.expressed_in)):
        robot.body.frame_id(link)

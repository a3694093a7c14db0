"""Guarded commands: each is a short trajectory that ends in a stop and a held pose.

joint_trajectory_controller replaces its trajectory with every message. While messages come, only
their first moments run. When they stop coming, the last one runs to its end, so ros2_control itself
brakes and holds the arm.
"""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.command import Command
from dynamics_node.control.controller import Controller
from dynamics_node.motion.stopping import stop_from

_TAIL = np.linspace(0.0, 1.0, 7)  # enough points for a linear effort to follow the deceleration
_FADE = np.concatenate([[1.0], 1 - _TAIL])[:, None]


class Guard:
    """Builds guarded messages for a controller that adds a PD term, from ``least`` to ``most``."""

    def __init__(
        self,
        controller: Controller,
        stiffness: Array,
        damping: Array,
        least: Array | float = -np.inf,
        most: Array | float = np.inf,
    ) -> None:
        self._controller = controller
        self._stiffness, self._damping, self._least, self._most = stiffness, damping, least, most
        self._horizon = controller.robot.parameters.downstream.horizon

    def points(self, command: Command) -> tuple[Array, Array]:
        """Return times (points,) from the state's stamp, and points (points, 4, n).

        A point holds position, velocity, acceleration and joint effort. The first is the command,
        less the feedback that the downstream controller adds; the second runs on to the horizon.
        """
        controller, horizon = self._controller, self._horizon
        robot, state, now = controller.robot, command.state, command.reference
        stop = stop_from(robot, controller.reference.at(state.time + horizon))
        points = np.empty((len(_FADE), 4, len(robot.joints)))
        points[0, :3] = now
        points[1:, :3] = stop.derivatives(_TAIL * stop.end, 3).swapaxes(0, 1)
        points[-1, 1:3] = 0.0  # exactly: a last point that moves at all is rejected
        q, v, a = (np.ascontiguousarray(points[:, row]) for row in range(3))
        model = robot.effort(q, v, a)
        compensated = robot.compensated_effort(q, v)
        theirs = self._stiffness * (now.position - state.position)
        theirs += self._damping * (now.velocity - state.velocity)
        # Until we learn of the activation, that feedback is all that steadies the arm.
        connected = controller.supervisor.connected
        theirs = np.minimum(np.maximum(theirs, self._least), self._most) * connected
        # Our feedback belongs to this moment and fades; the integral stands for a lasting load.
        integral = controller.shaper.integral
        if found := controller.first_torque.found:  # the drives do not take commands as declared
            held = found.command_for(robot, model + integral - compensated, q)
            points[:, 3] = held + (command.effort - theirs - held[0]) * _FADE
        else:
            passing = command.effort + compensated[0] - theirs - model[0] - integral
            total = model + integral + passing * _FADE
            total[2:] = np.clip(total[2:], -robot.limits.peak_effort, robot.limits.peak_effort)
            points[:, 3] = total - compensated
        return np.concatenate([[0.0], horizon + _TAIL * stop.end]), points

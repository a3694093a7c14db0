"""The readings of a force and torque sensor, as joint efforts."""

import math

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.state.filter import State
from dynamics_node.model.loads import Wrench
from dynamics_node.model.poses import rotated
from dynamics_node.model.robot import Robot

_BANDWIDTH = 50.0  # [rad/s]; readings come in steps, and at a rate of their own


class ForceSensor:
    """Holds the last reading until it is stale, and then fades it out.

    Attributes:
        effort: Shape (n,): J^T wrench, smoothed.
        fresh: Whether the last state had a recent reading.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.effort: Array = np.zeros(len(robot.joints))
        self.fresh = False
        self._reading, self._time = Wrench(), -math.inf

    def read(self, wrench: Wrench, time: float) -> None:
        """Take what the environment applies, at ``time`` on the controller's clock."""
        self._reading, self._time = wrench, time

    def update(self, state: State) -> None:
        """Take the next state."""
        robot, q = self._robot, state.position
        settings, effort = robot.parameters.force_sensor, np.zeros(len(q))
        self.fresh = state.time - self._time <= settings.timeout
        if self.fresh:
            jacobian = robot.body.frame_jacobian(q, self._reading.frame or robot.tool_frame)
            effort = in_root_axes(robot, q, self._reading).dot(jacobian)
            if settings.subtract_weight:
                effort -= self._weight(q)
        self.effort = self.effort + (effort - self.effort) * min(_BANDWIDTH * state.dt, 1.0)

    def _weight(self, q: Array) -> Array:
        """Return J^T wrench for the weight of tool and payload, which the model has already."""
        robot, effort = self._robot, np.zeros(len(q))
        for load in (robot.parameters.tool, robot.parameters.payload):
            if load.mass:
                frame = load.frame or robot.tool_frame
                arm = robot.body.frame_pose(q, frame)[:3, :3].dot(load.center_of_mass)
                force = load.mass * np.array(robot.parameters.gravity)
                wrench = np.concatenate([force, np.cross(arm, force)])
                effort += wrench.dot(robot.body.frame_jacobian(q, frame))
        return effort


def in_root_axes(robot: Robot, q: Array, wrench: Wrench) -> Array:
    """Return a wrench's force and torque in the root's axes, shape (6,)."""
    vector = np.array(wrench.force + wrench.torque)
    if not wrench.expressed_in:
        return vector
    return rotated(robot.body.frame_pose(q, wrench.expressed_in), vector)

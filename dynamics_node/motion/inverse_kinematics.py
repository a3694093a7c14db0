"""Joint positions for a pose of one link, from positions nearby."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from dynamics_node.arrays import Array
from dynamics_node.model.poses import axis_rows, pose_error
from dynamics_node.model.robot import Robot
from dynamics_node.model.task_space import damped_inverse, require_movable
from dynamics_node.parameters.joint_units import scaled

_ITERATIONS = 40
_CONVERGED = 1e-11  # [rad or m] of a step; splines through the results amplify any noise
_LONGEST_STEP = 0.3  # [rad or m]
_LIMIT_ZONE = 0.3  # [rad]: this near a limit, a joint leaves the work to spare ones


class Reach(NamedTuple):
    """The best that inverse kinematics could do."""

    position: Array  # shape (n,); it may be past a limit
    miss: float  # the norm of the error that is left [m and rad]
    least_singular_value: float  # of J there


class InverseKinematics:
    """Newton's method on some axes of one link. It stays on the branch that it starts on."""

    def __init__(self, robot: Robot, frame: str = "", axes: Sequence[str] = ()) -> None:
        self.robot, self.frame, self.rows = robot, frame or robot.tool_frame, axis_rows(axes)
        require_movable(robot, frame, self.rows)
        self._zone = scaled(_LIMIT_ZONE, robot.prismatic)

    def error(self, q: Array, pose: Array) -> Array:
        """Return what the link lacks to ``pose``, on the chosen axes."""
        return pose_error(pose, self.robot.body.frame_pose(q, self.frame))[self.rows]

    def solve(self, pose: Array, start: Array) -> Reach:
        """Return the positions for ``pose`` that are reached from ``start`` with little motion."""
        q, limits = start.copy(), self.robot.limits
        error, jacobian = self._linearised(q, pose)
        # Only a joint that heads for a limit is held back, so that it can always come away.
        heading = damped_inverse(jacobian, 1e-4)[0] @ error
        room = np.where(heading > 0, limits.upper - q, q - limits.lower)
        freedom = np.sin(np.pi / 2 * np.clip(room / self._zone, 0.01, 1.0))
        for _ in range(_ITERATIONS):
            step = freedom * (damped_inverse(jacobian * freedom, 1e-6)[0] @ error)
            if (length := np.abs(step).max()) < _CONVERGED:
                break
            q += step * min(1.0, _LONGEST_STEP / length)
            error, jacobian = self._linearised(q, pose)
        return Reach(q, float(np.linalg.norm(error)), damped_inverse(jacobian)[1])

    def weakest_joint(self, q: Array) -> str:
        """Return the joint that has to move most for a step in the link's weakest direction."""
        inverse = damped_inverse(self.robot.frame_jacobian(q, self.frame)[self.rows], 1e-12)[0]
        return self.robot.joints[int(np.linalg.norm(inverse, axis=1).argmax())]

    def _linearised(self, q: Array, pose: Array) -> tuple[Array, Array]:
        now = self.robot.body.frame_pose(q, self.frame)
        jacobian = self.robot.body.frame_jacobian(q, self.frame)
        # A rotation that is left free may be large, and then bends the others' derivatives.
        jacobian[3:] = pin.Jlog3(pose[:3, :3] @ now[:3, :3].T) @ jacobian[3:]
        return pose_error(pose, now)[self.rows], jacobian[self.rows]

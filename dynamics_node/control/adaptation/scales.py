"""How large the unknowns may be on a robot, judged by its effort limits and its reach."""

from dataclasses import dataclass

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.plausibility import sample_poses
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.joint_units import scaled

PART_SIZE = 0.1  # [m]: how far a usual part lies from its frame

_GRAVITY = 9.81  # [m/s^2]; it sizes the payload of a robot that does not lift it, too
_LEAST_EFFORT = 10.0  # [N m or N] for a joint without a limit
_OF_LIFT = 0.3  # of the mass that the robot can just lift
# One deviation of armature, viscous and Coulomb friction, for each unit of the effort limit.
_DRIVE_SHARES = (0.02, 0.03, 0.03)


@dataclass(frozen=True, eq=False)
class Scales:
    """The sizes that take the place of tuning.

    Attributes:
        effort: Shape (n,): the effort limits, or a guess from the robot's weight.
        deviation: Shape (10 + 3 n,): by how much each learned value may be off at first.
    """

    effort: Array
    deviation: Array

    @classmethod
    def of(cls, robot: Robot) -> "Scales":
        """Return the scales of a robot."""
        poses, peak = sample_poses(robot.limits), robot.limits.peak_effort
        guess = np.maximum(3 * np.abs(robot.body.gravity(poses)).max(axis=0), _LEAST_EFFORT)
        effort = np.where(np.isfinite(peak), peak, guess)
        jacobians = np.array([robot.frame_jacobian(q, robot.payload.frame)[:3] for q in poses])
        levers = np.maximum(np.linalg.norm(jacobians, axis=1).mean(axis=0), PART_SIZE)
        mass = _OF_LIFT * (effort / (_GRAVITY * levers)).min()
        payload = mass * np.array([1.0] + 3 * [PART_SIZE] + 6 * [PART_SIZE**2 / 2])
        drives = np.outer(_DRIVE_SHARES, effort)
        drives[:2] /= scaled(1.0, robot.prismatic)  # these two are per radian
        return cls(effort, np.concatenate([payload, drives.ravel()]))

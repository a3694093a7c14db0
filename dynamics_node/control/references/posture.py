"""What the joints do while the tool is steered: keep off their limits, and seek a posture."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.laws.barrier import inner_limits
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.joint_units import scaled
from dynamics_node.parameters.task_space import TaskParameters

SHARE = 0.6  # of the velocity and acceleration limits; the rest is for feedback
LONGEST_STEP = 0.02  # [s]; after a dropout a reference does not make up for lost time
LIMIT_RATE = 5.0  # [1/s]: the speed towards a limit is at most this times the room that is left

_FOLLOWING = 40.0  # [1/s]
_JOINT_SPEED = 1.5  # [rad/s], at the default speeds of the tool
_POSTURE_RATE = 3.0  # [1/s]
_POSTURE_SPEED = 0.5  # [rad/s]
_AVOIDANCE = 4.0  # how much more a near limit counts than the posture
_LIMIT_ZONE = 0.3  # [rad]


def following_rate(dt: float) -> float:
    """Return the rate [1/s] at which a velocity follows the wanted one, in steps of ``dt`` [s]."""
    return min(_FOLLOWING, 0.5 / max(dt, 1e-9))


def joint_speed(task: TaskParameters) -> float:
    """Return what one direction of the tool may ask of the joints [rad/s]."""
    return _JOINT_SPEED * max(1.0, task.max_linear_speed / 0.25, task.max_angular_speed)


class Posture:
    """The joints' room, and the motion that spare joints would like to make.

    Attributes:
        fastest: Shape (n,): the share of the velocity limits that a reference may use.
        zone: Shape (n,): how far before a limit a joint slows down and is relieved.
        velocity: Shape (n,): towards the posture and away from near limits, not yet projected.
    """

    def __init__(self, robot: Robot, entry: Array) -> None:
        """``entry`` is the default posture, and lies within the room whatever the limits."""
        self._robot, self._entry, limits = robot, entry, robot.limits
        self.fastest = SHARE * limits.velocity
        self._speed = scaled(_POSTURE_SPEED, robot.prismatic)
        self._top_speed = np.minimum(self._speed, self.fastest / 2)
        zone = scaled(_LIMIT_ZONE, robot.prismatic)
        self.zone: Array = np.minimum(zone, (limits.upper - limits.lower) / 5 + 1e-9)
        self.velocity: Array = np.zeros(len(entry))
        self._none = self.velocity
        self._task: TaskParameters | None = None

    def room(self, q: Array) -> tuple[Array, Array]:
        """Return how far each joint may go down and up, short of ``task.limit_margin``."""
        if (task := self._robot.parameters.task) is not self._task:
            self._task = task
            self._lower, self._upper = inner_limits(self._robot, self._entry)
            posture = self._entry if task.posture is None else np.array(task.posture)
            nearest = q + self._robot.position_error(posture, q)  # on a continuous joint
            self._posture = np.clip(nearest, self._lower, self._upper)
        return np.maximum(q - self._lower, self._none), np.maximum(self._upper - q, self._none)

    def advance(
        self, q: Array, jacobian: Array, room: tuple[Array, Array], dt: float, pace: float
    ) -> None:
        """Ramp ``velocity`` for ``dt`` [s], to at most ``pace`` times its top speed."""
        wish, (below, above) = self._posture - q, room
        if min((np.minimum(below, above) - self.zone).tolist()) < 0:
            crowded = np.maximum(self.zone - below, 0.0) - np.maximum(self.zone - above, 0.0)
            wish += _AVOIDANCE * crowded * jacobian.any(axis=0)  # a gripper may rest at its limit
        haste = max(map(abs, (wish / self._top_speed).tolist()))
        wish *= min(_POSTURE_RATE, pace / max(haste, 1e-12))
        change = self._speed * (dt / self._robot.parameters.task.ramp_time)
        self.velocity = np.minimum(np.maximum(wish, self.velocity - change), self.velocity + change)

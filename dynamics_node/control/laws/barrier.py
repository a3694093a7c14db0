"""Keeping a joint that is free to be moved inside its position and velocity limits."""

import numpy as np

from dynamics_node.arrays import Array, frozen
from dynamics_node.control.laws.gains import Gains
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.joint_units import in_joint_units, scaled

_FREE_SPEED = 0.7  # of the velocity limit; past it, a damper sets in
_YIELD = 0.04  # [s] of travel at full speed
_ONSET = 0.01  # [rad] over which a wall's damping sets in, so that the effort does not step


def inner_limits(robot: Robot, position: Array | None = None) -> tuple[Array, Array]:
    """Return the position limits less ``task.limit_margin``, widened to include ``position``."""
    lower, upper = robot.limits.lower, robot.limits.upper
    given = robot.parameters.task.limit_margin
    # A fast slide keeps more than its default, as a wall takes time to stop it.
    margin = np.clip(_YIELD * robot.limits.velocity, in_joint_units(given, robot.prismatic), given)
    margin = np.minimum(margin, (upper - lower) / 10)
    if position is None:
        return lower + margin, upper - margin
    return np.minimum(lower + margin, position), np.maximum(upper - margin, position)


class JointLimitBarrier:
    """A spring and a damper before each position limit, and a damper before the velocity limit.

    They have the joint PD gains, which the loop is known to carry. A joint that starts behind a
    wall is not thrown out: the wall follows it as it comes back.
    """

    def __init__(self, robot: Robot, gains: Gains) -> None:
        self._gains = gains
        self._inner = inner_limits(robot)
        self._onset = scaled(_ONSET, robot.prismatic)
        self._free_speed = _FREE_SPEED * robot.limits.velocity
        self._motors = robot.allowed.velocity if robot.drives.couples else None
        self._lower: Array = np.full(len(robot.joints), -np.inf)
        self._upper: Array = -self._lower
        self._free = np.array([*self._inner, self._free_speed]).T.tolist()
        self._none = frozen(np.zeros(len(robot.joints)))

    def effort(self, state: State) -> Array:
        """Return the efforts, shape (n,); they are zero inside the barrier."""
        q, v, gains = state.position, state.velocity, self._gains
        for (lower, upper, speed), position, velocity in zip(
            self._free, q.tolist(), v.tolist(), strict=True
        ):
            if not (lower <= position <= upper and -speed <= velocity <= speed):
                break
        else:
            if self._motors is None or self._motors.usage(v).max() <= _FREE_SPEED:
                self._lower, self._upper = self._inner
                return self._none
        self._lower = np.minimum(self._inner[0], np.maximum(self._lower, q))
        self._upper = np.maximum(self._inner[1], np.minimum(self._upper, q))
        depth = q - np.minimum(np.maximum(q, self._lower), self._upper)
        free = np.minimum(np.maximum(v, -self._free_speed), self._free_speed)
        if self._motors is not None:  # against each joint's own motion, so that it only damps
            free = _FREE_SPEED * self._motors.shrink(free / _FREE_SPEED)
        excess = v - free
        damped = excess + (v - excess) * np.minimum(np.abs(depth) / self._onset, 1.0)
        effort: Array = -gains.stiffness * depth - gains.damping * damped
        return effort

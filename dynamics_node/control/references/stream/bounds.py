"""How fast, how hard and how abruptly a stream may move each joint, from where the reference is.

A stream's future is unknown, so it cannot be checked as a trajectory is. What the drives have to
spare after gravity is shared out instead: a part to speed, a part to acceleration, and the rest to
feedback. That holds for any direction that the next target may ask for.
"""

from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.limits import LimitSet
from dynamics_node.parameters.joint_units import in_joint_units, scaled

_VELOCITY_SHARE = 0.9  # of its limit; the arm must be able to catch up
_UNKNOWN_SPEED = 2.0  # [rad/s], for a joint without a velocity limit
_FOR_SPEED, _FOR_ACCELERATION = 0.3, 0.45  # shares of the spare effort, and of the effort rate
_RESERVE = 0.1  # of an effort limit: no pose is entered that leaves less
_LEAST_SPARE = 0.05  # of an effort limit; an arm that is overloaded must still brake
_PROBE = 0.02  # [rad] towards the target, on top of the way that a stop takes
_CREEP = 0.01  # of the top speed
_TICK = 1e-3  # [s]


class Bounds(NamedTuple):
    """Magnitudes for each joint, shape (n,), and the joint whose load blocks the way, if any."""

    velocity: Array
    acceleration: Array
    jerk: Array
    overloaded: str = ""


class StreamBounds:
    """Works out :class:`Bounds` from the robot's limits, whatever their kinds.

    Attributes:
        top_speed: Shape (n,): the bound on velocity where effort is no concern.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot, self._limits = robot, LimitSet.of(robot)
        self._envelope = envelope = self._limits.envelope
        self._by_speed = [x for x in self._limits.members if x.falls_with_speed and x.active]
        unknown = scaled(_UNKNOWN_SPEED, robot.prismatic)
        self.top_speed = _known(_VELOCITY_SHARE * envelope.velocity, unknown)
        self._probe, self._rest = scaled(_PROBE, robot.prismatic), np.zeros(len(robot.joints))
        self._rate_limited = bool(np.isfinite(envelope.effort_rate).any())
        self._peak = _known(envelope.effort, np.full(len(unknown), 1e12))
        self._settings: object = None
        self._stopping_time = 0.0

    def at(self, q: Array, v: Array, target: Array) -> Bounds:
        """Return the bounds for a reference in this state that heads for ``target``."""
        robot, body, peak = self._robot, self._robot.body, self._peak
        self._read_settings()
        way = target - q
        ahead = q + v * self._stopping_time + way / max((np.abs(way) / self._probe).max(), 1.0)
        gravity = body.gravity(q)
        here, there = self._spare(gravity), self._spare(body.gravity(ahead))
        spare = np.maximum(np.minimum(here, there), _LEAST_SPARE * peak)
        mass = np.abs(body.mass_matrix(q))
        acceleration = _fitted(self._hardest, mass, _FOR_ACCELERATION * spare)
        jerk = self._jerk

        bias = body.effort(q, v, self._rest)
        used = np.abs(bias - gravity) + np.abs(robot.drives.viscous_losses(v))
        for limit in self._by_speed:
            used += np.maximum(peak - limit.effort_at(v), 0.0)
        load = float((used / spare).max())
        if self._rate_limited:
            rate = self._envelope.effort_rate
            jerk = _fitted(jerk, mass, _FOR_ACCELERATION * rate)
            change = np.abs(body.effort(q + _TICK * v, v, self._rest) - bias) / _TICK
            load = max(load, float((change / rate).max()))
        # More could not be taken back before the top speed is reached.
        acceleration = np.minimum(acceleration, np.sqrt(jerk * self.top_speed / 2))

        speeds = np.abs(v)
        self._stopping_time = float((speeds / acceleration + acceleration / jerk).max())
        # At this share of the top speeds, the present motion would use what speed may.
        share = max(float((speeds / self.top_speed).max()), _CREEP) * (_FOR_SPEED / max(load, 1e-9))
        blocked = (there < _RESERVE * peak) & (there < here)
        if blocked.any():
            return Bounds(self._rest, acceleration, jerk, robot.joints[blocked.argmax()])
        share = min(share, robot.parameters.speed_scale)
        return Bounds(share * self.top_speed, acceleration, jerk)

    def _spare(self, gravity: Array) -> Array:
        """Return the effort that is left beside weight and dry friction."""
        drives = self._robot.drives
        held = np.abs(gravity + drives.effort_offset)
        return self._peak - held - drives.reversal_step(gravity) / 2

    def _read_settings(self) -> None:
        robot, envelope = self._robot, self._envelope
        if (settings := robot.parameters.stream) is not self._settings:
            self._settings = settings
            usual = in_joint_units(settings.acceleration, robot.prismatic)
            self._hardest = _known(envelope.acceleration, usual)
            self._jerk = np.minimum(
                envelope.jerk, in_joint_units(settings.max_jerk, robot.prismatic)
            )


def _known(values: Array, otherwise: Array) -> Array:
    return np.where(np.isfinite(values), values, otherwise)


def _fitted(most: Array, mass: Array, budget: Array) -> Array:
    """Lower ``most`` until ``mass @ most <= budget``: each joint by itself, then all alike."""
    most = np.minimum(most, budget / np.maximum(mass.diagonal(), 1e-12))
    fitted: Array = most / max(float((mass.dot(most) / budget).max()), 1.0)
    return fitted

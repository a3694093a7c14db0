"""How fast, how hard and how abruptly a stream may move each joint, from where the reference is.

A stream's future is unknown, so it cannot be checked as a trajectory is. What the drives have to
spare after gravity is shared out instead: a part to speed, a part to acceleration, and the rest to
feedback. That holds for any direction that the next target may ask for.
"""

import math
from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.limits import LimitSet
from dynamics_node.motion.limits.approach import ApproachVelocity
from dynamics_node.parameters.joint_units import in_joint_units, scaled

BOUNDS_PERIOD = 0.01  # [s] for which bounds stay in force

_VELOCITY_SHARE = 0.9  # of its limit; the arm must be able to catch up
_UNKNOWN_SPEED = 2.0  # [rad/s], for a joint without a velocity limit
_FOR_SPEED, _FOR_ACCELERATION = 0.3, 0.45  # shares of the spare effort, and of the effort rate
_RESERVE = 0.1  # of an effort limit: no pose is entered that leaves less
_RESERVE_MET = 1.2  # times that reserve, at which the arm waits
_FOR_A_STOP = (
    0.5  # of the effort above that reserve, which the weight may take on the way of a stop
)
_LEAST_SPARE = 0.05  # of an effort limit; an arm that is overloaded must still brake
_PROBE = 0.02  # [rad] towards the target, to see whether the load grows
_CREEP = 0.01  # of the top speed
_LONGEST_RAMP = 0.1  # [s] to full acceleration; the longer it is, the slower the final approach
_LONGEST_STOP = 1.0  # [s]; what a stop can use is known only for poses nearby
_KNEE = 0.8  # of an effort limit, to which speed may lower it
_TICK = 1e-3  # [s]
_AGES = 1 - np.geomspace(1e-3, 1.0, 64)  # shares of a move's time, crowded toward its end
_QUINTIC = _AGES**3 * (10 - 15 * _AGES + 6 * _AGES**2)  # and of its way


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
        range: Shape (2, n): the lowest and the highest position that a joint can move to.
        approach: Shape (2, n): the ``approach_gain`` and ``approach_deceleration`` before those.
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
        for limit in self._by_speed:
            speeds = np.linspace(_CREEP, 1.0, 50)[:, None] * self.top_speed
            strong = limit.effort_at(speeds) >= _KNEE * np.minimum(
                self._peak, limit.envelope().effort
            )
            self.top_speed = np.where(strong, speeds, speeds[0]).max(axis=0)
        self._reserve = _RESERVE * self._peak
        # These stay for the whole stream: lower ones might not stop it before a position limit.
        settings, slides = robot.parameters.stream, robot.prismatic
        self._hardest = _known(envelope.acceleration, in_joint_units(settings.acceleration, slides))
        self._hardest = np.minimum(self._hardest, envelope.deceleration)  # it may have to brake
        self._jerk = np.minimum(envelope.jerk, in_joint_units(settings.max_jerk, slides))
        self.range = envelope.within(robot.limits.lower, robot.limits.upper)
        self.approach = envelope.approach(_VELOCITY_SHARE)

    def settling_time(self, first: Array, last: Array) -> float:
        """Return how long a quintic between two poses needs for the approach speed [s]."""
        q, tangent = (
            first + np.outer(_QUINTIC, last - first),
            np.tile(last - first, (len(_AGES), 1)),
        )
        most = ApproachVelocity(self._robot).top_speed(q, tangent, np.full(len(q), np.inf))
        return float((30 * (_AGES * (1 - _AGES)) ** 2 / most).max()) / _VELOCITY_SHARE

    def at(self, q: Array, v: Array, target: Array) -> Bounds:
        """Return the bounds for a reference in this state that heads for ``target``."""
        robot, body = self._robot, self._robot.body
        gravity, mass = body.gravity(q), np.abs(body.mass_matrix(q))
        left = self._spare(gravity)
        spare = np.maximum(left, _LEAST_SPARE * self._peak)
        jerk = self._jerk
        if self._rate_limited:
            jerk = _fitted(jerk, mass, _FOR_ACCELERATION * self._envelope.effort_rate)
        acceleration = _fitted(self._hardest, mass, _FOR_ACCELERATION * spare)
        acceleration = np.minimum(acceleration, jerk * _LONGEST_RAMP)
        if joint := self._overloaded(q, target, left):
            return Bounds(self._rest, acceleration, jerk, joint)

        speeds = np.abs(v)
        stopping_time = (speeds / acceleration + acceleration / jerk).max()
        lost = left - self._spare(body.gravity(q + v * stopping_time))
        room = np.maximum(left - self._reserve, _CREEP * self._reserve)
        load = max(self._speed_load(q, v, gravity, spare), float((lost / room).max()) / _FOR_A_STOP)
        # Most of that load grows with the square of the speed, so at this share it would be 1.
        share = max(float((speeds / self.top_speed).max()), _CREEP) / math.sqrt(max(load, 1e-9))
        drag = np.abs(robot.drives.viscous_losses(self.top_speed)) / (_FOR_SPEED * spare)
        shares = np.minimum(1 / np.maximum(drag, 1.0), min(share, robot.parameters.speed_scale))
        velocity = np.minimum(shares * self.top_speed, _LONGEST_STOP * acceleration)
        return Bounds(velocity, acceleration, jerk)

    def _speed_load(self, q: Array, v: Array, gravity: Array, spare: Array) -> float:
        """Return how much the velocity ``v`` uses of what is set aside for speed."""
        robot = self._robot
        bias = robot.body.effort(q, v, self._rest)
        used = np.abs(bias - gravity) + np.abs(robot.drives.viscous_losses(v))
        for limit in self._by_speed:
            used += np.maximum(self._peak - limit.effort_at(v), 0.0)
        usage = used / spare
        if self._rate_limited:
            change = np.abs(robot.body.effort(q + _TICK * v, v, self._rest) - bias) / _TICK
            usage = np.maximum(usage, change / self._envelope.effort_rate)
        return float(usage.max()) / _FOR_SPEED

    def _overloaded(self, q: Array, target: Array, left: Array) -> str:
        """Name a joint that has used up its effort, and would need more nearer to the target."""
        if not (short := left < _RESERVE_MET * self._reserve).any():
            return ""
        way = target - q
        nearer = q + way / max((np.abs(way) / self._probe).max(), 1.0)
        short &= self._spare(self._robot.body.gravity(nearer)) < left
        return self._robot.joints[short.argmax()] if short.any() else ""

    def _spare(self, gravity: Array) -> Array:
        """Return the effort that is left beside weight and dry friction."""
        drives = self._robot.drives
        held, dry = gravity + drives.offset_effort(), drives.folded().reversal_step(gravity) / 2
        return np.minimum(self._limits.standing_effort.spare(held, dry), self._peak)


def _known(values: Array, otherwise: Array) -> Array:
    return np.where(np.isfinite(values), values, otherwise)


def _fitted(most: Array, mass: Array, budget: Array) -> Array:
    """Lower ``most`` until ``mass @ most <= budget``: each joint by itself, then all alike."""
    most = np.minimum(most, 1 / np.maximum((mass / budget[:, None]).max(axis=0), 1e-12))
    fitted: Array = most / max(float((mass.dot(most) / budget).max()), 1.0)
    return fitted

"""Bringing a motion to rest in a straight line, within the robot's limits."""

from functools import partial

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.limits import REGISTRY
from dynamics_node.motion.limits.base import is_stated
from dynamics_node.motion.limits.samples import TICK, StopStart
from dynamics_node.motion.stop_repair import repaired

SHORTEST_STOP = 0.1  # [s]
LONGEST_STOP = 5.0  # [s]

_RAMP = 0.02  # [s], where no limit asks for more or less
_SHORTEST_RAMP = 1e-4  # [s]


def stopping_time(robot: Robot, q: Array, v: Array) -> Array:
    """Return how long a straight stop takes [s], for one state (n,) or a batch (samples, n).

    All velocities fall together as 1 - 3 s^2 + 2 s^3 with s = t / T, so the stop covers v T / 2,
    peaks at a deceleration of 1.5 v / T, and starts with a jerk of 6 v / T^2.
    """
    return _shortest(robot, _start(robot, Point(q, v, np.zeros(q.shape))), SHORTEST_STOP)


def straight_stop(state: Point, duration: float) -> Curve:
    """Return the stop from ``state`` that takes ``duration`` [s], with continuous acceleration."""
    r = 1 / duration
    # Its coefficients by q, v and a. It is a quartic, and ends at q + v T / 2 + a T^2 / 12.
    by_state = [
        [1.0, 0.0, 0.0],
        [0.0, 1.0, 0.0],
        [0.0, 0.0, 0.5],
        [0.0, -r * r, -2 * r / 3],
        [0.0, r**3 / 2, r * r / 4],
        [0.0, 0.0, 0.0],
    ]
    return Curve(np.array([0.0, duration]), np.dot(by_state, state)[None])


def stop_from(robot: Robot, state: Point) -> Curve:
    """Return a straight stop within the limits; a nearer position limit comes before effort.

    It is one piece, in which the acceleration fades as the robot brakes. Where that would add too
    much speed or travel, a short piece before it ramps the acceleration down to zero.

    This runs in every guarded cycle, so it only estimates efforts: ``STOP_SHARE`` leaves room for
    the change of pose, and for the friction of a joint that turns round. A joint that would break
    a limit on jerk, deceleration or approach speed brakes in its own time; see ``stop_repair``.
    """
    start = _drifting(robot, state)
    stop = _all_together(robot, state, start)
    if not any(limit.doubts_stop(robot, state, stop) for limit in REGISTRY):
        return stop
    unhurried = straight_stop(state, float(_shortest(robot, start, SHORTEST_STOP)))
    return repaired(robot, state, stop, unhurried, partial(_most_jerk, robot, state))


def _all_together(robot: Robot, state: Point, start: StopStart) -> Curve:
    duration, squeeze = _timing(robot, state, start)
    if squeeze > 1 and state.acceleration.any():
        ramp, level = _ramp(robot, state, start)
        own_duration, own_squeeze = _timing(robot, level, _drifting(robot, level))
        inside = (robot.limits.lower <= level.position) & (level.position <= robot.limits.upper)
        if own_squeeze < squeeze and inside.all():
            return ramp.then(straight_stop(level, own_duration))
    return straight_stop(state, duration)


def _start(robot: Robot, state: Point) -> StopStart:
    (q, v, a), body = state, robot.body
    rest, gravity = np.zeros(q.shape), body.gravity(q)
    momentum, inertial = body.effort(q, rest, v) - gravity, body.effort(q, rest, a) - gravity
    return StopStart(v, a, momentum, inertial, gravity, body.effort(q, v, rest), rest)


def _drifting(robot: Robot, state: Point) -> StopStart:
    """Return the start with its drift, which at speed can take half of an effort rate limit."""
    (q, v, a), start = state, _start(robot, state)
    if not is_stated(robot.limits, "effort_rate"):
        return start
    change = robot.body.effort(q + TICK * v, v + TICK * a, a) - start.bias - start.inertial
    return start._replace(drift=change / TICK + robot.drives.viscous_rate(v, a))


def _shortest(robot: Robot, start: StopStart, least: float) -> Array:
    times = [own for limit in REGISTRY if (own := limit.shortest_stop(robot, start)) is not None]
    needed: Array = np.maximum.reduce(np.concatenate(times, -1), -1, initial=least)
    return np.minimum(needed, LONGEST_STOP)


def _most_jerk(robot: Robot, state: Point) -> Array:
    """Return the jerk that each joint may use by itself, for the limits on rates; shape (n,)."""
    if not is_stated(robot.limits, "effort_rate"):
        return robot.limits.jerk
    unit = np.eye(len(state.position))
    alone = _start(robot, Point(state.position + 0 * unit, 0 * unit, unit))
    # A straight stop takes a unit of acceleration away with a jerk of 4 / T.
    time = _shortest(robot, alone, 0.0)
    return np.minimum(4 / np.maximum(time, 1e-9), robot.limits.jerk)


def _timing(robot: Robot, state: Point, start: StopStart) -> tuple[float, float]:
    """Return the duration of a stop in one piece [s], and the time it needs over that it has."""
    needed = float(_shortest(robot, start, SHORTEST_STOP))
    longest = min([limit.longest_stop(robot, state) for limit in REGISTRY])
    return min(needed, max(longest, SHORTEST_STOP)), needed / longest


def _ramp(robot: Robot, state: Point, start: StopStart) -> tuple[Curve, Point]:
    """Return the piece in which the acceleration falls evenly to zero, and the state after it."""
    (q, v, a), rest = state, np.zeros_like(state.position)
    # A ramp has a quarter of the jerk with which a stop from rest takes the acceleration away.
    starts = (start._replace(v=rest, momentum=rest, hurried=x) for x in (False, True))
    needed, least = (float(_shortest(robot, x, 0.0)) / 4 for x in starts)
    allowed = 2 * robot.allowed.velocity.time_left(v, a)
    # Rather than pass a velocity limit, it takes most of what a stop leaves for feedback.
    duration = max(min(max(needed, _RAMP), allowed), least, _SHORTEST_RAMP)
    level = Point(q + v * duration + a * (duration**2 / 3), v + a * (duration / 2), rest)
    cubic = np.array([[q, v, a / 2, -a / (6 * duration), rest, rest]])
    return Curve(np.array([0.0, duration]), cubic), level

"""Bringing a motion to rest within the robot's limits."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.limits import REGISTRY
from dynamics_node.motion.limits.samples import Samples, StopStart

SHORTEST_STOP = 0.1  # [s]
LONGEST_STOP = 5.0  # [s]

_KNOTS = np.linspace(0.0, 1.0, 17)


def stopping_time(robot: Robot, q: Array, v: Array) -> Array:
    """Return how long a straight stop takes [s], for one state (n,) or a batch (samples, n).

    All velocities fall together as 1 - 3 s^2 + 2 s^3 with s = t / T, so the stop covers v T / 2,
    peaks at a deceleration of 1.5 v / T, and starts with a jerk of 6 v / T^2.
    """
    return _stopping_time(robot, q, v, None)


def _stopping_time(robot: Robot, q: Array, v: Array, a: Array | None) -> Array:
    rest, gravity = np.zeros(q.shape), robot.body.gravity(q)
    momentum, bias = robot.body.effort(q, rest, v) - gravity, robot.body.effort(q, v, rest)
    start = StopStart(v, rest if a is None else a, momentum, gravity, bias)
    times = [own for limit in REGISTRY if (own := limit.shortest_stop(robot, start)) is not None]
    needed: Array = np.maximum.reduce(np.concatenate(times, -1), -1, initial=SHORTEST_STOP)
    return np.minimum(needed, LONGEST_STOP)


def straight_stop(state: Point, duration: float) -> Curve:
    """Return the stop from ``state`` that takes ``duration`` [s], with continuous acceleration."""
    q, v, a = state
    end = q + v * (duration / 2) + a * (duration**2 / 12)
    return Curve.between(state, Point.at_rest(end), duration)


def stop_from(robot: Robot, state: Point) -> Curve:
    """Return a straight stop within the limits; a nearer position limit comes before effort."""
    q, v, a = state
    longest = min([limit.longest_stop(robot, q, v) for limit in REGISTRY])
    duration = min(float(_stopping_time(robot, q, v, a)), max(longest, SHORTEST_STOP))
    return straight_stop(state, duration)


def stop_along(robot: Robot, curve: Curve, time: float) -> Curve:
    """Return a stop that leaves ``curve`` at ``time`` and stays on its path; it starts at zero.

    The curve's own clock slows down to a halt, so a path that is free of collisions stays so.
    """
    q, v, _ = curve.sample(time)
    for duration in float(stopping_time(robot, q, v)) * np.array([1.0, 1.5, 2.25, 3.5]):
        if time + duration / 2 >= curve.end:
            break
        stop = _slowed_to_rest(curve, time, duration)
        samples = Samples(robot, stop)
        if all(limit.allows_stop(samples) for limit in REGISTRY):
            return Curve.through(_KNOTS * duration, *stop[:3])
    else:
        if curve.end - time > duration:  # the curve itself is at its limits, and far from its end
            return Curve.through(_KNOTS * duration, *stop[:3])
    return curve.after(time).shifted(-time)  # its own ending is the quickest stop


def _slowed_to_rest(curve: Curve, time: float, duration: float) -> list[Array]:
    """Return position to jerk at the knots of a stop in which the curve's clock runs down."""
    q, v, a, jerk = curve.derivatives(time + duration * (_KNOTS - _KNOTS**3 + _KNOTS**4 / 2), 4)
    s = _KNOTS[:, None]
    rate, slowing, easing = 1 - 3 * s**2 + 2 * s**3, 6 * s**2 - 6 * s, 12 * s - 6
    jerk = jerk * rate**3 + (3 * a * rate * slowing + v * easing / duration) / duration
    return [q, v * rate, a * rate**2 + v * slowing / duration, jerk]

"""Bringing a motion to rest within the robot's limits."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point

SHORTEST_STOP = 0.1  # [s]
LONGEST_STOP = 5.0  # [s]

_SHARE = 0.6  # of the spare effort and rate; the rest is for feedback and the change of pose
_KNOTS = np.linspace(0.0, 1.0, 17)


def stopping_time(robot: Robot, q: Array, v: Array) -> Array:
    """Return how long a straight stop takes [s], for one state (n,) or a batch (samples, n).

    All velocities fall together as 1 - 3 s^2 + 2 s^3 with s = t / T, so the stop covers v T / 2,
    peaks at a deceleration of 1.5 v / T, and starts with a jerk of 6 v / T^2.
    """
    limits, rest = robot.limits, np.zeros_like(q)
    gravity = robot.body.gravity(q)
    momentum = robot.body.effort(q, rest, v) - gravity  # M v
    bias = robot.body.effort(q, v, rest)
    direction = np.sign(momentum)
    spare = limits.peak_effort + np.minimum(direction * gravity, direction * bias)
    spare = _SHARE * np.maximum(spare, 0.05 * limits.peak_effort)
    by_effort = 1.5 * np.maximum(np.abs(momentum) / spare, np.abs(v) / limits.acceleration)
    by_rate = np.sqrt(6 * np.abs(momentum) / (_SHARE * limits.effort_rate))
    needed: Array = np.maximum(by_effort, by_rate).max(axis=-1)
    return np.minimum(np.maximum(needed, SHORTEST_STOP), LONGEST_STOP)


def straight_stop(state: Point, duration: float) -> Curve:
    """Return the stop from ``state`` that takes ``duration`` [s], with continuous acceleration."""
    q, v, a = state
    end = q + v * (duration / 2) + a * (duration**2 / 12)
    return Curve.between(state, Point.at_rest(end), duration)


def stop_from(robot: Robot, state: Point) -> Curve:
    """Return a straight stop within the limits; a nearer position limit comes before effort."""
    q, v, _ = state
    duration = float(stopping_time(robot, q, v))
    room = np.where(v > 0, robot.limits.upper - q, q - robot.limits.lower)
    ahead = (room > 0) & (v != 0)
    if ahead.any():
        until_limit = float((2 * room[ahead] / np.abs(v[ahead])).min())
        duration = min(duration, max(until_limit, SHORTEST_STOP))
    return straight_stop(state, duration)


def stop_along(robot: Robot, curve: Curve, time: float) -> Curve:
    """Return a stop that leaves ``curve`` at ``time`` and stays on its path; it starts at zero.

    The curve's own clock slows down to a halt, so a path that is free of collisions stays so.
    """
    q, v, _ = curve.sample(time)
    s, limits = _KNOTS, robot.limits
    rate, slowing = (1 - 3 * s**2 + 2 * s**3)[:, None], (6 * s**2 - 6 * s)[:, None]
    for duration in float(stopping_time(robot, q, v)) * np.array([1.0, 1.5, 2.25, 3.5]):
        if time + duration / 2 >= curve.end:
            break
        path = curve.sample(time + duration * (s - s**3 + s**4 / 2))
        accelerations = path.acceleration * rate**2 + path.velocity * slowing / duration
        stop = Point(path.position, path.velocity * rate, accelerations)
        within = np.abs(robot.inverse_dynamics(*stop)) <= limits.peak_effort
        if (within & (np.abs(accelerations) <= limits.acceleration)).all():
            return Curve.through(s * duration, *stop)
    else:
        if curve.end - time > duration:  # the curve itself is at its limits, and far from its end
            return Curve.through(s * duration, *stop)
    return curve.after(time).shifted(-time)  # its own ending is the quickest stop

"""The limits on each joint's velocity, acceleration and deceleration."""

import math

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.model.actuators import Limits
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.limits.base import Envelope, Limit, MagnitudeLimit, is_stated
from dynamics_node.motion.limits.samples import Samples, StopStart

_ROUNDING = 1e-8  # of a velocity limit
_STILL = 1e-6  # [rad/s or m/s]; below this, rounding decides the direction


class Velocity(MagnitudeLimit):
    """|v| <= max_velocity."""

    kind = "velocity"
    unit = "{position}/s"
    sentence = "moves at {value} at {time}, over its velocity limit of {bound}"
    kinematic = True
    exponent = 2.0  # the retimer works with the square of the speed
    constraint = Limit.constraint  # the top speed says it all
    bounds_stop_along = False  # a stop is never faster than the motion that it ends

    def value(self, samples: Samples) -> Array:
        """Return v."""
        return samples.v

    def envelope(self) -> Envelope:
        """Return the bound."""
        return Envelope(velocity=self.bound)

    def top_speed(self, _q: Array, tangent: Array, speed: Array) -> Array:
        """Lower the speed to where the first joint reaches its limit."""
        return np.minimum(speed, path_speed(tangent, self.bound))

    @staticmethod
    def longest_stop(robot: Robot, state: Point) -> float:
        """Return the T at which the speed that a fading acceleration adds reaches the limit."""
        return longest_fade(state.velocity, state.acceleration, robot.limits.velocity)


def longest_fade(velocity: Array, acceleration: Array, limit: Array) -> float:
    """Return the longest straight stop [s] in which no speed passes its ``limit``."""
    longest = math.inf
    for v, a, most in zip(velocity.tolist(), acceleration.tolist(), limit.tolist(), strict=True):
        if a and most < math.inf:
            # With v along a, it adds at most (4 / 27) a T, and at most (a T)^2 / (8 v).
            v = v if a > 0 else -v
            room = max(most - max(v, 0.0), _ROUNDING * most)
            gain = max(6.75 * room, math.sqrt(8 * max(v, 0.0) * room))
            longest = min(longest, gain / abs(a))
    return longest


class Acceleration(MagnitudeLimit):
    """|a| <= max_acceleration, except while a joint that has a max_deceleration slows down."""

    kind = "acceleration"
    unit = "{position}/s²"
    sentence = "accelerates by {value} at {time}, over its acceleration limit of {bound}"
    kinematic = True

    def value(self, samples: Samples) -> Array:
        """Return a, or zero where this limit does not hold."""
        if not is_stated(self.robot.limits, "deceleration"):
            return samples.a
        own = (_heading(samples) > 0) | np.isinf(self.robot.limits.deceleration)
        return np.where(own, samples.a, 0.0)

    def constraint(self, samples: Samples) -> list[Array]:
        """Bound a from both sides, or only along the motion."""
        if not is_stated(self.robot.limits, "deceleration"):
            return self.both_ways(samples.a)
        along, against = self.both_ways(_along(samples))
        return [along, against[:, np.isinf(self.robot.limits.deceleration[self.known])]]

    def envelope(self) -> Envelope:
        """Return the bound, and that on slowing down."""
        return Envelope(acceleration=self.bound, deceleration=most_deceleration(self.robot.limits))

    @staticmethod
    def shortest_stop(robot: Robot, start: StopStart) -> Array:
        """Return the T whose peak deceleration is the limit on that."""
        return braking_time(start.v, start.a, most_deceleration(robot.limits))


class Deceleration(MagnitudeLimit):
    """|a| <= max_deceleration while a v < 0."""

    kind = "deceleration"
    unit = Acceleration.unit
    sentence = "slows down by {value} at {time}, over its deceleration limit of {bound}"
    optional = kinematic = by_direction = True

    def value(self, samples: Samples) -> Array:
        """Return a where this limit holds, and else zero."""
        return np.where(_heading(samples) < 0, samples.a, 0.0)

    def constraint(self, samples: Samples) -> list[Array]:
        """Bound a against the motion."""
        return self.both_ways(_along(samples))[1:]

    def cuts(self, low: Array, _high: Array) -> tuple[Mask, Array]:
        """Cut on both sides of each reversal, where one limit hands over to the other."""
        pieces = np.broadcast_to(self.known[:, None], low.shape[1:])
        return pieces, np.tile([-2 * _STILL, 2 * _STILL], (len(self.known), 1))

    @staticmethod
    def doubts_stop(robot: Robot, state: Point, stop: Curve) -> bool:
        """Tell whether it is cut short, or a joint turns round and meets the other limit."""
        if not is_stated(limits := robot.limits, "deceleration"):
            return False
        (_, v, a), most = state, most_deceleration(limits)
        turns = (v * a <= 0) & (np.abs(a) * stop.end > 3 * np.abs(v))
        hard = np.abs(a) > np.where(turns, np.minimum(limits.acceleration, most), 2 * most)
        hurried = len(stop.breaks) > 2 or braking_time(v, a, most).max() > stop.end
        return bool(hurried or hard.any())


def most_deceleration(limits: Limits) -> Array:
    """Return the bound on |a| while each joint slows down; shape (n,)."""
    if not is_stated(limits, "deceleration"):
        return limits.acceleration
    return np.where(np.isfinite(limits.deceleration), limits.deceleration, limits.acceleration)


def _heading(samples: Samples) -> Array:
    """Return a v, and zero at rest: the samples on both sides of that tell which limit holds."""
    return np.where(np.abs(samples.v) > _STILL, samples.v * samples.a, 0.0)


def _along(samples: Samples) -> Array:
    return np.where(samples.v < 0, -samples.a, samples.a)


def braking_time(v: Array, a: Array, most: Array) -> Array:
    """Return the T at which a straight stop's deceleration peaks at ``most``.

    That is 1.5 v / most, and longer by up to 41 % where ``a`` has yet to be turned round.
    """
    x = np.minimum(np.maximum(np.sign(v) * a / most, 0.0), 2.0)
    time: Array = 3 * np.abs(v) / (most * (1 - x + np.sqrt(1 + x)))
    return time


def path_speed(tangent: Array, velocity: Array) -> Array:
    """Return the ds/dt, shape (places,), at which the first joint reaches its ``velocity``."""
    speed: Array = 1 / np.maximum((np.abs(tangent) / velocity).max(axis=1), 1e-30)
    return speed

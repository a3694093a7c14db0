"""The limits on each joint's velocity and acceleration."""

import math

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Point
from dynamics_node.motion.limits.base import Envelope, Limit, MagnitudeLimit
from dynamics_node.motion.limits.samples import Samples, StopStart

_ROUNDING = 1e-8  # of a velocity limit


class Velocity(MagnitudeLimit):
    """|v| <= max_velocity."""

    kind = "velocity"
    unit = "{position}/s"
    sentence = "moves at {value} at {time}, over its velocity limit of {bound}"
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
    """|a| <= max_acceleration."""

    kind = "acceleration"
    unit = "{position}/s²"
    sentence = "accelerates by {value} at {time}, over its acceleration limit of {bound}"

    def value(self, samples: Samples) -> Array:
        """Return a."""
        return samples.a

    def envelope(self) -> Envelope:
        """Return the bound."""
        return Envelope(acceleration=self.bound)

    @staticmethod
    def shortest_stop(robot: Robot, start: StopStart) -> Array:
        """Return the T whose peak deceleration is the limit."""
        return braking_time(start.v, start.a, robot.limits.acceleration)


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

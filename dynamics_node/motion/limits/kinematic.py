"""The limits on each joint's velocity and acceleration."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.limits.base import Envelope, Limit, MagnitudeLimit
from dynamics_node.motion.limits.samples import Samples, StopStart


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

    def top_speed(self, _q: Array, tangent: Array, speed: Array) -> Array:
        """Lower the speed to where the first joint reaches its limit."""
        return np.minimum(speed, path_speed(tangent, self.bound))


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
        """Return the T whose peak deceleration, 1.5 v / T, is the limit."""
        return 1.5 * (np.abs(start.v) / robot.limits.acceleration)


def path_speed(tangent: Array, velocity: Array) -> Array:
    """Return the ds/dt, shape (places,), at which the first joint reaches its ``velocity``."""
    speed: Array = 1 / np.maximum((np.abs(tangent) / velocity).max(axis=1), 1e-30)
    return speed

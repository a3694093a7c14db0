"""The range of each joint. It bounds a path, whatever its timing, and the length of a stop."""

import math

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Point
from dynamics_node.motion.limits.base import Limit
from dynamics_node.motion.limits.samples import Samples

ROUNDING = 1e-9  # [rad or m] past a position limit


class RangeLimit(Limit):
    """A position between the joint's limits. Its usage is zero in the middle of the range."""

    unit = "{position}"

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self.bound = np.concatenate([robot.limits.upper, -robot.limits.lower])
        half = (robot.limits.upper - robot.limits.lower) / 2
        self.scale = np.tile(np.where(np.isfinite(half), np.maximum(half, 1e-6), 1.0), 2)
        self.tolerance = ROUNDING / self.scale


class Position(RangeLimit):
    """lower <= q <= upper."""

    kind = "position"
    sentence = "reaches {value} at {time}, past its position limit of {bound}"
    fixed_cause = ("path", False)
    kinematic = True

    def values(self, samples: Samples) -> list[Array]:
        """Return q and -q."""
        return [samples.q, -samples.q]

    @staticmethod
    def longest_stop(robot: Robot, state: Point) -> float:
        """Return the T at which the stop's travel, v T / 2 + a T^2 / 12, first reaches a limit."""
        longest, limits = math.inf, robot.limits
        columns = (x.tolist() for x in (*state, limits.lower, limits.upper))  # floats are faster
        for q, v, a, lower, upper in zip(*columns, strict=True):
            for gap, speed, gain in ((upper - q, v, a), (q - lower, -v, -a)):
                if 0 < gap < math.inf and (square := speed * speed + gain * gap * (4 / 3)) > 0:
                    closing = speed + math.sqrt(square)
                    longest = min(longest, 4 * gap / closing) if closing > 0 else longest
        return longest

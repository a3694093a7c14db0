"""How fast each joint's acceleration may change: smoothly, and in steps.

Taken strictly, any step would break any limit, and no cubic spline could run. So a step counts as
spread over ``check.step_window``, as it does for the effort rate.
"""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.limits.base import Envelope, MagnitudeLimit, is_stated
from dynamics_node.motion.limits.samples import Samples, StopStart
from dynamics_node.motion.limits.steps import StepLimit


class Jerk(MagnitudeLimit):
    """|jerk| <= max_jerk, wherever the acceleration is continuous."""

    kind = "jerk"
    unit = "{position}/s³"
    sentence = "has a jerk of {value} at {time}, over its jerk limit of {bound}"
    tolerance = 1e-6  # a third derivative magnifies the rounding of the points
    uses_jerk = optional = kinematic = True

    def value(self, samples: Samples) -> Array:
        """Return the jerk."""
        return samples.jerk

    def envelope(self) -> Envelope:
        """Return the bound."""
        return Envelope(jerk=self.bound)

    @staticmethod
    def shortest_stop(robot: Robot, start: StopStart) -> Array | None:
        """Return the T from which on the jerk fits."""
        limits = robot.limits
        return ramping_time(start.v, start.a, limits.jerk) if is_stated(limits, "jerk") else None

    @staticmethod
    def doubts_stop(robot: Robot, _state: Point, stop: Curve) -> bool:
        """Tell whether a limit on position or velocity has cut it too short."""
        if not is_stated(robot.limits, "jerk"):
            return False
        first = 6 * stop.coefficients[:, 3]
        last = first + 24 * stop.coefficients[:, 4] * np.diff(stop.breaks)[:, None]
        return bool((np.abs((first, last)) > (1 + 1e-9) * robot.limits.jerk).any())


class AccelerationSteps(StepLimit):
    """The jerk that steps in acceleration stand for."""

    kind, unit, optional = Jerk.kind, Jerk.unit, True
    sentence = "steps its acceleration by {value} at {time}, over its jerk limit of {bound}"

    def level(self, samples: Samples) -> Array:
        """Return a."""
        return samples.a


CLASSES = (Jerk, AccelerationSteps)


def ramping_time(v: Array, a: Array, most: Array) -> Array:
    """Return the T from which on a straight stop's jerk stays within ``most``.

    It is linear in time, from -6 v / T^2 - 4 a / T to 6 v / T^2 + 2 a / T.
    """
    v_part, a_part = 6 * np.abs(v) / most, 2 * np.abs(a) / most
    # Against each other the two cancel, unless a outweighs v and too much of it is left.
    square = a_part**2 + np.where(v * a >= 0, v_part, -v_part)
    time: Array = np.where(square >= 0, a_part + np.sqrt(np.abs(square)), np.sqrt(v_part))
    return time

"""The interface of a reference source."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.stopping import stop_from


class ReferenceSource(ABC):
    """Says where the joints should be at a time, and how they would stop from there.

    Times are on the controller's clock [s], and the arrays of a point have shape (n,).

    Attributes:
        start: When it takes over.
        end: When it comes to rest; inf if that is not known, and -inf if it has nothing to finish.
        planned: Whether the robot can be expected on this reference. A stop then continues from
            the reference; otherwise it starts over from the measured state.
    """

    start = -math.inf
    end = math.inf
    planned: ClassVar[bool] = True

    @abstractmethod
    def at(self, time: float) -> Point:
        """Return the reference at the last state's time or later, and change nothing."""

    def advance(self, state: State) -> Point | None:
        """Move on to a new state and return the reference, or None once its end is to be held."""
        return self.at(state.time) if state.time < self.end else None

    def stop(self, robot: Robot, time: float) -> Curve:
        """Return a stop within the limits that takes over at ``time``; it starts at zero."""
        return stop_from(robot, self.at(time))


def coasted(point: Point, duration: float) -> Point:
    """Return ``point`` after ``duration`` [s] at a constant velocity."""
    return Point(point.position + point.velocity * duration, point.velocity, 0 * point.velocity)

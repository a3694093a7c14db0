"""The references without a motion of their own: a held pose, and wherever the robot is."""

import math

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.references.source import ReferenceSource, coasted
from dynamics_node.control.state.filter import State
from dynamics_node.motion.curve import Point


class Hold(ReferenceSource):
    """Stands still at one position."""

    end = -math.inf

    def __init__(self, position: Array) -> None:
        rest = np.zeros(len(position))
        self._point = Point(position, rest, rest)

    def at(self, time: float) -> Point:
        """Return the held position, at rest."""
        return self._point

    def advance(self, state: State) -> Point:
        """Return the held position, at rest."""
        return self._point


class MeasuredState(ReferenceSource):
    """Follows the measurement, for a law that leaves the robot free to be moved."""

    end = -math.inf
    planned = False

    def at(self, time: float) -> Point:
        """Return where the robot would be if it kept its velocity."""
        return coasted(self._point, time - self._time)

    def advance(self, state: State) -> Point:
        """Return the measured position and velocity."""
        self._time = state.time
        self._point = Point(state.position, state.velocity, np.zeros(len(state.position)))
        return self._point

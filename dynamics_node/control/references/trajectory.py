"""A curve as a reference source."""

import math

import numpy as np

from dynamics_node.control.references.source import ReferenceSource
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.stopping import stop_along

_POWERS = np.arange(6.0)


class TrajectorySource(ReferenceSource):
    """Runs a curve whose time zero lies at ``start``."""

    def __init__(self, curve: Curve, start: float) -> None:
        self.curve, self._width = curve, curve.width
        self._piece_end = -math.inf
        self.start_at(start)

    def start_at(self, time: float) -> None:
        """Move the start of a curve that has yet to run."""
        self.start, self.end = time, time + self.curve.end

    def at(self, time: float) -> Point:
        """Return the curve's point."""
        return self.curve.sample(time - self.start)

    def advance(self, state: State) -> Point | None:
        """Return the curve's point. The piece in force is kept, so any curve costs the same."""
        elapsed = state.time - self.start
        if elapsed >= self._piece_end:
            if elapsed >= self.curve.end:
                return None
            self._piece_start, self._piece_end, self._table = self.curve.piece_at(elapsed)
        row, n = ((elapsed - self._piece_start) ** _POWERS).dot(self._table), self._width
        return Point(row[:n], row[n : 2 * n], row[2 * n :])

    def stop(self, robot: Robot, time: float) -> Curve:
        """Return a stop that stays on the curve's path."""
        return stop_along(robot, self.curve, time - self.start)

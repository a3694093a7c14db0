"""A curve as a reference source, and the stop on its path."""

import math
from functools import cached_property

import numpy as np

from dynamics_node.control.references.source import ReferenceSource
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.path_stop import PathStop, stop_along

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


class PathStopSource(TrajectorySource):
    """Runs a stop that may still be searched for. No cycle searches further than it must know."""

    def __init__(self, search: PathStop, start: float) -> None:
        self._search, self._width = search, search.curve.width
        self._piece_end = -math.inf
        self.start, self.end = start, math.inf

    @cached_property
    def curve(self) -> Curve:  # type: ignore[override]
        """The whole stop."""
        curve = self._search.finish()
        self.end = self.start + curve.end
        return curve

    def at(self, time: float) -> Point:
        """Return the stop's point, which is the interrupted curve's until the stop begins."""
        search, elapsed = self._search, time - self.start
        if search.advance(elapsed) is None:
            return search.curve.sample(search.time + elapsed)
        return super().at(time)

    def advance(self, state: State) -> Point | None:
        """Return the stop's point."""
        if self._search.advance(state.time - self.start) is None:
            return self.at(state.time)
        return super().advance(state)

"""The interface of a reference source, and the plainest one: a curve."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.stopping import stop_from

_POWERS = np.arange(6.0)


class ReferenceSource(ABC):
    """Says where the joints should be at a time, and how they would stop from there.

    Times are on the controller's clock [s], and the arrays of a point have shape (n,). A subclass
    must give :meth:`at`; the rest has defaults.

    Attributes:
        start: When it takes over.
        end: When it comes to rest; inf if that is not known, and -inf if it has nothing to finish.
        planned: Whether the robot can be expected on this reference. A stop then continues from
            the reference; otherwise it starts over from the measured state.
        live: Whether messages that are yet to come decide its future, so that :meth:`at` can only
            guess. A trajectory then joins onto its stop.
    """

    start = -math.inf
    end = math.inf
    planned: ClassVar[bool] = True
    live = False

    @property
    def warning(self) -> str:
        """A sentence for the diagnostics; empty if all is well."""
        return ""

    @abstractmethod
    def at(self, time: float) -> Point:
        """Return the reference at the last state's time or later, and change nothing."""

    def begin(self, time: float, position: Array) -> None:
        """Take over at ``time``, if it had to wait until the reference rests at ``position``."""
        self.start = time

    def advance(self, state: State) -> Point | None:
        """Move on to a new state and return the reference, or None once its end is to be held."""
        return self.at(state.time) if state.time < self.end else None

    def prepare(self, time: float) -> bool:
        """Do a little of the work that :meth:`at` will need by ``time``; tell if there was any."""
        return False

    def stop(self, robot: Robot, time: float) -> Curve:
        """Return a stop within the limits that takes over at ``time``; it starts at zero."""
        return stop_from(robot, self.at(time))

    def stopping(self, robot: Robot, time: float) -> "ReferenceSource":
        """Return the source that runs :meth:`stop`, or one that works out its stop as it goes."""
        return CurveSource(self.stop(robot, time), time)

    def elapsed(self, time: float) -> float:
        """Return how much of its own time has passed at ``time`` [s]; negative before its start."""
        return time - self.start

    def steady_from(self, time: float) -> tuple[float, float]:
        """Return when its own time next runs evenly, from ``time`` on, and at which rate."""
        return time, 1.0

    def remainder(self, time: float) -> Curve | None:
        """Return its motion from ``time`` on, which starts at zero; None if it knows of none."""
        return None


class CurveSource(ReferenceSource):
    """Runs a curve as it is, with its time zero at ``start``. That is how most stops run."""

    def __init__(self, curve: Curve, start: float) -> None:
        self.curve, self._width = curve, curve.width
        self.start, self.end = start, start + curve.end
        self._piece_end = -math.inf

    def at(self, time: float) -> Point:
        """Return the curve's point."""
        return self.curve.sample(time - self.start)

    def advance(self, state: State) -> Point | None:
        """Return the curve's point."""
        return self._next_point(state.time - self.start)

    def stopping(self, robot: Robot, time: float) -> ReferenceSource:
        """Return itself: it is a stop already."""
        return self

    def remainder(self, time: float) -> Curve | None:
        """Return what is left of the curve."""
        return left_of(self.curve, time - self.start)

    def _next_point(self, time: float) -> Point | None:
        """Sample the curve at rising times. The piece is kept, so any curve costs the same."""
        if time >= self._piece_end:
            if time >= self.curve.end:
                return None
            self._piece_start, self._piece_end, self._table = self.curve.piece_at(time)
        row, n = ((time - self._piece_start) ** _POWERS).dot(self._table), self._width
        return Point(row[:n], row[n : 2 * n], row[2 * n :])


def left_of(curve: Curve | None, time: float) -> Curve | None:
    """Return a curve from ``time`` on, which starts at zero; None if it is all but over."""
    return curve.after(time).shifted(-time) if curve and curve.end > time + 1e-6 else None


def coasted(point: Point, duration: float) -> Point:
    """Return ``point`` after ``duration`` [s] at a constant velocity."""
    return Point(point.position + point.velocity * duration, point.velocity, 0 * point.velocity)

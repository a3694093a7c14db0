"""The joint reference over time: a held pose, a running curve, and one that is due to follow."""

import math
from dataclasses import dataclass

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.stopping import stop_along, stop_from

_POWERS = np.arange(6.0)
_STILL = 0.02  # [rad/s or m/s]; a measured speed below this is noise


@dataclass(frozen=True)
class Leg:
    """A curve whose time zero lies at ``start`` [s] on the controller's clock."""

    curve: Curve
    start: float

    @property
    def end(self) -> float:
        """When it is over [s]."""
        return self.start + self.curve.end


class Reference:
    """Where the joints should be.

    Attributes:
        running: The leg in force; None while a pose is held.
        pending: The leg that takes over at its start.
        generation: Changes whenever the future does, which outdates plans that were made on it.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._count = len(robot.joints)
        self._zero = np.zeros(self._count)
        self.running: Leg | None = None
        self.pending: Leg | None = None
        self.generation = 0
        self.hold(self._zero)

    @property
    def resting(self) -> bool:
        """Whether a pose is held and nothing is due."""
        return self.running is None and self.pending is None

    def hold(self, position: Array) -> None:
        """Stand still at ``position``."""
        self._held = Point(position, self._zero, self._zero)
        self._replace(None)

    def schedule(self, leg: Leg) -> None:
        """Let ``leg`` take over at its start, in place of any that was due."""
        self.pending = leg
        self.generation += 1

    def stop(self, time: float) -> None:
        """Come to rest from ``time`` on, along the running curve; drop what was due."""
        self.advance(time)
        leg = self.running
        self._replace(leg and Leg(stop_along(self._robot, leg.curve, time - leg.start), time))

    def stop_from(self, time: float, position: Array, velocity: Array) -> None:
        """Start over from a measured state, and come to rest."""
        self.hold(position)
        if np.abs(velocity).max() > _STILL:
            self._replace(Leg(stop_from(self._robot, Point(position, velocity, self._zero)), time))

    def advance(self, time: float) -> Point:
        """Move on to ``time`` and return the reference there. Any curve costs the same."""
        if self.pending is not None and time >= self.pending.start:
            self.running, self.pending, self._piece_end = self.pending, None, -math.inf
        leg = self.running
        if leg is None:
            return self._held
        elapsed = time - leg.start
        if elapsed >= self._piece_end:
            if elapsed >= leg.curve.end:
                self._held = Point(leg.curve.sample(leg.curve.end).position, self._zero, self._zero)
                self.running = None
                return self._held
            self._piece_start, self._piece_end, self._table = leg.curve.piece_at(elapsed)
        row, n = ((elapsed - self._piece_start) ** _POWERS).dot(self._table), self._count
        return Point(row[:n], row[n : 2 * n], row[2 * n :])

    def at(self, time: float, *, pending: bool = True) -> Point:
        """Return the reference at a time to come, with or without the leg that is due."""
        due = self.pending
        leg = due if pending and due is not None and time >= due.start else self.running
        return self._held if leg is None else leg.curve.sample(time - leg.start)

    def _replace(self, leg: Leg | None) -> None:
        self.running = leg
        self.pending = None
        self._piece_end = -math.inf
        self.generation += 1

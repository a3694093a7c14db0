"""The joint reference over time: a held pose, a running curve, and those due to follow."""

import math
from dataclasses import dataclass

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.stopping import stop_along, stop_from

_POWERS = np.arange(6.0)
_STANDSTILL = 0.1  # [s] of curve that stand for a held pose
_STILL = 0.02  # [rad/s or m/s]; a measured speed below this is noise


def at_rest(velocity: Array) -> bool:
    """Tell whether a measured velocity is no more than noise."""
    return bool(np.abs(velocity).max() <= _STILL)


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
        generation: Changes whenever the future does, which outdates plans that were made on it.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._count = len(robot.joints)
        self._zero = np.zeros(self._count)
        self.running: Leg | None = None
        self._due: list[Leg] = []
        self.generation = 0
        self.hold(self._zero)

    @property
    def resting(self) -> bool:
        """Whether a pose is held and nothing is due."""
        return self.running is None and not self._due

    @property
    def end(self) -> float:
        """When it comes to rest [s]; -inf if it has."""
        last = self._due[-1] if self._due else self.running
        return -math.inf if last is None else last.end

    def hold(self, position: Array) -> None:
        """Stand still at ``position``."""
        self._held = Point(position, self._zero, self._zero)
        self._replace(None)

    def schedule(self, leg: Leg) -> None:
        """Let ``leg`` take over at its start, in place of any that was due later."""
        self._due = [*(item for item in self._due if item.start < leg.start), leg]
        self.generation += 1

    def stop(self, time: float) -> None:
        """Come to rest from ``time`` on, along the running curve; drop what was due."""
        self.advance(time)
        leg = self.running
        self._replace(leg and Leg(stop_along(self._robot, leg.curve, time - leg.start), time))

    def stop_from(self, time: float, position: Array, velocity: Array) -> None:
        """Start over from a measured state, and come to rest."""
        self.hold(position)
        if not at_rest(velocity):
            self._replace(Leg(stop_from(self._robot, Point(position, velocity, self._zero)), time))

    def advance(self, time: float) -> Point:
        """Move on to ``time`` and return the reference there. Any curve costs the same."""
        while self._due and time >= self._due[0].start:
            self.running, self._piece_end = self._due.pop(0), -math.inf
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

    def at(self, time: float) -> Point:
        """Return the reference at a time to come."""
        leg = self.leg_at(time)
        return self._held if leg is None else leg.curve.sample(time - leg.start)

    def leg_at(self, time: float) -> Leg | None:
        """Return the leg that is in force at a time to come; it may have ended by then."""
        return next((leg for leg in reversed(self._due) if leg.start <= time), self.running)

    def future(self, now: float, following: Leg | None = None) -> Curve:
        """Return all that is to come with ``now`` as time zero, were ``following`` scheduled."""
        leg = self.leg_at(now)
        if leg is not None and leg.end > now + 1e-6:
            curve = leg.curve.after(now - leg.start).shifted(leg.start - now)
        else:
            still = Point.at_rest(self.at(now if leg is None else leg.end).position)
            curve = Curve.between(still, still, _STANDSTILL)
        until = math.inf if following is None else following.start
        for due in [*(item for item in self._due if now < item.start < until), following]:
            if due is not None:
                curve = curve.until(due.start - now).then(due.curve)
        return curve

    def _replace(self, leg: Leg | None) -> None:
        self.running = leg
        self._due = []
        self._piece_end = -math.inf
        self.generation += 1

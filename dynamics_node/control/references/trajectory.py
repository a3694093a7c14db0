"""A checked curve as a reference source: at any speed, paused, or stopping on its path."""

import math
from collections.abc import Sequence

import numpy as np

from dynamics_node.control.references.source import CurveSource, ReferenceSource, left_of
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.pace import Pace, paced_curve
from dynamics_node.motion.pace_change import PaceChange

_STILL = 1e-9  # [rad/s or m/s]


class _PacedSource(CurveSource):
    """Runs a curve by a clock of its own. No cycle searches for a ramp further than it must."""

    def __init__(self, curve: Curve, start: float, timing: Pace | PaceChange) -> None:
        super().__init__(curve, start)
        self._set(start, timing)

    def at(self, time: float) -> Point:
        """Return the curve's point at its pace."""
        pace = self._pace(time)
        return _at_pace(self.curve.sample(pace.time), pace)

    def advance(self, state: State) -> Point | None:
        """Return the curve's point at its pace."""
        if self._as_planned:
            return self._next_point(state.time - self.start)
        pace = self._pace(state.time)
        point = self._next_point(pace.time) if state.time < self.end else None
        return None if point is None else _at_pace(point, pace)

    def prepare(self, time: float) -> bool:
        """Take a step in the search for a ramp."""
        if needed := self._search is not None and self._search.known <= time - self.start:
            self._search.step()
        return needed

    def remainder(self, time: float) -> Curve | None:
        """Return the motion until the curve ends or its clock halts."""
        if isinstance(timing := self._timing, Pace):
            return paced_curve(self.curve, self._pace(time))
        motion = timing.motion()
        self._pace(time)  # takes note of the end
        return left_of(motion, time - self.start)

    def _set(self, start: float, timing: Pace | PaceChange) -> None:
        self.start, self._timing = start, timing
        self._as_planned = timing == Pace.steady(1.0)
        self._search = timing if isinstance(timing, PaceChange) else None
        self.end = math.inf if self._search else start + self._duration()

    def _pace(self, time: float) -> Pace:
        pace = self._timing.after(max(time - self.start, 0.0))
        if self._search and self._search.done:
            self._search, self.end = None, self.start + self._duration()
        return pace

    def _duration(self) -> float:
        return self._timing.reaches(self.curve.end)


class TrajectorySource(_PacedSource):
    """Runs a trajectory at the operator's speed. At a rate of zero it waits on its path.

    Attributes:
        rate: How fast its time runs, once any ramp is over.
    """

    def __init__(
        self, curve: Curve, start: float, timing: Pace | PaceChange, origin: float = 0.0
    ) -> None:
        """``origin`` is where the latest trajectory begins, on a curve that holds several [s]."""
        super().__init__(curve, start, timing)
        self.rate, self._origin = timing.target, origin

    @property
    def continues(self) -> bool:
        """Whether it takes up a curve in its course, rather than from its beginning."""
        timing = self._timing
        return (timing if isinstance(timing, Pace) else timing.stages[0][1]).time > 0

    def start_at(self, time: float, rate: float) -> None:
        """Move the start of one that has yet to run, from rest."""
        self.rate = rate
        self._set(time, Pace.steady(rate))

    def at_rate(
        self,
        robot: Robot,
        time: float,
        rate: float,
        delay: float,
        due: Sequence["TrajectorySource"],
    ) -> "TrajectorySource":
        """Return the source that goes on from ``time`` at another rate, and through those ``due``.

        Those were joined onto this one's path, so they keep their place on it, not their time.
        The first ramp waits for ``delay`` [s].
        """
        curve, offset, last = self.curve, 0.0, self
        for following in due:
            offset += last._own_time(following.start)
            curve, last = curve.until(offset).then(following.curve), following
        pace, origin = self._pace(time), offset + last._origin
        if not pace.time and np.abs(curve.sample(0.0).velocity).max() < _STILL:
            return TrajectorySource(curve, time, Pace.steady(rate), origin)
        return TrajectorySource(curve, time, PaceChange(robot, curve, pace, rate, delay), origin)

    def stopping(self, robot: Robot, time: float) -> ReferenceSource:
        """Return a stop that stays on the curve's path."""
        return _PathStop(self.curve, time, PaceChange(robot, self.curve, self._pace(time), 0.0))

    def elapsed(self, time: float) -> float:
        """Return the latest trajectory's own time. Before and after it, that runs as any clock."""
        return self._own_time(time) - self._origin

    def steady_from(self, time: float) -> tuple[float, float]:
        """Return the end of the ramp in force, if any, and the rate after it."""
        pace = self._pace(time)
        return time + pace.duration, pace.target

    def _own_time(self, time: float) -> float:
        pace = self._pace(time)
        if time > self.end:
            return self.curve.end + time - self.end
        return pace.time + min(time - self.start, 0.0)


class _PathStop(_PacedSource):
    """Ends where the curve's clock halts. Its ramp runs as the curve that a relay would send."""

    _ramp: CurveSource | None = None

    def at(self, time: float) -> Point:
        """Return the stop's point, which is the interrupted curve's until the ramp begins."""
        return ramp.at(time) if (ramp := self._ramp_at(time)) else super().at(time)

    def advance(self, state: State) -> Point | None:
        """Return the stop's point."""
        return (
            ramp.advance(state) if (ramp := self._ramp_at(state.time)) else super().advance(state)
        )

    def _ramp_at(self, time: float) -> CurveSource | None:
        if self._search:
            self._pace(time)
        return self._ramp if self._ramp and time >= self._ramp.start else None

    def _duration(self) -> float:
        search = self._timing
        assert isinstance(search, PaceChange)
        delay, ramp = search.finish()
        if ramp.target:  # the curve's own ending is the quickest stop
            return super()._duration()
        if curve := paced_curve(self.curve, ramp):
            self._ramp = CurveSource(curve, self.start + delay)
        return min(super()._duration(), delay + ramp.duration)


def _at_pace(point: Point, pace: Pace) -> Point:
    (q, v, a), rate = point, pace.rate
    return Point(q, v * rate, a * (rate * rate) + v * pace.slope)

"""The joint reference over time: the source in force, and the curves that are due to follow."""

import copy
import math

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.references.hold import Hold
from dynamics_node.control.references.source import CurveSource, ReferenceSource
from dynamics_node.control.references.trajectory import TrajectorySource
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.stopping import stop_from

_STANDSTILL = 0.1  # [s] of curve that stand for a held pose


class Reference:
    """Where the joints should be.

    Attributes:
        source: The source in force.
        waiting: A curve that starts with the next state.
        after_rest: A source that takes over once the one in force has come to rest.
        latest: The source of the latest motion, which may be due or over.
        rate: What all its trajectories were last changed to; ``waiting`` starts at it.
        generation: Changes whenever the future does, which outdates plans that were made on it.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.generation, self.rate = 0, 1.0
        self.hold(np.zeros(len(robot.joints)))
        self.latest = self.source

    @property
    def resting(self) -> bool:
        """Whether there is no motion to finish, and none is due."""
        return self.source.end == -math.inf and not (self._due or self.waiting or self.after_rest)

    @property
    def end(self) -> float:
        """When it comes to rest [s]; -inf if it has, and inf if that is not known yet."""
        return self.source_at(math.inf).end

    @property
    def live(self) -> bool:
        """Whether its future depends on messages that are yet to come."""
        return (self.after_rest or self.source).live

    def follow(self, source: ReferenceSource) -> None:
        """Put ``source`` in force, in place of all that was to come."""
        self.source = source
        self.waiting: TrajectorySource | None = None
        self.after_rest: ReferenceSource | None = None
        self._due: tuple[ReferenceSource, ...] = ()
        self.generation += 1

    def hold(self, position: Array) -> None:
        """Stand still at ``position``."""
        self.follow(Hold(position))

    def stop_from(self, state: State) -> None:
        """Start over from a measured state, and come to rest."""
        if state.at_rest:
            self.hold(state.position)
        else:
            moving = Point(state.position, state.velocity, np.zeros_like(state.position))
            self.follow(CurveSource(stop_from(self._robot, moving), state.time))

    def advance(self, state: State) -> Point:
        """Move on to a new state, and return the reference there."""
        if waiting := self.waiting:
            waiting.start_at(state.time, self.rate)
            self.follow(waiting)
        while self._due and state.time >= self._due[0].start:
            self.source, self._due = self._due[0], self._due[1:]
        point = self.source.advance(state)
        if point is None:
            self.source = Hold(self.source.at(state.time).position)
            point = self.source.advance(state)
        if (source := self.after_rest) and self.source.end == -math.inf:
            source.begin(state.time, point.position)
            self.follow(source)
        return point

    def at(self, time: float) -> Point:
        """Return the reference at a time to come."""
        return self.source_at(time).at(time)

    def source_at(self, time: float) -> ReferenceSource:
        """Return the source that is in force at a time to come; it may have ended by then."""
        return next((due for due in reversed(self._due) if due.start <= time), self.source)

    def then(self, time: float, following: ReferenceSource | None) -> "Reference":
        """Return a plan that is this reference until ``time``, and then ``following``, if any."""
        plan = copy.copy(self)
        if following is None:
            plan._due = tuple(due for due in self._due if due.start <= time)
        else:
            plan._due = (*(due for due in self._due if due.start < time), following)
        plan.after_rest = None
        plan.generation += 1
        return plan

    def stopping(self, time: float) -> "Reference":
        """Return a plan that is this reference until ``time``, and then comes to rest."""
        source = self.source_at(time)
        stop = source.stopping(self._robot, time) if source.end > time else source
        return self.then(time, None if stop is source else stop)

    def at_rate(self, time: float, rate: float, delay: float = 0.0) -> "Reference | None":
        """Return a plan whose trajectories change to ``rate`` at ``time``; None if it has none.

        A ramp waits for ``delay`` [s], in which it can be searched for.
        """
        chain: list[TrajectorySource] = []
        for source in reversed((self.source, *self._due)):
            # One that was joined onto a paused trajectory starts from rest, and has replaced it.
            if not isinstance(source, TrajectorySource) or (chain and not source.rate):
                break
            if source.end > time:
                chain.insert(0, source)
            if source.start <= time or source.continues:
                break
        if not chain:
            return None
        time = max(time, chain[0].start)
        changed = chain[0].at_rate(self._robot, time, rate, delay, chain[1:])
        plan = self.then(time, changed)
        plan.latest = changed
        return plan

    def future(self, now: float) -> Curve:
        """Return all that is to come as one curve, with ``now`` as its time zero."""
        curve = _motion(self.source_at(now), now)
        for due in self._due:
            if due.start > now:
                curve = curve.until(due.start - now).then(_motion(due, due.start))
        return curve


def _motion(source: ReferenceSource, time: float) -> Curve:
    if curve := source.remainder(time):
        return curve
    still = Point.at_rest(source.at(time + _STANDSTILL).position)
    return Curve.between(still, still, _STANDSTILL)

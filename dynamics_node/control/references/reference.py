"""The joint reference over time: the source in force, and the curves that are due to follow."""

import copy
import math

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.references.hold import Hold
from dynamics_node.control.references.source import ReferenceSource
from dynamics_node.control.references.trajectory import PathStopSource, TrajectorySource
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.path_stop import PathStop
from dynamics_node.motion.stopping import stop_from

_STANDSTILL = 0.1  # [s] of curve that stand for a held pose


class Reference:
    """Where the joints should be.

    Attributes:
        source: The source in force.
        waiting: A curve that starts with the next state.
        generation: Changes whenever the future does, which outdates plans that were made on it.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.generation = 0
        self.hold(np.zeros(len(robot.joints)))

    @property
    def resting(self) -> bool:
        """Whether there is no motion to finish, and none is due."""
        return self.source.end == -math.inf and not self._due and self.waiting is None

    @property
    def end(self) -> float:
        """When it comes to rest [s]; -inf if it has, and inf if that is not known yet."""
        return self.source_at(math.inf).end

    def follow(self, source: ReferenceSource) -> None:
        """Put ``source`` in force, in place of all that was to come."""
        self.source = source
        self.waiting: TrajectorySource | None = None
        self._due: tuple[TrajectorySource, ...] = ()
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
            self.follow(TrajectorySource(stop_from(self._robot, moving), state.time))

    def advance(self, state: State) -> Point:
        """Move on to a new state, and return the reference there."""
        if waiting := self.waiting:
            waiting.start_at(state.time)
            self.follow(waiting)
        while self._due and state.time >= self._due[0].start:
            self.source, self._due = self._due[0], self._due[1:]
        point = self.source.advance(state)
        if point is None:
            self.source = Hold(self.source.at(state.time).position)
            return self.source.advance(state)
        return point

    def at(self, time: float) -> Point:
        """Return the reference at a time to come."""
        return self.source_at(time).at(time)

    def source_at(self, time: float) -> ReferenceSource:
        """Return the source that is in force at a time to come; it may have ended by then."""
        return next((due for due in reversed(self._due) if due.start <= time), self.source)

    def then(self, time: float, following: TrajectorySource | None) -> "Reference":
        """Return a plan that is this reference until ``time``, and then ``following``, if any."""
        plan = copy.copy(self)
        if following is None:
            plan._due = tuple(due for due in self._due if due.start <= time)
        else:
            plan._due = (*(due for due in self._due if due.start < time), following)
        plan.generation += 1
        return plan

    def stopping(self, time: float) -> "Reference":
        """Return a plan that is this reference until ``time``, and then comes to rest."""
        source = self.source_at(time)
        if isinstance(source, TrajectorySource) and time - source.start < source.curve.end:
            search = PathStop(self._robot, source.curve, time - source.start)
            return self.then(time, PathStopSource(search, time))
        if source.end <= time:
            return self.then(time, None)
        return self.then(time, TrajectorySource(source.stop(self._robot, time), time))

    def future(self, now: float) -> Curve:
        """Return all that is to come as one curve, with ``now`` as its time zero."""
        source = self.source_at(now)
        if isinstance(source, TrajectorySource) and source.start + source.curve.end > now + 1e-6:
            curve = source.curve.after(now - source.start).shifted(source.start - now)
        else:
            still = Point.at_rest(source.at(max(now, source.end)).position)
            curve = Curve.between(still, still, _STANDSTILL)
        for due in self._due:
            if due.start > now:
                curve = curve.until(due.start - now).then(due.curve)
        return curve

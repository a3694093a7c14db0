"""From a stream's messages to a smooth signal, which knows nothing of the robot's dynamics."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.references.stream.chunk import Chunk
from dynamics_node.control.references.stream.timeline import Row, Timeline
from dynamics_node.model.robot import Robot


class Playout:
    """Passes timelines through a low-pass filter that cannot overshoot.

    Joints that come in messages of their own, such as a gripper's, have a timeline of their own.

    Attributes:
        position: The signal at the last :meth:`advance`, within the position limits.
        velocity: Its rate.
        acceleration: The rate of that.
        distant: Set when the signal starts, or starts over after a jump; its follower clears it.
        covered: Until when the messages say what to do [s].
        problem: What was amiss with the latest message; empty if nothing was.
    """

    def __init__(self, robot: Robot, rest: Array, lower: Row, upper: Row, speed: Array) -> None:
        """Start with the robot at ``rest``. ``speed`` is how fast each joint can move."""
        self._robot, self._lower, self._upper, self._speed = robot, lower, upper, speed
        self._timelines: dict[tuple[int, ...], Timeline] = {}
        self.position: Row = rest.tolist()  # a joint that is never named stays there
        self.velocity, self.acceleration = [0.0] * len(rest), [0.0] * len(rest)
        self.distant, self.covered, self.problem = False, -np.inf, ""

    def last(self) -> tuple[Array, Array]:
        """Return each joint's last target, and how far past that it goes to bridge a gap."""
        last, overrun = np.array(self.position), np.zeros(len(self.position))
        for columns, timeline in self._timelines.items():
            last[list(columns)], overrun[list(columns)] = timeline.last, timeline.overrun
        return last, overrun

    def add(self, chunk: Chunk) -> None:
        """Take a message."""
        timeline = self._timelines.get(chunk.columns) or self._timeline_for(chunk.columns)
        if timeline.add(chunk):
            self._place(timeline.columns, timeline.advance(chunk.arrival, 0.0))
        self.problem = timeline.problem
        self.covered = max(each.covered for each in self._timelines.values())

    def advance(self, time: float, dt: float) -> None:
        """Move the signal on by ``dt`` to ``time`` [s]."""
        q, v, a = self.position, self.velocity, self.acceleration
        lower, upper = self._lower, self._upper
        for columns, timeline in self._timelines.items():
            point = timeline.advance(time, dt)
            # Three equal poles by the implicit Euler method: stable at any dt, and exact in lag.
            w = 3 / timeline.lag
            scale = (1 + w * dt) ** -3
            by_error, by_velocity = dt * w**3, dt * w * w * (3 + w * dt)
            for i, wanted in zip(columns, point, strict=True):
                if not lower[i] <= wanted <= upper[i]:
                    wanted = min(max(wanted, lower[i]), upper[i])
                a[i] = scale * (a[i] + by_error * (wanted - q[i]) - by_velocity * v[i])
                v[i] += a[i] * dt
                q[i] += v[i] * dt

    def _timeline_for(self, columns: tuple[int, ...]) -> Timeline:
        """Start a timeline. Those that share a joint with it end, at their last targets."""
        for other in [each for each in self._timelines if not set(each).isdisjoint(columns)]:
            self._place(other, self._timelines.pop(other).last)
        near = np.array(self.position)
        self._timelines[columns] = timeline = Timeline(self._robot, columns, near, self._speed)
        return timeline

    def _place(self, columns: tuple[int, ...], point: Row) -> None:
        for i, position in zip(columns, point, strict=True):
            self.position[i] = min(max(position, self._lower[i]), self._upper[i])
            self.velocity[i] = self.acceleration[i] = 0.0
        self.distant = True

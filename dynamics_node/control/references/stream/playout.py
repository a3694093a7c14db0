"""From a stream's messages to a smooth signal, which knows nothing of the robot's dynamics.

The points are joined and played back late enough for the next message to have come, and that passes
a low-pass filter which cannot overshoot. Points that are known ahead are played early instead, by
that filter's lag, so they are met on time. The loops use floats, which at this size beat arrays.
"""

import math
from bisect import bisect_left, bisect_right

import numpy as np

from dynamics_node.arrays import Array, wrapped
from dynamics_node.control.references.stream.chunk import Chunk
from dynamics_node.control.references.stream.sender_clock import SenderClock
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.joint_units import scaled

Row = list[float]  # a value for each joint

_MARGIN = 0.002  # [s] of delay on top of one period
_SMOOTHING = 0.3  # periods of lag on top of stream.smoothing, to round the corners at the points
_LONGEST_SMOOTHED = 0.1  # [s] of period that count for that
_BASELINE = 0.02  # [s] over which a slope is taken, and for which a gap is bridged beyond a period
_REACH_GAIN = 0.03  # with each message
_JUMP = 0.1  # [rad] that a lone target may move, on top of twice what the velocity limit allows


class Playout:
    """The signal that a stream describes.

    Attributes:
        position: The signal at the last :meth:`advance`, within the position limits.
        velocity: Its rate.
        acceleration: The rate of that.
        last: The last point that was sent.
        covered: Until when the messages say what to do [s].
        distant: Set when the signal starts, or starts over after a jump; its follower clears it.
        problem: What was amiss with the latest message; empty if nothing was.
    """

    position: Row
    velocity: Row
    acceleration: Row

    def __init__(self, robot: Robot, rest: Array, lower: Row, upper: Row, speed: Array) -> None:
        """Start with the robot at ``rest``. ``speed`` is how fast each joint can move."""
        self._robot, self._lower, self._upper = robot, lower, upper
        self._jumps = list(
            zip(scaled(_JUMP, robot.prismatic).tolist(), (2 * speed).tolist(), strict=True)
        )
        self._wraps = bool(robot.continuous.any())
        self._clock = SenderClock()
        self._still = self._onward = [0.0] * len(rest)
        self._start_over()
        self.last: Row = rest.tolist()
        self.covered = self._stamp = -math.inf
        self.problem = ""
        self._count, self._reach, self._doubted = 0, 0.0, False

    @property
    def overrun(self) -> Row:
        """How far past ``last`` each joint goes to bridge a lost message."""
        return [abs(v) * self._bridged(math.inf) for v in self._onward]

    def add(self, chunk: Chunk) -> None:
        """Take a message. From its first point on, it replaces those before it."""
        if chunk.start is not None and chunk.start < self._stamp:
            return  # overtaken on the way
        rows, slopes = self._rows(chunk)
        self.problem = ""
        self.covered = max(self.covered, chunk.arrival)
        jump = self._jump(rows, chunk.arrival)
        self._doubted = bool(jump) and not self._doubted
        if self._doubted:  # the next message settles it
            self.problem = f"Skipped a streamed target in which {jump}."
            return
        if jump:
            self._start_over()
        start = self._clock.time_of(chunk.arrival, rows[0])
        if chunk.start is not None:
            start = self._stamp = chunk.start
        times = self._times
        keep = bisect_left(times, start + chunk.times[0] - 1e-9)
        times[keep:], self._points[keep:] = [start + time for time in chunk.times], rows
        self._slopes[keep:] = slopes if slopes and len(rows) > 1 else [None] * len(rows)
        self.last, self.covered, self._count = (
            rows[-1],
            max(chunk.arrival, times[-1]),
            self._count + 1,
        )
        reach = times[-1] - chunk.arrival
        self._reach += max(1 / self._count, _REACH_GAIN) * (reach - self._reach)
        overlaps = reach > 2 * self._clock.period
        self._onward = self._still if overlaps else self._trend(slopes[-1] if slopes else None)
        if (old := bisect_left(times, chunk.arrival - 1.0) - 3) > 0:
            del times[:old], self._points[:old], self._slopes[:old]

    def advance(self, time: float, dt: float) -> None:
        """Move the signal on by ``dt`` to ``time`` [s]."""
        period = self._clock.period
        lag = self._robot.parameters.stream.smoothing + _SMOOTHING * min(period, _LONGEST_SMOOTHED)
        target = self._at(time - max(period + _MARGIN - self._reach, -lag))
        # Three equal poles, by the implicit Euler method: stable at any dt, and exact in its lag.
        w = 3 / lag
        scale = (1 + w * dt) ** -3
        by_error, by_velocity = dt * w**3, dt * w * w * (3 + w * dt)
        rows = []
        for wanted, lower, upper, q, v, a in zip(
            target,
            self._lower,
            self._upper,
            self.position or target,
            self.velocity,
            self.acceleration,
            strict=True,
        ):
            if not lower <= wanted <= upper:
                wanted, q = min(max(wanted, lower), upper), min(max(q, lower), upper)
            a = scale * (a + by_error * (wanted - q) - by_velocity * v)
            v += a * dt
            rows.append((q + v * dt, v, a))
        self.position, self.velocity, self.acceleration = map(list, zip(*rows, strict=True))

    def _at(self, time: float) -> Row:
        times, points = self._times, self._points
        if time >= times[-1]:
            late = self._bridged(time - times[-1])
            return [q + v * late for q, v in zip(self.last, self._onward, strict=True)]
        if not (after := bisect_right(times, time)):
            return points[0]
        span = times[after] - times[after - 1]
        s = (time - times[after - 1]) / span
        first, second = points[after - 1], points[after]
        leaving, arriving = self._slopes[after - 1], self._slopes[after]
        if leaving is None or arriving is None:
            return [q0 + s * (q1 - q0) for q0, q1 in zip(first, second, strict=True)]
        rise, out, back = s * s * (3 - 2 * s), span * s * (1 - s) ** 2, span * s * s * (s - 1)
        ends = zip(first, second, leaving, arriving, strict=True)
        return [q0 + rise * (q1 - q0) + out * v0 + back * v1 for q0, q1, v0, v1 in ends]

    def _bridged(self, late: float) -> float:
        """Return how much of ``late`` [s] is bridged: one lost message, and half of another."""
        period = self._clock.period
        full = min(late, period + _BASELINE)
        slowing = min(late - full, period)
        return full + slowing - (slowing * slowing / (2 * period) if slowing else 0.0)

    def _rows(self, chunk: Chunk) -> tuple[list[Row], list[Row] | None]:
        """Return positions and velocities of all joints. Those not named keep their last target."""
        q, v = chunk.positions, chunk.velocities
        if (columns := chunk.columns) is not None:
            q = np.tile(self.last, (len(q), 1))
            q[:, columns] = chunk.positions
            if v is not None:
                v = np.zeros_like(q)
                v[:, columns] = chunk.velocities
        if self._wraps:
            steps = wrapped(np.diff(q, axis=0, prepend=[self.last]))
            q = np.where(self._robot.continuous, self.last + steps.cumsum(axis=0), q)
        return q.tolist(), None if v is None else v.tolist()

    def _start_over(self) -> None:
        """Forget the points so far: the signal starts at the next, with no way leading there."""
        self._times: list[float] = []
        self._points: list[Row] = []
        self._slopes: list[Row | None] = []  # stated, at the points of a chunk
        self.position = []
        self.velocity = self.acceleration = self._still
        self.distant = True

    def _jump(self, rows: list[Row], arrival: float) -> str:
        """Tell which joint of a lone target has moved as no arm could, if any has."""
        if len(rows) > 1 or not self._times:
            return ""
        gap = max(arrival - self._times[-1], self._clock.period)
        for name, q, last, (jump, speed) in zip(
            self._robot.joints, rows[0], self.last, self._jumps, strict=True
        ):
            if abs(q - last) > jump + speed * gap:
                return f"{name} jumped by {q - last:.3g}"
        return ""

    def _trend(self, stated: Row | None) -> Row:
        """Return the velocity at which to go on if the next message is lost.

        It is at most twice the slope before, so that a step is not taken for the start of a motion.
        """
        times, points = self._times, self._points
        middle = bisect_right(times, times[-1] - 0.9 * _BASELINE) - 1
        first = bisect_right(times, times[middle] - 0.9 * _BASELINE) - 1
        if min(first, middle) < 0:
            return self._still
        recent, before = 1 / (times[-1] - times[middle]), 2 / (times[middle] - times[first])
        onward = []
        for index, (q0, q1, q2) in enumerate(
            zip(points[first], points[middle], self.last, strict=True)
        ):
            slope, most = stated[index] if stated else (q2 - q1) * recent, (q1 - q0) * before
            onward.append(0.0 if slope * most <= 0 else slope if abs(slope) < abs(most) else most)
        return onward

"""The points that a stream has sent for some joints, joined into a function of time.

It is played back late enough for the next message to have come. Points that are known ahead are
played early instead, by the lag of the smoothing that follows, so they are met on time. The loops
use floats, which at this size beat arrays.
"""

import math
from bisect import bisect_left, bisect_right

import numpy as np

from dynamics_node.arrays import Array, Mask, wrapped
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
_SETTLED = 3  # messages after which the delay changes only gradually
_SURPRISE = 0.1  # [s] by which one message may then reach further than usual
_SLEW = 0.15  # of the time that passes
_JUMP = 0.1  # [rad] between two points, on top of twice what the top speed allows


class Timeline:
    """Arrays and rows have an entry for each of ``columns``.

    Attributes:
        columns: The robot's index of each of its joints.
        last: The last point that was sent.
        covered: Until when the messages say what to do [s].
        lag: How much the smoothing is to lag [s].
        problem: What was amiss with the latest message; empty if nothing was.
    """

    def __init__(self, robot: Robot, columns: tuple[int, ...], near: Array, speed: Array) -> None:
        """``near`` is where all the robot's joints are, and ``speed`` how fast they can move."""
        self._robot, self.columns, own = robot, columns, list(columns)
        self._leap, self._speed = scaled(_JUMP, robot.prismatic)[own], 2 * speed[own]
        self._least_leap = float(self._leap.min())
        self._continuous = robot.continuous[own] if robot.continuous[own].any() else None
        self._clock = SenderClock()
        self._times: list[float] = []
        self._points: list[Row] = []
        self._slopes: list[Row | None] = []  # stated, at the points of a chunk
        self._still = self._onward = [0.0] * len(own)
        self.last: Row = near[own].tolist()
        self.covered = self._stamp = -math.inf
        self.problem, self.lag = "", 0.0
        self._count, self._reach, self._delay, self._doubted = 0, 0.0, 0.0, False

    @property
    def overrun(self) -> Row:
        """How far past ``last`` each joint goes to bridge lost messages."""
        return [abs(v) * self._bridged(math.inf) for v in self._onward]

    def add(self, chunk: Chunk) -> bool:
        """Take a message; from its first point on, it replaces those before it.

        Returns:
            Whether the timeline starts, or starts over: no way leads to its first point.
        """
        self.problem, self.covered = "", max(self.covered, chunk.arrival)
        if chunk.start is not None and chunk.start < self._stamp:
            self.problem = "Skipped a streamed message that is older than the one before it."
            return False
        first = (chunk.arrival if chunk.start is None else chunk.start) + chunk.times[0]
        expected = self._at(first) if self._times else self.last
        chunk = self._plausible(self._unwrapped(chunk, expected))
        rows = chunk.positions.tolist()
        jump = self._jump(expected, rows[0], first) if self._times else ""
        self._doubted = bool(jump) and not self._doubted
        if self._doubted:  # the next message settles it
            self.problem = f"Skipped a streamed message in which {jump}."
            return False
        starts = bool(jump) or not self._times
        self._insert(chunk, rows, replace_all=starts)
        return starts

    def advance(self, time: float, dt: float) -> Row:
        """Return the point to be played at ``time``, which is ``dt`` after the last [s]."""
        period = self._clock.period
        smoothing = self._robot.parameters.stream.smoothing
        self.lag = smoothing + _SMOOTHING * min(period, _LONGEST_SMOOTHED)
        change = max(period + _MARGIN - self._reach, -self.lag) - self._delay
        most = _SLEW * dt if self._count > _SETTLED else math.inf
        self._delay += min(max(change, -most), most)
        return self._at(time - self._delay)

    def _insert(self, chunk: Chunk, rows: list[Row], *, replace_all: bool) -> None:
        times, arrival = self._times, chunk.arrival
        start = self._clock.time_of(arrival, rows[0]) if chunk.start != self._stamp else arrival
        if chunk.start is not None:
            start, self._stamp = chunk.start, min(chunk.start, arrival)
        keep = 0 if replace_all else bisect_left(times, start + chunk.times[0] - 1e-9)
        times[keep:], self._points[keep:] = [start + time for time in chunk.times], rows
        slopes = None if chunk.velocities is None else chunk.velocities.tolist()
        self._slopes[keep:] = slopes if slopes and len(rows) > 1 else [None] * len(rows)
        self.last, self.covered, self._count = rows[-1], max(arrival, times[-1]), self._count + 1
        reach = times[-1] - arrival
        # Once it runs, a single wrong stamp must not shift the whole stream.
        surprise = min(reach - self._reach, math.inf if self._count <= _SETTLED else _SURPRISE)
        self._reach += max(1 / self._count, _REACH_GAIN) * surprise
        overlaps = reach > 2 * self._clock.period
        self._onward = self._still if overlaps else self._trend(slopes[-1] if slopes else None)
        if (old := bisect_left(times, arrival - 1.0) - 3) > 0:
            del times[:old], self._points[:old], self._slopes[:old]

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

    def _unwrapped(self, chunk: Chunk, expected: Row) -> Chunk:
        if self._continuous is None:
            return chunk
        steps = wrapped(np.diff(chunk.positions, axis=0, prepend=[expected]))
        turning = np.add(expected, steps.cumsum(axis=0))
        return chunk._replace(positions=np.where(self._continuous, turning, chunk.positions))

    def _plausible(self, chunk: Chunk) -> Chunk:
        """Leave out points that stand far off their neighbours, and all that follows a jump."""
        if len(chunk.times) == 1 or not (leaps := self._leaps(chunk)).any():
            return chunk
        self.problem = "Skipped points of a streamed chunk that no arm could reach in time."
        if len(leaps) > 1:
            wild = np.append(~leaps[1], leaps) & np.append(leaps, ~leaps[-2])
            chunk = chunk.only(np.flatnonzero(~wild)) if not wild.all() else chunk
        return chunk.only(np.arange(np.append(self._leaps(chunk), True).argmax() + 1))

    def _leaps(self, chunk: Chunk) -> Mask:
        """Tell where a chunk jumps from one point to the next; shape (points - 1,)."""
        q, times = chunk.positions, np.array(chunk.times)[:, None]
        allowed = self._leap + self._speed * (times[1:] - times[:-1])
        leaps: Mask = (np.abs(q[1:] - q[:-1]) > allowed).any(axis=1)
        return leaps

    def _jump(self, expected: Row, point: Row, time: float) -> str:
        """Tell which joint of a message's first point has moved as no arm could, if any has."""
        if math.dist(expected, point) < self._least_leap:
            return ""
        steps, gap = np.subtract(point, expected), max(time - self._times[-1], self._clock.period)
        worst = int((excess := np.abs(steps) - self._leap - self._speed * gap).argmax())
        joint = self._robot.joints[self.columns[worst]]
        return f"{joint} jumped by {steps[worst]:.3g}" if excess[worst] > 0 else ""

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

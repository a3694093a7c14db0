"""Where a joint_trajectory_controller is in what we sent it, told from the setpoints it reports.

Speed scaling, as by a UR's slider, slows that controller's time. Each new message puts its time
back on the clock, so one that ignored the lag would make the arm jump. Only positions are read,
because not every version reports its time or its factor.
"""

import math
from collections import deque
from enum import Enum

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.motion.curve import Curve, Point

_ON_TIME = 1e-6  # [rad or m]; its splines through our points give our curve to far less
_ON_PATH = 1e-4  # [rad or m]
_MOVING = 1e-3  # [rad/s or m/s]; a slower curve does not tell the time
_SLACK = 0.05  # [s] by which a message's transit may move its time
_HISTORY = 1.0  # [s] of the past that each curve keeps
_FRESH = 0.1  # [s] for which the last setpoint stands for the present
_STANDING = 0.02  # of full speed
_GRID = 128
_RATES = 5  # of which the median counts, as a message's arrival upsets one


class Running(Enum):
    """What a setpoint lies on."""

    LATEST = "our latest message"
    EARLIER = "an earlier one"
    OTHER = "nothing of ours"


class SetpointTracker:
    """Keeps the controller's *trajectory time*, which is the states' time less what it has lost.

    Attributes:
        rate: How fast that time last ran, while that could be seen.
        position: The last setpoint, shape (n,); None before the first.
        curves: What was sent lately, in trajectory time, the latest last; empty if none of it runs.
    """

    def __init__(self) -> None:
        self.rate = 1.0
        self.position: Array | None = None
        self.curves: deque[Curve] = deque(maxlen=4)
        self._rates: deque[float] = deque(maxlen=_RATES)
        self._at, self._lost = -math.inf, 0.0  # the last setpoint's time, and the lag then [s]
        self._seen = False  # whether that setpoint told the time
        self._sent = -math.inf  # when the latest curve was, in trajectory time
        self._unheard = 0  # curves that were sent after the one that it lay on

    def fresh(self, time: float) -> bool:
        """Tell whether a setpoint has come shortly before ``time`` on the states' clock."""
        return time - self._at < _FRESH

    def present_rate(self) -> float:
        """Return ``rate``, or 1 while the curve stands: to cut a wait short moves nothing."""
        return self.rate if self._seen else 1.0

    def stands(self) -> bool:
        """Tell whether that time has stood still, up to the last setpoint."""
        return self._seen and bool(self._rates) and max(self.rate, self._rates[-1]) < _STANDING

    def expected(self, time: float) -> float:
        """Return the trajectory time at a ``time`` on the states' clock."""
        slowing = (1 - self.rate) * (time - self._at) if self._seen else 0.0
        return time - self._lost - slowing

    def reached(self, time: float) -> float:
        """Return the same, but no later than is certain: the controller may stop at any moment."""
        return self.expected(min(time, self._at) if self._seen and self.fresh(time) else time)

    def add_curve(self, curve: Curve) -> None:
        """Note that ``curve`` is sent. Until its start, the one before goes on."""
        since = curve.start - _HISTORY
        if self.curves and self.curves[-1].start < curve.start:
            past = self.curves[-1].until(curve.start)
            past = past.after(since) if past.start < since else past
        else:
            still = Point.at_rest(curve.sample(curve.start).position)
            past = Curve.between(still, still, _HISTORY, since)
        self.curves.append(past.then(curve))
        self._sent = curve.start

    def release(self) -> None:
        """Note that nothing of ours runs any more."""
        self.curves.clear()
        self._seen = False

    def drop_unheard(self) -> Curve:
        """Forget what was sent after the curve that runs, and return that one."""
        for _ in range(self._unheard):
            self.curves.pop()
        self._unheard = 0
        return self.curves[-1]

    def add(self, time: float, position: Array, *, may_go_back: bool) -> Running:
        """Take the setpoint of a ``time`` on the states' clock.

        Only a message's arrival ``may_go_back`` on the path. Otherwise that is a hold at the
        measured position, with which the controller gives up.
        """
        dt = time - self._at if math.isfinite(self._at) else 0.0
        last, was_seen, before = time - dt - self._lost, self._seen, self.position
        self._at, self.position, self._seen = time, position, False
        for age, curve in enumerate(reversed(self.curves)):
            if age == 1 and before is not None and self._may_have_overrun(last):
                last = _nearest(curve, before, self._sent, last)
                self._rates.clear()
            if (found := _time_on(curve, position, last, max(dt, 0.0), may_go_back)) is None:
                continue
            self._lost, self._unheard = time - found, age
            self._seen = bool(np.abs(curve.sample(found).velocity).max() > _MOVING)
            # Held back where a wait ends, it is slow although the curve hardly moves yet.
            self._seen |= found < last + dt - 1e-4
            if self._seen and was_seen and dt > 0:
                self._rates.append(max((found - last) / dt, 0.0))
                self.rate = float(np.median(self._rates))
            return Running.EARLIER if age else Running.LATEST
        return Running.OTHER

    def _may_have_overrun(self, last: float) -> bool:
        """Tell whether the setpoints up to the time ``last`` may have been an earlier curve's.

        A stop passes the same places as the curve that it stops, only later. If it is lost, it
        seems to run ever faster until its end is passed, and the time that it told is wrong.
        """
        return not self._unheard and self._sent < last < self.curves[-1].end + _FRESH


def _time_on(curve: Curve, position: Array, last: float, dt: float, back: bool) -> float | None:
    """Return when the curve passes ``position``, ``dt`` [s] after it was at the time ``last``."""
    if np.abs(curve.sample(last + dt).position - position).max() < _ON_TIME:
        return last + dt
    # A curve that turns round passes twice. So look ahead first, and further only if need be.
    for start, end in ((last, last + 1.5 * dt), (last - _SLACK * back, last + 2 * dt + _SLACK)):
        time = _nearest(curve, position, start, end)
        if (distance := np.abs(curve.sample(time).position - position).max()) < _ON_TIME:
            break
    return time if distance < _ON_PATH else None


def _nearest(curve: Curve, position: Array, start: float, end: float) -> float:
    """Return the time in a span at which the curve is nearest, by ever finer grids."""
    while True:
        times = np.linspace(start, end, _GRID + 1)
        best = int(np.square(curve.sample(times).position - position).sum(axis=1).argmin())
        start, end = times[max(best - 1, 0)], times[min(best + 1, _GRID)]
        if end - start < 1e-7:
            return float(times[best])

"""The controller's own time, made from stamps that may be zero, stuck, wrong or reset."""

from enum import Enum, auto
from typing import NamedTuple

_SAME = 1e-6  # [s]; stamps are floats, and large
_REPEATS = 3  # of a stamp in a row, before it counts as standing still
_JITTER = 0.005  # [s] that a stamp may gain on the steady clock, on top of three periods
_RESET = 0.02  # [s]; a smaller step back is a clock being corrected
_LEEWAY = 0.1  # [s] that simulated time may gain on the steady clock at once


class Stamp(Enum):
    """What a stamp is, beside the ones before."""

    NEW = auto()
    STILL = auto()  # zero or repeated
    AHEAD = auto()  # further on than the steady clock: a fast simulation, or else a wrong stamp
    WRONG = auto()
    RESET = auto()


class Tick(NamedTuple):
    """A stamp's ``kind``, the ``dt`` that it stands for, and the steady time ``elapsed`` [s]."""

    kind: Stamp
    dt: float
    elapsed: float
    gain: float  # on the stamp before


class StateClock:
    """Follows the stamps, and the node's clock while they are zero or stand still.

    A wrong stamp counts as one period. If the next goes on from it, the stamps' clock was stepped:
    ``epoch`` follows, and time does not jump.

    Attributes:
        time: Of the last state [s]; it never runs backwards.
        epoch: What to add to that to get a ROS time [s].
        period: The usual time between states [s]; 0 until it is known.
        arrival: When the last state came, on the steady clock [s].
    """

    def __init__(self) -> None:
        self.time = self.epoch = self.period = 0.0
        self._intervals: list[float] = []
        self.restart(0.0, 0.0, 0.0)

    def restart(self, stamp: float, clock: float, now: float) -> None:
        """Go on from this stamp, whatever came before."""
        self.time += self.period
        self.epoch = (stamp or clock) - self.time
        self._stamp, self._clock, self.arrival = stamp, clock, now
        self._wrong = self._gain = 0.0  # the last stamp if it was wrong, and what it gained
        self._borrowed = 0.0  # [s] that the node's clock has added since the stamp was new
        self._late = 0.0  # [s] that a stalled publisher's stamps may yet catch up
        self._repeats = 0

    def read(self, stamp: float, clock: float, now: float) -> Tick:
        """Judge a stamp that comes at ``clock`` on the node's clock and ``now`` on a steady one."""
        elapsed = max(now - self.arrival, 0.0)
        # Zero is no stamp, unless it turns out to be the first of a clock that counts from there.
        gain = stamp - self._stamp if stamp and (self._stamp or stamp < 1) else 0.0
        if self._wrong and 0 < stamp - self._wrong < abs(gain):
            gain = stamp - self._wrong
        if gain > _SAME:
            dt = max(gain - self._borrowed, 0.0)
            usual = dt <= elapsed + (3 * self.period + _JITTER if self.period else 1.0)
            return Tick(Stamp.NEW if usual else Stamp.AHEAD, dt, elapsed, gain)
        if gain < -_SAME:
            return Tick(Stamp.RESET if gain < -_RESET else Stamp.WRONG, self.period, elapsed, gain)
        if stamp and self._repeats < _REPEATS:
            return Tick(Stamp.STILL, 0.0, elapsed, 0.0)
        dt = min(max(clock - self._clock, 0.0), elapsed + _LEEWAY) if clock else elapsed
        return Tick(Stamp.STILL, dt, elapsed, 0.0)

    def settle(self, tick: Tick, *, true: bool | None) -> Tick:
        """Decide on a stamp that is ahead; ``true`` is what the robot's motion says, if it can."""
        if true is None:
            true = tick.dt <= tick.elapsed + self._late + _LEEWAY + 3 * self._gain
        if true:
            return tick._replace(kind=Stamp.NEW)
        return tick._replace(kind=Stamp.WRONG, dt=self.period)

    def advance(self, tick: Tick, stamp: float, clock: float, now: float, *, moved: bool) -> None:
        """Move on by an accepted state."""
        kind, dt = tick.kind, tick.dt
        self.time += dt
        self._late = max(max(tick.elapsed, self._late) - dt, 0.0)
        self._clock, self.arrival, self._gain, self._wrong = clock, now, abs(tick.gain), 0.0
        if kind is Stamp.NEW:
            self._stamp, self._borrowed, self._repeats = stamp, 0.0, 0
            self.epoch = stamp - self.time
        elif kind is Stamp.WRONG:
            self._stamp, self._wrong = self._stamp + dt, stamp
        else:
            self._stamp, self._repeats = stamp or self._stamp, self._repeats + 1
            self._borrowed += dt
            self.epoch = (stamp if stamp and self._repeats <= _REPEATS else clock) - self.time
        if dt and (kind is Stamp.NEW or moved or not stamp):  # a state sent again tells no rate
            self._time_period(dt)

    def _time_period(self, dt: float) -> None:
        """Average batches of intervals without their longest: a dropout is no change of rate."""
        self._intervals.append(dt)
        if len(self._intervals) >= (100 if self.period else 5):
            usual = sorted(self._intervals)[: -3 if self.period else -2]
            self.period = sum(usual) / len(usual)
            self._intervals.clear()

"""Running a curve's clock at another rate, which changes its timing and keeps its path.

At a rate r, the curve's velocity v becomes v r, and its acceleration a becomes a r^2 + v dr/dt.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.motion.curve import Curve

_PIECES = 16  # of a ramp, before the curve's own breaks cut them further
_SAMPLED = np.union1d(np.linspace(0.0, 1.0, 33), [0.002, 0.008, 0.016, 0.95, 0.985])  # of a ramp
_BRIEF = 1e-3  # [s]; in a shorter piece, the difference of two positions is too coarse for the jerk
_INSTANT = 1e-9  # [s]
_ROUNDING = 1e-13  # [s]


class Pace(NamedTuple):
    """A curve's clock from some moment on: its rate ramps along a cubic, and then stays.

    Attributes:
        time: What it reads at that moment [s].
        rate: How fast it runs then, from 0 to 1.
        slope: How fast that rate changes then [1/s].
        target: The rate after the ramp.
        duration: Of the ramp [s].
    """

    time: float
    rate: float
    slope: float
    target: float
    duration: float

    @classmethod
    def steady(cls, rate: float, time: float = 0.0) -> "Pace":
        """Return a clock without a ramp."""
        return cls(time, rate, 0.0, rate, 0.0)

    @property
    def ramp_end(self) -> float:
        """What it reads at the end of the ramp [s]."""
        mean = (self.rate + self.target) / 2 + self.slope * self.duration / 12
        return self.time + mean * self.duration

    def after(self, elapsed: float) -> "Pace":
        """Return the same clock from ``elapsed`` [s] later on."""
        if (left := self.duration - elapsed) <= 0:
            return Pace.steady(self.target, self.ramp_end - self.target * left)
        time, rate, slope, _ = self.ramp(elapsed / self.duration)
        return Pace(time, rate, slope, self.target, left)

    def ramp(self, s: Any) -> tuple[Any, Any, Any, Any]:
        """Return the reading and its three derivatives at shares ``s`` of the ramp.

        Arrays broadcast, also those in place of its own numbers.
        """
        time, rate, slope, target, duration = self
        change, lead = target - rate, slope * duration
        square, cube = 3 * change - 2 * lead, lead - 2 * change
        return (
            time + duration * s * (rate + s * (lead / 2 + s * (square / 3 + s * cube / 4))),
            rate + s * (lead + s * (square + s * cube)),
            (lead + s * (2 * square + 3 * s * cube)) / duration,
            (2 * square + 6 * s * cube) / duration**2,
        )

    def reaches(self, time: float) -> float:
        """Return how long it takes to read ``time`` [s]; inf if it halts before that."""
        if time <= self.time:
            return 0.0
        if (left := time - self.ramp_end) < 0:
            return float(self.shares(np.array([time]))[0]) * self.duration
        return self.duration + left / self.target if self.target else math.inf

    def shares(self, times: Array) -> Array:
        """Return the shares of the ramp at which it reads ``times``, by Newton's method."""
        s: Array = np.interp(times, self.ramp(_SAMPLED)[0], _SAMPLED)
        for _ in range(40):  # it takes three, except where the clock all but stands
            reading, rate = self.ramp(s)[:2]
            if (np.abs(miss := reading - times) <= _ROUNDING * (1 + np.abs(times))).all():
                break
            s = np.clip(s - miss / (self.duration * np.maximum(rate, 1e-12)), 0.0, 1.0)
        return s


def paced(own: Array, rate: Array, slope: Array, bend: Array) -> Array:
    """Turn a curve's position to jerk, shape (4, ..., n), into those at a rate of shape (...)."""
    (q, v, a, jerk), (rate, slope, bend) = own, (x[..., None] for x in (rate, slope, bend))
    jerk = jerk * rate**3 + 3 * a * rate * slope + v * bend
    return np.array([q, v * rate, a * rate**2 + v * slope, jerk])


def paced_curve(curve: Curve, pace: Pace) -> Curve | None:
    """Return the motion until the curve ends or its clock halts, from time zero; None if none."""
    ramps = min(pace.ramp_end, curve.end) - pace.time > 2 * _INSTANT
    ramp = Ramp(curve, pace).curve if ramps else None
    if not pace.target or curve.end - pace.ramp_end <= 2 * _INSTANT:
        return ramp
    rest = _from(curve, pace.ramp_end).slowed(1 / pace.target)
    return ramp.then(rest) if ramp else rest


class Ramp:
    """The motion during a ramp, in pieces that end where the curve's do: its steps stay steps.

    Attributes:
        own: Shape (4, 2, pieces, n): the curve's position to jerk at both ends of each piece.
        states: The same at the ramp's rate.
        readings: Shape (2, pieces): the curve's time there [s].
    """

    def __init__(self, curve: Curve, pace: Pace) -> None:
        even = _snapped(curve, pace.ramp(_SAMPLED)[0])
        first, last = curve.breaks.searchsorted(even[[0, -1]])
        self._breaks, within = curve.breaks[first:last], even <= curve.end
        breaks = np.setdiff1d(self._breaks, even)
        shares = np.concatenate([pace.shares(breaks), _SAMPLED[within]])
        times, order = np.unique(np.concatenate([breaks, even[within]]), return_index=True)
        self._times, self._shares, self._duration = times, shares[order], pace.duration
        self.own = np.stack(
            [curve.derivatives(times[:-1], 4), curve.derivatives(times[1:], 4, before=True)], axis=1
        )
        self.readings = np.array([times[:-1], times[1:]])
        ends = np.array([self._shares[:-1], self._shares[1:]])
        self.states = paced(self.own, *pace.ramp(ends)[1:])

    @cached_property
    def curve(self) -> Curve:
        """The ramp from time zero. Most samples serve only to check it, and are left out."""
        kept = np.isin(self._times, self._breaks) | (self._shares * _PIECES % 1 == 0)
        kept[[0, -1]] = True
        knots = np.flatnonzero(kept)
        breaks, states = self._shares[knots] * self._duration, self.states
        q, v, a, jerk = np.stack([states[:, 0, knots[:-1]], states[:, 1, knots[1:] - 1]], 1)
        step = np.diff(breaks)[:, None]
        mean = v.mean(axis=0) + step * (a[0] - a[1]) / 10 + step**2 * jerk.sum(axis=0) / 120
        mean = np.where(step < _BRIEF, mean, (q[1] - q[0]) / step)
        return Curve.of_pieces(breaks, q[0], mean, v, a)


def _from(curve: Curve, time: float) -> Curve:
    """Return what is left of a curve at ``time``, from time zero."""
    time = float(_snapped(curve, np.array([time]))[0])
    return curve.after(time).shifted(-time)


def _snapped(curve: Curve, times: Array) -> Array:
    """Move times that all but meet a break onto it, so that no piece is too short to compute."""
    near = curve.breaks[
        np.minimum(curve.breaks.searchsorted(times - _INSTANT), len(curve.breaks) - 1)
    ]
    return np.where(np.abs(near - times) <= _INSTANT, near, times)

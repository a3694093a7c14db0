"""Stopping on a curve's own path, so that a path that is free of collisions stays so.

The curve's clock slows down to a halt: its rate falls as r = 1 - 3 s^2 + 2 s^3 with s = t / T.
Velocity becomes v r, and acceleration a r^2 + v dr/dt. Where the curve itself brakes at a limit,
no such stop fits. The curve then runs on for a moment, and the stop is tried again from there.
"""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve
from dynamics_node.motion.limits import REGISTRY
from dynamics_node.motion.limits.samples import Samples
from dynamics_node.motion.stopping import stopping_time

# Times are in units of the time that a straight stop would take.
_DURATIONS = np.array([1.0, 1.2, 1.5, 1.8, 2.25, 3.0, 4.5])
_FIRST_DURATIONS = 5  # of those; a longer stop travels further than a short wait does
_RETRY = 0.1  # between attempts
_PATIENCE = 6.0  # after which the mildest stop is taken
_SCREEN = np.array([0.0, 0.015, 0.06, 0.14, 0.25, 0.37, 0.5, 0.63, 0.76, 0.9, 1.0])  # s
_PIECES = 16  # of a stop, before the curve's own breaks cut them further
_CHECKED = np.union1d(np.linspace(0.0, 1.0, 33), [0.002, 0.008, 0.016, 0.95, 0.985])  # s
_MARGIN = 0.02  # of a limit, for peaks between the samples
_ROUNDING = 1e-6  # of a limit
_BRIEF = 1e-3  # [s]; in a shorter piece, the difference of two positions is too coarse for the jerk
_INSTANT = 1e-9  # [s]


class _Usage:
    """How much of the limits that a stop can break some states use; 1 is on a bound."""

    def __init__(self, robot: Robot) -> None:
        limits = (limit(robot) for limit in REGISTRY if limit.bounds_stop_along)
        self._robot, self._limits = robot, [limit for limit in limits if limit.active]

    def __call__(self, state: Array) -> Array:
        """Take position to jerk, shape (4, ..., n), and return shape (..., rows)."""
        samples = Samples(self._robot, state.reshape(4, -1, state.shape[-1]))
        usages = [1 + (np.hstack(x.values(samples)) - x.bound) / x.scale for x in self._limits]
        return np.hstack([np.zeros((len(samples.q), 1)), *usages]).reshape(*state.shape[1:-1], -1)


class PathStop:
    """The search for a stop that leaves ``curve`` at ``time`` or soon after, and stays on its path.

    The stop is within the limits if the curve is. Otherwise it exceeds them as little as it can.
    The search goes in attempts of bounded cost, so that a control loop can spread them out.

    Attributes:
        result: The motion from ``time`` on, which starts at zero; None until it is found.
        delay: For this long [s], that motion is known to be the curve itself.
    """

    def __init__(self, robot: Robot, curve: Curve, time: float) -> None:
        self._robot, self.curve, self.time = robot, curve, time
        self._usage = _Usage(robot)
        self.result: Curve | None = None
        self.delay = self._waited = 0.0  # the second in units
        self._too_short = 0.0  # [s]; a duration that passed at a few samples, but not at all

    def advance(self, delay: float) -> Curve | None:
        """Search until the motion is known for ``delay`` [s]; return ``result``."""
        while self.result is None and self.delay <= delay:
            self.result = self._attempt()
        return self.result

    def finish(self) -> Curve:
        """Search to the end, and return the result."""
        while self.result is None:
            self.result = self._attempt()
        return self.result

    def _attempt(self) -> Curve | None:
        curve, start, usage = self.curve, self.time + self.delay, self._usage
        unit = float(stopping_time(self._robot, *curve.sample(start)[:2]))
        durations = unit * _DURATIONS[: _FIRST_DURATIONS + int(self._waited)]
        durations = durations[start + durations / 2 < curve.end]
        if not durations.size:
            return _between(curve, self.time, curve.end)  # its own ending is the quickest stop
        own = curve.derivatives(start + durations[:, None] * _clock(_SCREEN), 4)
        rough = usage(_slowed(own, _SCREEN, durations[:, None, None])).max(axis=(1, 2))
        if (fitting := durations[rough <= 1 + _ROUNDING]).size:
            duration = fitting[min(fitting.searchsorted(self._too_short), len(fitting) - 1)]
            stop = _SlowedCurve(curve, start, duration)
            if stop.fits(usage):
                return stop.curve(since=self.time)
            self._too_short = 1.1 * duration
        # A curve that is over a limit itself, as after a change of payload, is not worth a wait.
        ahead = float(usage(own[:, -1]).max())
        hopeless = ahead > 1 + _MARGIN or max(rough.min(), 1 + _ROUNDING) < ahead
        if hopeless or self._waited >= _PATIENCE:
            mildest = durations[(rough <= rough.min() + _MARGIN / 10).argmax()]
            return _SlowedCurve(curve, start, mildest).curve(since=self.time)
        self.delay, self._waited = self.delay + _RETRY * unit, self._waited + _RETRY
        return None


def stop_along(robot: Robot, curve: Curve, time: float) -> Curve:
    """Return the result of a :class:`PathStop` at once."""
    return PathStop(robot, curve, time).finish()


class _SlowedCurve:
    """One stop, in pieces that end where the curve's do, so that its steps stay steps."""

    def __init__(self, curve: Curve, start: float, duration: float) -> None:
        self._curve, self._start = curve, start
        even = _snapped(curve, start + duration * _clock(_CHECKED))
        inner = slice(*curve.breaks.searchsorted(even[[0, -1]]))
        breaks = np.setdiff1d(curve.breaks[inner], even)
        shares = np.concatenate([_clock_inverse((breaks - start) / duration), _CHECKED])
        times, order = np.unique(np.concatenate([breaks, even]), return_index=True)
        shares = shares[order]
        # Shape (4, 2, pieces, n): position to jerk, at the start and the end of each piece.
        self._own = np.stack(
            [curve.derivatives(times[:-1], 4), curve.derivatives(times[1:], 4, before=True)], axis=1
        )
        self._ends = _slowed(self._own, np.array([shares[:-1], shares[1:]]), duration)
        self._times = shares * duration
        # The samples between these serve only the check.
        self._knots = np.flatnonzero(
            np.isin(times, curve.breaks[inner]) | (shares * _PIECES % 1 == 0)
        )

    def fits(self, usage: _Usage) -> bool:
        """Tell whether it keeps the margin to each limit, wherever slowing down adds to its use."""
        used = usage(self._ends)
        if not (close := (used > 1 - _MARGIN).any(axis=-1)).any():
            return True
        if used.max() > 1 + _ROUNDING:
            return False
        allowed = np.maximum(usage(self._own[:, close]) + _ROUNDING, 1 - _MARGIN)
        return bool((used[close] <= allowed).all())

    def curve(self, since: float) -> Curve:
        """Return the curve from its time ``since`` on, and then this stop; it starts at zero."""
        knots, breaks = self._knots, self._times[self._knots]
        q, v, a, jerk = np.stack([self._ends[:, 0, knots[:-1]], self._ends[:, 1, knots[1:] - 1]], 1)
        step = np.diff(breaks)[:, None]
        mean = v.mean(axis=0) + step * (a[0] - a[1]) / 10 + step**2 * jerk.sum(axis=0) / 120
        mean = np.where(step < _BRIEF, mean, (q[1] - q[0]) / step)
        stop = Curve.of_pieces(breaks, q[0], mean, v, a)
        return _between(self._curve, since, self._start).then(stop) if since < self._start else stop


def _between(curve: Curve, start: float, end: float) -> Curve:
    """Return a stretch of a curve, from time zero. Its cost does not depend on the rest."""
    start, end = (
        _snapped(curve, np.array([start, end])) if end - start > 2 * _INSTANT else (start, end)
    )
    inner = curve.breaks[curve.breaks.searchsorted(start, "right") : curve.breaks.searchsorted(end)]
    return curve.split_at(np.concatenate([[start], inner, [end]])).shifted(-start)


def _snapped(curve: Curve, times: Array) -> Array:
    """Move times that all but meet a break onto it, so that no piece is too short to compute."""
    near = curve.breaks[
        np.minimum(curve.breaks.searchsorted(times - _INSTANT), len(curve.breaks) - 1)
    ]
    return np.where(np.abs(near - times) <= _INSTANT, near, times)


def _clock(s: Array) -> Array:
    """Return how far the curve's clock has come, as a share of the stop's duration."""
    return s - s**3 + s**4 / 2


def _clock_inverse(advance: Array) -> Array:
    """Solve u cbrt(1 - u / 2) = cbrt(1 / 2 - advance) for u = 1 - s, by Newton's method."""
    u = target = np.cbrt(0.5 - advance)
    for _ in range(5):
        root = np.cbrt(1 - u / 2)
        u = u - (u * root - target) / (root - u / (6 * root**2))
    return np.asarray(1 - u)


def _slowed(own: Array, shares: Array, duration: Array | float) -> Array:
    """Turn the curve's position to jerk, shape (4, ..., n), into the stop's at these s."""
    (q, v, a, jerk), s = own, shares[..., None]
    rate, slowing, easing = 1 - 3 * s**2 + 2 * s**3, 6 * s**2 - 6 * s, 12 * s - 6
    jerk = jerk * rate**3 + (3 * a * rate * slowing + v * easing / duration) / duration
    return np.array([q, v * rate, a * rate**2 + v * slowing / duration, jerk])

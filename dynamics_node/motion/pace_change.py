"""Slowing, stopping and speeding up on a curve's own path, so that a free path stays free.

The curve's clock ramps to its new rate. Where the curve itself brakes at a limit, no ramp down
fits. The curve then runs on for a moment, and the ramp is tried again from there. Where it
accelerates at a limit, a ramp up fits only if it lasts until after that.
"""

import math

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.limits import REGISTRY
from dynamics_node.motion.limits.samples import Samples
from dynamics_node.motion.pace import Pace, Ramp, paced, paced_curve
from dynamics_node.motion.stopping import SHORTEST_STOP, stopping_time, straight_stop

# Times are in units of the time that a straight stop would take.
_DOWN = np.array([1.0, 1.2, 1.5, 1.8, 2.25, 3.0, 4.5])  # durations of ramps
_UP = 1.6 ** np.arange(11.0)
_FIRST_DURATIONS = 5  # of those; a longer stop travels further than a short wait does
_RETRY = 0.1  # between attempts
_PATIENCE = 6.0  # after which the mildest ramp is taken
_SCREEN = np.array([0.0, 0.015, 0.06, 0.14, 0.25, 0.37, 0.5, 0.63, 0.76, 0.9, 1.0])  # of a ramp
_MARGIN = 0.02  # of a limit, for peaks between the samples
_ROUNDING = 1e-6  # of a limit


class _Usage:
    """How much of the limits that a ramp can break some states use; 1 is on a bound."""

    def __init__(self, robot: Robot) -> None:
        limits = (limit(robot) for limit in REGISTRY if limit.bounds_stop_along)
        self._robot, self._limits = robot, [limit for limit in limits if limit.active]

    def __call__(self, state: Array) -> Array:
        """Take position to jerk, shape (4, ..., n), and return shape (..., rows)."""
        samples = Samples(self._robot, state.reshape(4, -1, state.shape[-1]))
        usages = [1 + (np.hstack(x.values(samples)) - x.bound) / x.scale for x in self._limits]
        return np.hstack([np.zeros((len(samples.q), 1)), *usages]).reshape(*state.shape[1:-1], -1)

    def allows(self, ramp: Ramp) -> bool:
        """Tell whether a ramp keeps the margin to each limit, wherever it adds to its use."""
        used = self(ramp.states)
        if not (close := (used > 1 - _MARGIN).any(axis=-1)).any():
            return True
        if used.max() > 1 + _ROUNDING:
            return False
        allowed = np.maximum(self(ramp.own[:, close]) + _ROUNDING, 1 - _MARGIN)
        return bool((used[close] <= allowed).all())


class PaceChange:
    """The search for a ramp from the pace ``before`` to the rate ``target``, at once or soon after.

    The ramp is within the limits if the curve is. Otherwise it exceeds them as little as it can.
    The search goes in attempts of bounded cost, so that a control loop can spread them out.

    Attributes:
        delay: For this long [s], the pace is known to be the one before.
        result: The pace from then on; None until it is found.
    """

    def __init__(self, robot: Robot, curve: Curve, before: Pace, target: float) -> None:
        self._robot, self.curve, self._before, self.target = robot, curve, before, target
        self._usage = _Usage(robot)
        self.result = before if before.target == target else None
        self.delay = self._waited = 0.0  # the second in units
        self._too_short = 0.0  # [s]; a duration that passed at a few samples, but not at all

    def after(self, elapsed: float) -> Pace:
        """Return the pace ``elapsed`` [s] from the start, and search no further than that takes."""
        while self.result is None and self.delay <= elapsed:
            self.result = self._attempt()
        if self.result is None or elapsed < self.delay:
            return self._before.after(elapsed)
        return self.result.after(elapsed - self.delay)

    def finish(self) -> Pace:
        """Search to the end, and return the result."""
        while self.result is None:
            self.result = self._attempt()
        return self.result

    def reaches(self, time: float) -> float:
        """Return how long the curve's clock takes to read ``time`` [s], or else inf."""
        result = self.finish()
        early = self._before.reaches(time) if result.time >= time else math.inf
        return min(early, self.delay + result.reaches(time))

    def motion(self) -> Curve | None:
        """Return the motion until the curve ends or its clock halts, or None if there is none."""
        changed = paced_curve(self.curve, self.finish())
        if not self.delay:
            return changed
        if (waiting := paced_curve(self.curve, self._before)) is None:
            still = Point.at_rest(self.curve.sample(self._before.time).position)
            waiting = straight_stop(still, self.delay)
        return waiting.until(self.delay).then(changed) if changed else waiting

    def _attempt(self) -> Pace | None:
        curve, usage, target = self.curve, self._usage, self.target
        now = self._before.after(self.delay)
        q, v, _ = curve.sample(now.time)
        unit = float(stopping_time(self._robot, q, v * max(now.rate, target)))
        units = _UP if target > now.rate else _DOWN[: _FIRST_DURATIONS + int(self._waited)]
        ramps = [now._replace(target=target, duration=x) for x in (unit * units).tolist()]
        if now.time >= curve.end or (not target and ramps[0].ramp_end >= curve.end):
            return now  # the curve's own ending is the quickest stop
        # A ramp that takes over from another must not swing back, nor past the curve's own speed.
        ramps = [x for x in ramps if 0 <= x.rate + x.slope * x.duration / 3 <= 1]
        if ramps := [x for x in ramps if target or x.ramp_end < curve.end]:
            durations = np.array([ramp.duration for ramp in ramps])
            times, *rates = ramps[0]._replace(duration=durations[:, None]).ramp(_SCREEN)  # type: ignore[arg-type]
            own = curve.derivatives(times, 4)
            rough = usage(paced(own, *rates)).max(axis=(1, 2))
            if (fitting := np.flatnonzero(rough <= 1 + _ROUNDING)).size:
                index = min(int(durations[fitting].searchsorted(self._too_short)), len(fitting) - 1)
                if usage.allows(Ramp(curve, ramp := ramps[int(fitting[index])])):
                    return ramp
                self._too_short = 1.1 * ramp.duration
            # A curve that is over a limit itself, as with a new payload, is not worth a wait.
            ahead = float(usage(own[:, -1]).max())
            hopeless = ahead > 1 + _MARGIN or max(rough.min(), 1 + _ROUNDING) < ahead
            if hopeless or self._waited >= _PATIENCE:
                return ramps[int((rough <= rough.min() + _MARGIN / 10).argmax())]
        self.delay, self._waited = self.delay + _RETRY * unit, self._waited + _RETRY
        return None


def stop_along(robot: Robot, curve: Curve, time: float) -> Curve:
    """Return the stop that leaves ``curve`` at ``time`` or soon after; it starts at zero."""
    stop = PaceChange(robot, curve, Pace.steady(1.0, time), 0.0).motion()
    return stop or straight_stop(Point.at_rest(curve.sample(time).position), SHORTEST_STOP)

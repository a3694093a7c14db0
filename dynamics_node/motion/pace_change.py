"""Slowing, stopping and speeding up on a curve's own path, so that a free path stays free.

The curve's clock ramps to its new rate. If no ramp fits the limits, one that goes part of the way
may, and the next starts from there. Where the curve itself brakes at a limit, not even that fits.
It then runs on for a moment, and the ramps are tried again.
"""

import math
from collections.abc import Iterator

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.friction_memory import CurveMemory
from dynamics_node.motion.limits import REGISTRY
from dynamics_node.motion.limits.samples import Samples
from dynamics_node.motion.pace import Pace, Ramp, paced, paced_curve
from dynamics_node.motion.stopping import SHORTEST_STOP, stopping_time, straight_stop

# Times are in units of the time that a straight stop would take.
_DOWN = np.array([1.0, 1.2, 1.5, 1.8, 2.25, 3.0, 4.5])  # durations of ramps
_FIRST_DURATIONS = 5  # of those; a longer stop travels further than a short wait does
_UP = np.array([1.0, 1.5, 2.25])
_PART_DURATIONS = np.array([0.45, 0.6, 1.0, 1.5])
_BRISK = 1.6  # where the curve accelerates, two ramps down travel less than a longer one
_PARTS_DOWN, _PARTS_UP = np.array([0.5]), np.array([0.8, 0.5, 0.25])  # of the way to the new rate
_LEAST_STAGE = 0.2  # of the rate; a smaller change down is not split
_NO_WAY = 1e-8  # [s] of the curve
_RETRY, _RETRY_UP = 0.1, 0.5  # between attempts
_PATIENCE = 6.0  # after which the mildest ramp is taken
_SCREEN = np.array([0.0, 0.015, 0.06, 0.14, 0.25, 0.37, 0.5, 0.63, 0.76, 0.9, 1.0])  # of a ramp
_MARGIN = 0.02  # of a limit, for peaks between the samples
_ROUNDING = 1e-6  # of a limit
_RECALLED = 256  # pieces before a ramp; friction may remember anything of the way before those


class _Usage:
    """How much of the limits that a ramp can break some states use; 1 is on a bound."""

    def __init__(self, robot: Robot, curve: Curve) -> None:
        self._curve, self._known = curve, (math.inf, -math.inf)
        limits = (limit(robot) for limit in REGISTRY if limit.bounds_stop_along)
        self._robot, self._limits = robot, [limit for limit in limits if limit.active]

    def __call__(self, state: Array, readings: Array) -> Array:
        """Take position to jerk, shape (4, ..., n), at the curve's times; return (..., rows)."""
        flat = state.reshape(4, -1, state.shape[-1])
        samples = Samples(self._robot, flat, memories=self._memories(readings.ravel(), flat[0]))
        usages = [
            1 + (np.hstack(x.worst_values(samples)) - x.bound) / x.scale for x in self._limits
        ]
        return np.hstack([np.zeros((len(samples.q), 1)), *usages]).reshape(*state.shape[1:-1], -1)

    def recall(self, start: float, end: float) -> bool:
        """Find what friction remembers between the curve's times; tell whether that took work.

        No pace changes the memory, and a long curve costs no more than a short one.
        """
        curve = self._curve
        if not self._robot.drives.remembers or self._known[0] <= start <= end <= self._known[1]:
            return False
        first, last = curve.breaks[1:-1].searchsorted([start, end], side="right")
        first, last = max(first - _RECALLED, 0), last + 1 + _RECALLED
        part = Curve(curve.breaks[first : last + 1], curve.coefficients[first:last])
        self._memory = CurveMemory(self._robot, part)
        self._known = (min(part.start, start), part.end if part.end < curve.end else math.inf)
        return True

    def _memories(self, readings: Array, q: Array) -> Array | None:
        if not self._robot.drives.remembers:
            return None
        self.recall(readings.min(), readings.max())
        return self._memory.at(readings, q)

    def allows(self, ramp: Ramp) -> bool:
        """Tell whether a ramp keeps the margin to each limit, wherever it adds to its use."""
        used = self(ramp.states, ramp.readings)
        if not (close := (used > 1 - _MARGIN).any(axis=-1)).any():
            return True
        if used.max() > 1 + _ROUNDING:
            return False
        allowed = np.maximum(
            self(ramp.own[:, close], ramp.readings[close]) + _ROUNDING, 1 - _MARGIN
        )
        return bool((used[close] <= allowed).all())


class PaceChange:
    """The search for ramps from the pace ``before`` to the rate ``target``.

    They are within the limits if the curve is. Otherwise they exceed them as little as they can.
    The search goes in steps of bounded cost, so that a control loop can spread them out.

    Attributes:
        stages: Each pace so far, with the time from the start at which it takes over [s].
        known: For this long from the start [s], those are all that there are; inf once it is done.
    """

    def __init__(
        self, robot: Robot, curve: Curve, before: Pace, target: float, delay: float = 0.0
    ) -> None:
        """The first ramp begins ``delay`` [s] from the start, or soon after."""
        self._robot, self.curve, self.target = robot, curve, target
        self.stages = [(0.0, before)]
        self.known = math.inf if before.target == target else delay
        self._steps = self._search()

    @property
    def done(self) -> bool:
        """Whether the last ramp is found."""
        return self.known == math.inf

    def step(self) -> None:
        """Search on for about half a millisecond."""
        next(self._steps, None)

    def after(self, elapsed: float) -> Pace:
        """Return the pace ``elapsed`` [s] from the start, and search no further than that takes."""
        while self.known <= elapsed and not self.done:
            self.step()
        return self._known_pace(elapsed)

    def finish(self) -> tuple[float, Pace]:
        """Search to the end, and return the last stage."""
        while not self.done:
            self.step()
        return self.stages[-1]

    def reaches(self, time: float) -> float:
        """Return how long the curve's clock takes to read ``time`` [s], or else inf."""
        self.finish()
        passed = (stage for stage in reversed(self.stages) if stage[1].time < time)
        start, pace = next(passed, self.stages[0])
        return start + pace.reaches(time)

    def motion(self) -> Curve | None:
        """Return the motion until the curve ends or its clock halts, or None if there is none."""
        self.finish()
        motion = None
        for start, pace in self.stages:
            if (stage := paced_curve(self.curve, pace)) is None:
                motion = motion.until(start) if motion and start else None
            elif start:
                still = Point.at_rest(self.curve.sample(pace.time).position)
                motion = (motion or straight_stop(still, start)).until(start).then(stage)
            else:
                motion = stage
        return motion

    def _known_pace(self, elapsed: float) -> Pace:
        start, pace = next(stage for stage in reversed(self.stages) if stage[0] <= elapsed)
        return pace.after(elapsed - start)

    def _search(self) -> Iterator[None]:
        """Attempt one ramp after another, and yield between the costly parts."""
        curve, target, usage = self.curve, self.target, _Usage(self._robot, self.curve)
        waited = too_short = 0.0  # [units]; [s] that passed at a few samples, but not at all
        while not self.done:
            now = self._known_pace(self.known)
            q, v, _ = curve.sample(now.time)
            unit = float(stopping_time(self._robot, q, v * max(now.rate, target)))
            rising, whole = target > now.rate, now._replace(target=target, duration=unit)
            if not target and whole.ramp_end - now.time < _NO_WAY:
                self._take(Pace.steady(0.0, now.time), last=True)
                return
            if now.time >= curve.end or (not target and whole.ramp_end >= curve.end):
                self._take(now, last=True)  # the curve's own ending is the quickest stop
                return
            yield
            if usage.recall(now.time, now.time + _DOWN[-1] * unit):
                yield
            units = _UP if rising else _DOWN[: _FIRST_DURATIONS + int(waited)]
            # At a standstill waiting changes nothing, so the ramps get longer.
            span = unit * (1 + waited) if rising and not now.rate else unit
            ramps = self._candidates(now, [target], span * units)
            rough, ahead = self._screened(usage, ramps)
            yield
            fitting = [x for x, used in zip(ramps, rough, strict=True) if used <= 1 + _ROUNDING]
            # A curve that is over a limit itself, as with a new payload, is not worth a wait.
            hopeless = ahead > 1 + _MARGIN
            if not rising:
                hopeless |= max(min(rough, default=math.inf), 1 + _ROUNDING) < ahead
            slow = not fitting or (not rising and fitting[0].duration > _BRISK * unit)
            if slow and not hopeless and (rising or now.rate - target > _LEAST_STAGE):
                rates = now.rate + (target - now.rate) * (_PARTS_UP if rising else _PARTS_DOWN)
                parts = self._candidates(now, rates.tolist(), span * _PART_DURATIONS)
                used = self._screened(usage, parts)[0]
                parts = [x for x, most in zip(parts, used, strict=True) if most <= 1 + _ROUNDING]
                fitting = parts or fitting
                yield
            if fitting:
                ramp = next((x for x in fitting if x.duration >= too_short), fitting[-1])
                sampled = Ramp(curve, ramp)
                yield
                if usage.allows(sampled):
                    self._take(ramp, last=ramp.target == target)
                    waited = too_short = 0.0
                    yield
                    continue
                too_short = 1.1 * ramp.duration
            # To stay slower is safe, so only a standstill runs out of patience on the way up.
            if ramps and (hopeless or (waited >= _PATIENCE and not (rising and now.rate))):
                mildest = (
                    x
                    for x, used in zip(ramps, rough, strict=True)
                    if used <= min(rough) + _MARGIN / 10
                )
                self._take(next(mildest), last=True)
                return
            retry = _RETRY_UP if rising and now.rate else _RETRY
            self.known, waited = self.known + retry * unit, waited + retry
            yield

    def _take(self, pace: Pace, *, last: bool) -> None:
        self.stages.append((self.known, pace))
        self.known = math.inf if last else self.known + pace.duration

    def _candidates(self, now: Pace, rates: list[float], durations: Array) -> list[Pace]:
        ramps = (now._replace(target=r, duration=x) for r in rates for x in durations.tolist())
        return [
            ramp
            for ramp in ramps
            # One that takes over from another must not swing back, nor past the curve's own speed.
            if 0 <= ramp.rate + ramp.slope * ramp.duration / 3 <= 1
            and (ramp.target or ramp.ramp_end < self.curve.end)
        ]

    def _screened(self, usage: _Usage, ramps: list[Pace]) -> tuple[list[float], float]:
        """Return each ramp's usage at a few samples, and the curve's own along the last one."""
        if not ramps:
            return [], 0.0
        times, *rates = Pace(*np.array(ramps).T[:, :, None]).ramp(_SCREEN)
        own = self.curve.derivatives(times, 4)
        states = np.concatenate([paced(own, *rates), own[:, -1:]], axis=1)
        used = usage(states, np.vstack([times, times[-1]])).max(axis=(1, 2))
        return used[:-1].tolist(), float(used[-1])


def stop_along(robot: Robot, curve: Curve, time: float) -> Curve:
    """Return the stop that leaves ``curve`` at ``time`` or soon after; it starts at zero."""
    stop = PaceChange(robot, curve, Pace.steady(1.0, time), 0.0).motion()
    return stop or straight_stop(Point.at_rest(curve.sample(time).position), SHORTEST_STOP)

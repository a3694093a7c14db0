"""The state that the control laws see, and the filter that keeps implausible ones from them."""

import math
from dataclasses import dataclass

import numpy as np

from dynamics_node.arrays import Array, wrapped
from dynamics_node.model.robot import Robot

_UNKNOWN_SPEED = 20.0  # [rad/s or m/s], for a joint without a velocity limit
_JUMP = 0.05  # [rad or m] that a position may move on top of what its speed explains
_HARDEST_HIT = 1000.0  # [rad/s^2 or m/s^2] that a velocity may change at, on top of its limit
_REPEATS = 3  # of a stamp in a row, before it counts as standing still
_CLOCK_JUMP = 1.0  # [s] that a stamp may gain on the node's clock from one state to the next
_CONFIRMATIONS = 3  # states in a row that make a new clock real
_ADOPTION = 0.05  # [s] without a plausible state that make a new position real


@dataclass(slots=True)
class State:
    """A measurement of the commanded joints; arrays have shape (n,) and are never changed.

    Attributes:
        time: [s] on the controller's own clock, which never runs backwards.
        dt: [s] since the state before.
        position: Without the 2 pi steps of a driver that wraps continuous joints.
        velocity: Measured, or else estimated.
        effort: As the driver reported it, NaN included; None if it gave none.
        restarted: The state does not follow from the one before.
    """

    time: float
    dt: float
    position: Array
    velocity: Array
    effort: Array | None
    restarted: bool = False


class StateFilter:
    """Gives states a steady time and a velocity, and holds back those that cannot be true.

    Time follows the stamps, and the node's clock while they are zero or stand still. A stamp or
    position that jumps is held back until later states confirm it, so that neither one bad message
    nor a second publisher reaches the control law.

    Attributes:
        state: The last accepted state.
        epoch: What to add to its time to get a ROS time [s].
        period: The usual time between states [s]; 0 until it is known.
        estimating: Whether velocities are being estimated from positions.
        rejected: How many states were held back.
        problem: Why the last of those was.
        suspicion: How many were held back lately; it fades by ten a second.
    """

    def __init__(self, robot: Robot) -> None:
        self._joints = robot.joints
        self._continuous = robot.continuous if robot.continuous.any() else None
        limit = robot.limits.velocity
        self._speed: Array = np.where(np.isfinite(limit), limit, _UNKNOWN_SPEED)
        self._least_speed = float(self._speed.min())
        self.state: State | None = None
        self.epoch = 0.0
        self.period = 0.0
        self.estimating = False
        self.rejected = 0
        self.problem = ""
        self.suspicion = 0.0
        self._stamp = self._clock = 0.0  # of the last accepted state
        self._borrowed = 0.0  # [s] that the node's clock has added since that stamp was new
        self._repeats = 0
        self._strangers = 0  # states held back in a row
        self._held_for = 0.0  # [s] from the last accepted state to the last of those
        self._intervals: list[float] = []

    def accept(
        self, stamp: float, clock: float, position: Array, velocity: Array, effort: Array | None
    ) -> State | None:
        """Return the state, or None if it is held back. ``position`` must be finite."""
        last = self.state
        if last is None:
            return self._restart(0.0, stamp, clock, position, velocity, effort)
        elapsed = max(clock - self._clock, 0.0)
        # Zero is no stamp, unless it turns out to be the first of a clock that counts from there.
        gain = stamp - self._stamp if stamp and (self._stamp or stamp < _CLOCK_JUMP) else 0.0
        new_clock = gain < 0 or gain > elapsed + _CLOCK_JUMP
        if gain > 0:
            dt = max(gain - self._borrowed, 0.0)
        else:
            dt = elapsed if not stamp or self._repeats >= _REPEATS else 0.0
        if self._continuous is not None:
            step = position - last.position
            position = last.position + np.where(self._continuous, wrapped(step), step)
        # Plain floats decide the usual case, as a few NumPy calls would cost more.
        moved = math.dist(position.tolist(), last.position.tolist())
        sped = math.dist(velocity.tolist(), last.velocity.tolist())
        self.estimating = not (math.isfinite(sped) or np.isfinite(velocity).all())
        if self.estimating:
            slope = (position - last.position) / dt if dt > 0.2 * self.period else last.velocity
            velocity = np.where(np.isfinite(velocity), velocity, 0.5 * (last.velocity + slope))
        jump = ""
        if not (moved < _JUMP and sped < self._least_speed):
            # Only silence excuses a jump: not a stamp far ahead, nor states that were held back.
            silence = max(min(dt - self._held_for, elapsed + _ADOPTION), 0.0) * (not new_clock)
            surprise = position - last.position - last.velocity * dt
            jump = self._jump(surprise, velocity - last.velocity, silence)
        if jump or new_clock:
            self._strangers += 1
            waited = new_clock or max(dt, gain) >= _ADOPTION
            if self._strangers >= _CONFIRMATIONS and waited:
                self.suspicion = 0.0 if new_clock else math.inf  # a simulator was reset, or not
                usable = np.zeros_like(velocity) if self.estimating else velocity
                return self._restart(
                    last.time + self.period, stamp, clock, position, usable, effort
                )
            self.rejected, self._held_for = self.rejected + 1, dt * (not new_clock)
            self.suspicion += bool(jump) and self._strangers == 1
            self.problem = jump or f"its stamp jumped by {gain:.3g} s"
            return None
        self._strangers, self._held_for = 0, 0.0
        if gain > 0:
            self._borrowed, self._repeats = 0.0, 0
        else:
            self._borrowed, self._repeats = self._borrowed + dt, self._repeats + 1
        self._stamp, self._clock = stamp or self._stamp, clock
        if self.suspicion:
            self.suspicion = max(min(self.suspicion, 10.0) - 10 * dt, 0.0)
        if dt:
            self._time_period(dt)
        self.state = State(last.time + dt, dt, position, velocity, effort)
        self.epoch = (stamp if stamp and self._repeats <= _REPEATS else clock) - self.state.time
        return self.state

    def _jump(self, step: Array, speed_step: Array, dt: float) -> str:
        """Say which joint did what no robot can, if any did."""
        for steps, allowed, unit in (
            (step, _JUMP + 2 * self._speed * dt, "position"),
            (speed_step * (not self.estimating), self._speed + _HARDEST_HIT * dt, "velocity"),
        ):
            worst = int((np.abs(steps) - allowed).argmax())
            if abs(steps[worst]) > allowed[worst]:
                joint = self._joints[worst]
                return f"the {unit} of {joint} jumped by {steps[worst]:.3g}"
        return ""

    def _time_period(self, dt: float) -> None:
        """Take the median of batches of intervals, so that a dropout is no change of rate."""
        self._intervals.append(dt)
        if len(self._intervals) >= (101 if self.period else 5):
            self.period = sorted(self._intervals)[len(self._intervals) // 2]
            self._intervals.clear()

    def _restart(
        self,
        time: float,
        stamp: float,
        clock: float,
        position: Array,
        velocity: Array,
        effort: Array | None,
    ) -> State:
        self._stamp, self._clock = stamp, clock
        self._borrowed, self._held_for, self._repeats, self._strangers = 0.0, 0.0, 0, 0
        self.epoch = (stamp or clock) - time
        self.estimating = not np.isfinite(velocity).all()
        velocity = np.where(np.abs(velocity) < 10 * self._speed, velocity, 0.0)
        self.state = State(time, self.period, position, velocity, effort, restarted=True)
        return self.state

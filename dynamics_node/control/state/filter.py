"""The state that the control laws see, and the filter that keeps implausible ones from them."""

import math
from dataclasses import dataclass

import numpy as np

from dynamics_node.arrays import Array, wrapped
from dynamics_node.control.safety.faults import Cause, Fault
from dynamics_node.control.state.clock import Stamp, StateClock, Tick
from dynamics_node.control.state.friction_memory import MeasuredMemory, Way
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.joint_units import scaled

_UNKNOWN_SPEED = 20.0  # [rad/s], for a joint without a velocity limit
_JUMP = 0.05  # [rad] that a position may move on top of what its speed explains
_HARDEST_HIT = 1000.0  # [rad/s^2 or m/s^2] that a velocity may change at, on top of its limit
_CONFIRMATIONS = 3  # states in a row that make a new clock real
_TELLING = 0.002  # [rad or m] of motion that show how much time has passed
_ADOPTION = 0.05  # [s] without a plausible state that make a new position real
_STILL = 0.02  # [rad/s]; a measured speed below this is noise
_SUSPICIOUS = 4.5  # recent jumps that make a fault
_SETTLED = 5  # states before silence counts: discovery makes the first few come haltingly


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
        still: The speed below which a joint counts as at rest.
        way: What the drives' friction remembers; None unless one has a ``presliding_distance``.
    """

    time: float
    dt: float
    position: Array
    velocity: Array
    effort: Array | None
    restarted: bool = False
    still: Array | float = _STILL
    way: Way | None = None

    @property
    def at_rest(self) -> bool:
        """Whether the velocity is no more than noise."""
        return bool((np.abs(self.velocity) <= self.still).all())


class StateFilter:
    """Gives states a steady time and a velocity, and holds back those that cannot be true.

    A position that jumps or a stamp that starts over is held back until later states confirm it,
    so that neither one bad message nor a second publisher reaches the control law.

    Attributes:
        state: The last accepted state.
        clock: Their time and period.
        estimating: Whether velocities are being estimated from positions.
        rejected: How many states were held back.
        problem: Why the last of those was.
    """

    def __init__(self, robot: Robot) -> None:
        self._joints = robot.joints
        self._continuous = robot.continuous if robot.continuous.any() else None
        limit, slides = robot.limits.velocity, robot.prismatic
        self._speed: Array = np.where(np.isfinite(limit), limit, scaled(_UNKNOWN_SPEED, slides))
        self._leap, self._still = scaled(_JUMP, slides), scaled(_STILL, slides)
        self._least_leap = float(self._leap.min())
        self._least_speed = float(self._speed.min())
        self._memory = MeasuredMemory(robot) if robot.drives.remembers else None
        self.state: State | None = None
        self.clock = StateClock()
        self.estimating = False
        self.rejected = 0
        self.problem = ""
        self._accepted = 0
        self._suspicion = 0.0  # states held back lately; it fades by five a second
        self._held_back = 0  # states held back in a row
        self._held_for = 0.0  # [s] from the last accepted state to the last of those

    @property
    def epoch(self) -> float:
        """What to add to a state's time to get a ROS time [s]."""
        return self.clock.epoch

    @property
    def period(self) -> float:
        """The usual time between states [s]; 0 until it is known."""
        return self.clock.period

    @property
    def seen(self) -> float:
        """When the last accepted state came, on the steady clock [s]; -inf before the first."""
        return self.clock.arrival if self._accepted else -math.inf

    def silence_fault(self, now: float, timeout: float) -> Fault | None:
        """Return a fault if no state was accepted for ``timeout`` [s] before the steady ``now``."""
        if (silence := now - self.clock.arrival) <= timeout or self._accepted < _SETTLED:
            return None
        return Fault.of(
            Cause.STALE_STATE,
            f"No usable state of every commanded joint came for {silence:.3g} s. "
            "Check the driver and the computer's load, or raise state_timeout.",
        )

    def jump_fault(self) -> Fault | None:
        """Return a fault if states keep jumping, or a jump has lasted."""
        if self._suspicion <= _SUSPICIOUS:
            return None
        return Fault.of(
            Cause.IMPOSSIBLE_JUMP,
            f"In joint_states, {self.problem}. Look for a second publisher on that topic "
            "(such as joint_state_publisher) or a faulty encoder.",
        )

    def accept(
        self,
        stamp: float,
        clock: float,
        position: Array,
        velocity: Array,
        effort: Array | None,
        now: float | None = None,
    ) -> State | None:
        """Return the state, or None if it is held back.

        ``clock`` is the node's time, and ``now`` a steady one; by default they are the same [s].
        """
        last, now = self.state, clock if now is None else now
        if not math.isfinite(sum(position.tolist())):
            joint = self._joints[int(np.isfinite(position).argmin())]
            self.rejected += 1
            self.problem = f"the position of {joint} is not finite"
            return None
        if last is None:
            self.clock.restart(stamp, clock, now)
            return self._restart(position, velocity, effort)
        if self._continuous is not None:
            step = position - last.position
            position = last.position + np.where(self._continuous, wrapped(step), step)
        tick = self.clock.read(stamp, clock, now)
        if tick.kind is Stamp.AHEAD:
            tick = self.clock.settle(
                tick, true=self._took_that_long(tick, position - last.position)
            )
        dt, reset = tick.dt, tick.kind is Stamp.RESET
        # Plain floats decide the usual case, as a few NumPy calls would cost more.
        moved = math.dist(position.tolist(), last.position.tolist())
        sped = math.dist(velocity.tolist(), last.velocity.tolist())
        self.estimating = not (math.isfinite(sped) or np.isfinite(velocity).all())
        usable = velocity
        if self.estimating:
            slope = (position - last.position) / dt if dt > 0.2 * self.period else last.velocity
            usable = np.where(np.isfinite(velocity), velocity, 0.5 * (last.velocity + slope))
        jump = ""
        if not (moved < self._least_leap and sped < self._least_speed):
            # Only silence excuses a jump: not a stamp far ahead, nor states that were held back.
            silence = max(min(dt - self._held_for, tick.elapsed + _ADOPTION), 0.0)
            surprise = position - last.position - last.velocity * dt
            jump = self._jump(surprise, usable - last.velocity, silence)
        if jump or reset:
            self._held_back += 1
            if self._held_back >= _CONFIRMATIONS and (reset or tick.elapsed >= _ADOPTION):
                self._suspicion = 0.0 if reset else math.inf  # a simulator was reset, or not
                self.clock.restart(stamp, clock, now)
                return self._restart(position, velocity, effort)
            self.rejected, self._held_for = self.rejected + 1, dt
            self._suspicion += bool(jump) and self._held_back == 1
            self.problem = jump or f"its stamp jumped by {tick.gain:.3g} s"
            return None
        self._held_back, self._held_for = 0, 0.0
        self.clock.advance(tick, stamp, clock, now, moved=moved > 0)
        if self._suspicion:
            self._suspicion = max(min(self._suspicion, 7.0) - 5 * dt, 0.0)
        self._accepted += 1
        way = self._memory.advance(position, usable) if self._memory else None
        self.state = State(self.clock.time, dt, position, usable, effort, False, self._still, way)
        return self.state

    def _took_that_long(self, tick: Tick, step: Array) -> bool | None:
        """Tell whether a step in position took ``tick.dt`` or one period; None at rest."""
        assert self.state is not None
        velocity = self.state.velocity
        if math.hypot(*velocity) * tick.dt < _TELLING:
            return None
        return math.dist(step, velocity * tick.dt) < math.dist(step, velocity * self.period)

    def _jump(self, step: Array, speed_step: Array, dt: float) -> str:
        """Say which joint did what no robot can, if any did."""
        for steps, allowed, unit in (
            (step, self._leap + 2 * self._speed * dt, "position"),
            (speed_step * (not self.estimating), self._speed + _HARDEST_HIT * dt, "velocity"),
        ):
            worst = int((np.abs(steps) - allowed).argmax())
            if abs(steps[worst]) > allowed[worst]:
                joint = self._joints[worst]
                return f"the {unit} of {joint} jumped by {steps[worst]:.3g}"
        return ""

    def _restart(self, position: Array, velocity: Array, effort: Array | None) -> State:
        self._held_for, self._held_back, self._accepted = 0.0, 0, self._accepted + 1
        self.estimating = not np.isfinite(velocity).all()
        velocity = np.where(np.abs(velocity) < 10 * self._speed, velocity, 0.0)
        way = self._memory.restart(position, velocity) if self._memory else None
        self.state = State(
            self.clock.time, self.period, position, velocity, effort, True, self._still, way
        )
        return self.state

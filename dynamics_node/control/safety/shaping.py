"""From what a law asks for to what may be sent: integral, smooth transitions, and limits."""

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.control.command import Command
from dynamics_node.control.laws.base import Effort
from dynamics_node.control.state.filter import State
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Point


class Shaper:
    """Keeps the command continuous and within the effort and effort rate limits, the motors' too.

    Whatever would step the command (another law, other gains, a new payload, a reference that is
    moved to the measurement) calls :meth:`blend`: the step is then cancelled by an offset that
    fades out. That also cancels one cycle of feedback, so a change that may come again and again
    calls :meth:`absorb` with its own step instead.

    Attributes:
        last: The last command, shape (n,); None if the next may start anywhere.
        integral: The integral term [N m or N].
        carrying: Whether ``integral`` is a fixed load, in place of all that integrates.
        limited: Which joints of the last command were cut at a limit; None if none was.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot, limits, count = robot, robot.limits, len(robot.joints)
        self._compensates = robot.parameters.hardware_compensation.active
        self._most, self._least = limits.peak_effort, -limits.peak_effort
        self._rate = limits.effort_rate if np.isfinite(limits.effort_rate).any() else None
        self._regions = robot.allowed if robot.drives.couples else None
        self.uncut: Mask = np.zeros(count, dtype=np.bool_)
        self.limited: Mask | None = None
        self.integral_limit: Array = np.zeros(count)
        self.start_from(None)

    @property
    def fading(self) -> bool:
        """Whether a transition is under way."""
        return self._offset is not None

    def start_from(self, command: Array | None) -> None:
        """Forget the past; the next command follows on from ``command``."""
        self.last = command
        self.integral: Array = np.zeros(len(self.uncut))
        self._offset: Array | None = None
        self._fade_time = self._faded = 0.0
        self._blending = self.carrying = False
        self._absorbed: Array | None = None

    def carry(self, load: Array) -> None:
        """Add a fixed ``load`` in place of the integral, until ``carrying`` is cleared."""
        self.integral, self.carrying = load, True

    def absorb(self, step: Array, duration: float) -> None:
        """Cancel a known ``step`` in the law's effort, and let it in over ``duration`` [s]."""
        self._absorbed = -step if self._absorbed is None else self._absorbed - step
        self._absorption = 3 / duration

    def blend(self, duration: float) -> None:
        """Let the next command equal the last, and fade the difference over ``duration`` [s]."""
        self._fade_time = min(duration, self._fade_time) if self._blending else duration
        self._blending, self._faded = self.last is not None, 0.0

    def shape(
        self,
        state: State,
        reference: Point,
        effort: Effort,
        period: float,
        pace: Array | None = None,
    ) -> Command:
        """Return the command for a law's total ``effort``, in a loop of this ``period`` [s].

        What the hardware adds by itself is left out of the command, and counted in the limit.
        ``pace`` is the share of the integrand that each joint takes; by default, all.
        """
        compensated = None
        if self._compensates:
            compensated = self._robot.compensated_effort(state.position, reference.velocity)
        # After a dropout, the drives still take only one period's worth of change at once.
        dt = min(state.dt, 2 * period or state.dt)
        wanted = effort.model + effort.feedback
        integrates = effort.integrand is not None or self.carrying
        if integrates:
            wanted += self.integral
        if self._absorbed is not None:
            wanted += self._absorbed
            left = self._absorbed * max(1 - self._absorption * dt, 0.0)
            self._absorbed = left if np.abs(left).max() > 1e-9 else None
        if self._blending:
            assert self.last is not None
            self._blending = False
            if not integrates:
                self.integral = np.zeros_like(wanted)
            self._offset = self.last - wanted + (0.0 if compensated is None else compensated)
        elif self._offset is not None:
            self._faded += dt / self._fade_time
            self._offset = self._offset if self._faded < 1 else None
        if self._offset is not None:
            wanted += self._offset * (1 - self._faded**2 * (3 - 2 * self._faded))

        if (regions := self._regions) is None:
            total = np.minimum(np.maximum(wanted, self._least), self._most)
        else:
            total = regions.effort.clip(wanted)
        saturated, rate_limited = self._cut(wanted, total), self.uncut
        command = total if compensated is None else total - compensated
        if self._rate is not None and self.last is not None:
            span, free = max(dt, 1e-12), command
            if regions is None:
                reach = self._rate * span
                command = np.minimum(np.maximum(free, self.last - reach), self.last + reach)
            else:  # a straight step between two commands within the effort limits stays within
                rate = (free - self.last) / span
                command = free + (regions.effort_rate.shrink(rate) - rate) * span
            rate_limited = self._cut(free, command) if dt else self.uncut
        uncut = saturated is rate_limited
        self.last, self.limited = command, None if uncut else saturated | rate_limited
        if effort.integrand is not None and not self.carrying:
            growth = effort.integrand * (dt if pace is None else dt * pace)
            if not uncut:  # no windup: it does not push further into a limit
                growth[(saturated & (growth * (wanted - total) > 0)) | rate_limited] = 0.0
            limit = self.integral_limit
            self.integral = np.minimum(np.maximum(self.integral + growth, -limit), limit)
        return Command(
            command, effort.model, compensated, reference, state, saturated, rate_limited
        )

    def _cut(self, before: Array, after: Array) -> Mask:
        """Return where they differ. It is ``uncut`` itself if nowhere, which is cheap to test."""
        return self.uncut if before.tobytes() == after.tobytes() else np.not_equal(before, after)

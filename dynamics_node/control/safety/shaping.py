"""From what a law asks for to what may be sent: integral, smooth transitions, and limits."""

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.control.laws.joint_space import Effort
from dynamics_node.model.robot import Robot


class Shaper:
    """Keeps the command continuous and within the effort and effort rate limits.

    Whatever would step the command (another law, other gains, a new payload, a reference that is
    moved to the measurement) calls :meth:`blend`: the step is then cancelled by an offset that
    fades out.

    Attributes:
        command: The last command, shape (n,); None if the next may start anywhere.
        integral: The integral term [N m or N].
        saturated: Which joints of the last command were cut at the effort limit.
        rate_limited: Which were cut at the effort rate limit.
    """

    def __init__(self, robot: Robot) -> None:
        limits, count = robot.limits, len(robot.joints)
        self._most, self._least = limits.peak_effort, -limits.peak_effort
        self._rate = limits.effort_rate if np.isfinite(limits.effort_rate).any() else None
        self.uncut: Mask = np.zeros(count, dtype=np.bool_)
        self.saturated = self.rate_limited = self.uncut
        self.integral_limit: Array = np.zeros(count)
        self.start_from(None)

    @property
    def limited(self) -> bool:
        """Whether the last command was cut at any limit."""
        return self.saturated is not self.uncut or self.rate_limited is not self.uncut

    @property
    def fading(self) -> bool:
        """Whether a transition is under way."""
        return self._offset is not None

    def start_from(self, command: Array | None) -> None:
        """Forget the past; the next command follows on from ``command``."""
        self.command = command
        self.integral: Array = np.zeros(len(self.uncut))
        self._offset: Array | None = None
        self._fade_time = self._faded = 0.0
        self._blending = False

    def blend(self, duration: float) -> None:
        """Let the next command equal the last, and fade the difference over ``duration`` [s]."""
        self._fade_time = min(duration, self._fade_time) if self._blending else duration
        self._blending, self._faded = self.command is not None, 0.0

    def shape(self, effort: Effort, compensated: Array | None, dt: float) -> Array:
        """Return the command.

        Args:
            effort: The law's total.
            compensated: What the hardware adds: left out of the command, counted in the limit.
            dt: [s] since the last command.
        """
        wanted = effort.model + effort.feedback
        if effort.integrand is not None:
            wanted += self.integral
        if self._blending:
            assert self.command is not None
            self._blending = False
            if effort.integrand is None:
                self.integral = np.zeros_like(wanted)
            self._offset = self.command - wanted + (0.0 if compensated is None else compensated)
        elif self._offset is not None:
            self._faded += dt / self._fade_time
            self._offset = self._offset if self._faded < 1 else None
        if self._offset is not None:
            wanted += self._offset * (1 - self._faded**2 * (3 - 2 * self._faded))

        command = np.minimum(np.maximum(wanted, self._least), self._most)
        self.saturated = self._cut(wanted, command)
        if compensated is not None:
            command -= compensated
        if self._rate is not None and self.command is not None:
            reach, free = self._rate * max(dt, 1e-12), command
            command = np.minimum(np.maximum(free, self.command - reach), self.command + reach)
            self.rate_limited = self._cut(free, command) if dt else self.uncut
        if effort.integrand is not None:
            self._integrate(effort.integrand * dt, wanted)
        self.command = command
        return command

    def _cut(self, before: Array, after: Array) -> Mask:
        """Return where they differ. It is ``uncut`` itself if nowhere, which is cheap to test."""
        return self.uncut if before.tobytes() == after.tobytes() else np.not_equal(before, after)

    def _integrate(self, growth: Array, wanted: Array) -> None:
        """Add to the integral, except where it would push further into a limit: no windup."""
        if self.saturated is not self.uncut:
            growth[self.saturated & (growth * wanted > 0)] = 0.0
        if self.rate_limited is not self.uncut:
            growth[self.rate_limited] = 0.0
        limit = self.integral_limit
        self.integral = np.minimum(np.maximum(self.integral + growth, -limit), limit)

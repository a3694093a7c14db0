"""How fast each drive's effort may change: smoothly, and in steps.

A step in effort counts as spread over ``check.step_window``. Dry friction turns round as fast as
``friction_velocity`` says, which is a choice of the model more than a fact about the drive. So it
counts for no more than a step of its size would.
"""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.drives import Drives
from dynamics_node.model.drives.presliding import loss_ratio_with, memory_rate, presliding_losses
from dynamics_node.model.robot import Robot
from dynamics_node.motion.limits.base import Cause, Envelope, Limit, MagnitudeLimit, Peak, is_stated
from dynamics_node.motion.limits.jerk import ramping_time
from dynamics_node.motion.limits.peak_effort import STOP_SHARE
from dynamics_node.motion.limits.samples import TICK, CheckedMotion, Samples, StopStart, main_term
from dynamics_node.motion.limits.steps import StepLimit

_STILL = 1e-12  # [rad/s or m/s]; below this, rounding decides the sign
_SIGN_CHANGE = 0.005  # [s] at the most effort rate: a load within this is about to change sign
# Shares of the limit for a straight stop: in a hurry, together with the drift, and in any case.
_HASTE, _WITH_DRIFT, _LEAST = 0.85, 0.92, 0.2


class EffortRate(MagnitudeLimit):
    """|d effort / dt| <= max_effort_rate, wherever the acceleration is continuous."""

    kind = "effort_rate"
    unit = "{effort}/s"
    sentence = "changes its effort by {value} at {time}, over its effort_rate of {bound}"
    tolerance = 1e-6  # the rate is a difference quotient
    at_motor = uses_jerk = True

    def value(self, samples: Samples) -> Array:
        """Return the rate. Gear losses differ across a reversal, so on the drive's own side."""
        last = (samples.time == samples.time.max())[:, None]
        v, a = samples.drive_velocity, self.robot.drives.drive_velocity(samples.a)
        slowing = np.where(np.abs(v) > _STILL, v * a < 0, last)
        window = self.robot.parameters.check.step_window
        return self._rate(samples, np.where(slowing, -TICK, TICK), window, smooth_gears=False)

    def envelope(self) -> Envelope:
        """Return rates that all joints may have at once."""
        return Envelope(effort_rate=self.robot.allowed.effort_rate.box)

    def constraint(self, samples: Samples) -> list[Array]:
        """Bound a rate that errs on the safe side where the true one has no slope to follow."""
        window = self.robot.parameters.check.step_window
        # Where a reversal's step is near the limit by itself, dry friction's true rate counts.
        large = self.robot.drives.reversal_step(samples.gravity) > 0.6 * window * self.bound
        rate = self._rate(samples, TICK, np.where(large, 1e-12, window), smooth_gears=True)
        return self.both_ways(rate)

    def _rate(
        self, samples: Samples, tick: Array | float, window: Array | float, *, smooth_gears: bool
    ) -> Array:
        """Return the rate, with that of the losses taken over ``tick`` [s]."""
        drives, at_joints = self.robot.drives, samples.rigid_rate
        if side := drives.joint_side:
            at_joints = at_joints + _friction_rate(side, samples, TICK, np.min(window))
        rate: Array = drives.drive_effort(at_joints) + _friction_rate(drives, samples, tick, window)
        if not drives.depends_on_load:
            return rate
        v, load = samples.drive_velocity, drives.drive_effort(samples.load)
        load_rate = drives.drive_effort(drives.load(samples.rigid_rate, samples.jerk))
        if smooth_gears:  # their share jumps as the load changes sign; near there take the larger
            if (z := samples.memory) is None:
                own, driving = drives.drive_loss_ratio(v, load), drives.drive_loss_ratio(v, v)
            else:
                own = loss_ratio_with(drives, z, v, load)
                driving = loss_ratio_with(drives, np.abs(z), np.abs(v), np.ones(v.shape))
            near = (2 - np.abs(load) / (_SIGN_CHANGE * self.bound)).clip(0, 1)
            ratio: Array = own + near * (driving - own)
            return rate + ratio * load_rate
        later = _drive_losses(drives, samples.memory, v, load + TICK * load_rate)
        return rate + (later - _own_losses(drives, samples)) / TICK

    def cause(self, motion: CheckedMotion, peak: Peak) -> Cause:
        """Return the term that changes most, on the steeper side of a break."""
        drives, joint, sides = self.robot.drives, peak.joint, []
        for before in (False, True):
            state = motion.curve.derivatives(peak.time, 4, before=before)
            pair = motion.near(peak.time, np.stack([state[:3], state[:3] + TICK * state[1:]], 1))
            most = drives.reversal_step(pair.rigid[0]) / self.robot.parameters.check.step_window
            most += np.abs(self.in_rows(drives.viscous_rate(state[1], state[2])))
            for past in pair.pasts:
                rates = np.diff(self.in_rows(past.terms)[..., joint])[:, 0] / TICK
                rates[-1] = np.clip(rates[-1], -most[joint], most[joint])
                sides.append(rates)
        return main_term(max(sides, key=lambda rates: abs(rates.sum()))), True

    @staticmethod
    def shortest_stop(robot: Robot, start: StopStart) -> Array | None:
        """Return the T from which on the first rate, 6 M v / T^2 + 4 M a / T, fits by the drift."""
        if not is_stated(robot.limits, "effort_rate"):
            return None
        limit, start = robot.limits.effort_rate, start.at_drives(robot.drives)
        # The drift helps only if it is along both, as the stop's own rate is against them.
        helps = np.minimum(start.drift * start.momentum, start.drift * start.inertial) >= 0
        left = _WITH_DRIFT - np.abs(start.drift) * ~helps / limit
        most = limit * np.minimum(np.maximum(left, _LEAST), _HASTE if start.hurried else STOP_SHARE)
        return ramping_time(start.momentum, start.inertial, most)


def _friction_rate(
    drives: Drives, samples: Samples, tick: Array | float, window: Array | float
) -> Array:
    """Return the rate of each drive's losses at a constant load."""
    v, a = drives.drive_velocity(samples.v), drives.drive_velocity(samples.a)
    if (z := samples.memory) is not None:
        z = z + tick * memory_rate(drives, z, v)
    later = _drive_losses(drives, z, v + tick * a, drives.drive_effort(samples.load))
    viscous, as_step = drives.viscous_slope(v) * a, drives.reversal_step(samples.load) / window
    dry = (later - _own_losses(drives, samples)) / tick - viscous
    rate: Array = viscous + dry.clip(-as_step, as_step)
    return rate


def _own_losses(drives: Drives, samples: Samples) -> Array:
    if not samples.robot.drives.couples:
        return samples.losses  # which are at hand
    v, load = drives.drive_velocity(samples.v), drives.drive_effort(samples.load)
    return _drive_losses(drives, samples.memory, v, load)


def _drive_losses(drives: Drives, memory: Array | None, v: Array, load: Array) -> Array:
    losses = drives.drive_losses(v, load)
    return losses if memory is None else losses + presliding_losses(drives, memory, v, load)


class LoadReversal(Limit):
    """Draws the check's samples to where a gear's load changes sign, as the rate jumps there.

    Minus the load's magnitude has a corner on its bound at that moment, and is never past it.
    """

    kind = "effort_rate"

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        matters = robot.drives.depends_on_load and EffortRate(robot).active
        self.bound = np.full(len(robot.joints), 0.0 if matters else np.inf)
        self.scale = np.full(len(robot.joints), 1e-4)
        self.known = np.zeros(len(robot.joints), dtype=bool)  # so that it gives no margin

    def values(self, samples: Samples) -> list[Array]:
        """Return minus the load's magnitude."""
        return [-np.abs(self.robot.drives.drive_effort(samples.load))]


class MemoryReversal(LoadReversal):
    """Likewise to where friction's memory changes sign: the gear's efficiency changes there."""

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self.bound = np.where(robot.drives.remembered_share > 0, self.bound, np.inf)

    def values(self, samples: Samples) -> list[Array]:
        """Return minus the memory's magnitude."""
        return [-np.ones(samples.q.shape) if samples.memory is None else -np.abs(samples.memory)]


class EffortSteps(StepLimit):
    """The rate that steps in acceleration ask for."""

    kind = "effort_rate"
    unit = "{effort}/s"
    sentence = "steps its effort by {value} at {time}, over its effort_rate of {bound}"
    at_motor = True

    def level(self, samples: Samples) -> Array:
        """Return each drive's effort."""
        return samples.drive_effort


CLASSES = (EffortRate, LoadReversal, MemoryReversal, EffortSteps)

"""A speed limit that falls toward each end of a joint. Motion away from an end is free.

At the distance d from an end, the speed toward it is at most

    approach_gain (d + allowance)                                   a URDF's k_position
    sqrt(2 approach_deceleration d) - approach_velocity_offset      Franka's rule

Under the first rule as it is written, no motion ever arrives. ros2_control enforces it by clipping
the speed, and a joint that is clipped falls behind a motion that passes here by at most the
allowance. A robot enforces the second by a fault, so that one has none.
"""

import math
from functools import cached_property

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.limits.base import Cause, Envelope, Limit, Peak, is_stated
from dynamics_node.motion.limits.kinematic import path_speed
from dynamics_node.motion.limits.position import ROUNDING, Position
from dynamics_node.motion.limits.samples import CheckedMotion, Samples
from dynamics_node.parameters.joint_units import scaled

ALLOWANCE = 1e-3  # [rad]
STANDING = 1e-3  # [rad/s]; so slow a joint may be anywhere

_SIDES = np.array([1.0, -1.0])[:, None, None]  # toward the upper end, and the lower
_LEVELS = STANDING * 2.0 ** np.arange(-2, 14)  # between these, the usage is nearly a parabola
_NEAR = 0.25  # the usage from which on a piece is cut at those
_NOISE = 1e-6  # [rad/s or m/s]


class ApproachVelocity(Limit):
    """Speed toward an end <= what both rules allow there. Its value is the share of that."""

    kind = "approach_velocity"
    unit = "{position}/s"
    sentence = "nears its end at {value} at {time}, where its approach_velocity limit is {bound}"
    exponent = 2.0
    optional = kinematic = True
    moot_past = Position.kind

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self._limits = limits = robot.limits
        own = np.array([limits.approach_upper, -limits.approach_lower])
        # Shape (2, n). Positions are negated for the lower ends.
        self._ends = np.where(np.isfinite(own), own, (limits.upper, -limits.lower))
        ruled = np.minimum(limits.approach_gain, limits.approach_deceleration) < np.inf
        self.bound = np.where(ruled & np.isfinite(self._ends), 1.0, np.inf).ravel()
        self.known = np.minimum(*self.bound.reshape(2, -1)) < np.inf

    def allowed(self, q: Array) -> Array:
        """Return the most speed up and down, shape (2, samples, n), at ``q`` (samples, n)."""
        limits, distance = self._limits, self._ends[:, None] - _SIDES * q
        by_gain = limits.approach_gain * np.maximum(distance + self._allowance, ROUNDING)
        by_braking = np.sqrt(2 * limits.approach_deceleration * (distance.clip(0) + ROUNDING))
        # This floor has no corner, at which a peak could hide between two samples.
        by_braking = np.hypot(
            (by_braking - limits.approach_velocity_offset).clip(0), self._standing
        )
        allowed: Array = np.minimum(np.maximum(by_gain, self._standing), by_braking)
        return allowed

    def values(self, samples: Samples) -> list[Array]:
        """Return the share of the allowed speed in each direction; negative away from that end."""
        return list(np.maximum(_SIDES * samples.v / self.allowed(samples.q), -1.0))

    def stated(self, motion: CheckedMotion, peak: Peak) -> tuple[float, float]:
        """Return the speed, and the most that is allowed there."""
        q = motion.curve.sample([peak.time]).position
        bound = float(self.allowed(q)[int(peak.sign < 0), 0, peak.joint])
        return peak.value * bound, bound

    def left(self, motion: CheckedMotion, peak: Peak) -> float:
        """Return the speed that is left."""
        speed, bound = self.stated(motion, peak)
        return bound - speed

    def cause(self, motion: CheckedMotion, peak: Peak) -> Cause:
        """Blame the path if it leads to where no speed is allowed."""
        furthest = (peak.sign * motion.between(peak.start, peak.end).q[:, peak.joint]).max()
        blocked = furthest > self._reach[int(peak.sign < 0), peak.joint] + ROUNDING
        return ("path", False) if blocked else self.fixed_cause

    def cuts(self, low: Array, high: Array) -> tuple[Mask, Array]:
        """Cut near an end, where the usage can peak within milliseconds of a stop."""
        near = _NEAR * self.allowed(high[0].T)[0] < high[1].T
        near |= _NEAR * self.allowed(low[0].T)[1] < -low[1].T
        return near.T, np.outer(self._standing / STANDING, np.append(_LEVELS, -_LEVELS))

    def envelope(self) -> Envelope:
        """Return both rules as one, measured from where the speed falls to zero."""
        limits = self._limits
        braking = np.where(self.known, limits.approach_deceleration, np.inf)
        slope = braking / np.maximum(limits.approach_velocity_offset, 1e-12)
        return Envelope(
            reach_up=self._reach[0],
            reach_down=self._reach[1],
            approach_gain=np.where(self.known, np.minimum(limits.approach_gain, slope), np.inf),
            approach_deceleration=braking,
        )

    def top_speed(self, q: Array, tangent: Array, speed: Array) -> Array:
        """Lower the speed to where the first joint reaches what is allowed."""
        if not self.active:
            return speed
        up, down = self.allowed(q)
        return np.minimum(speed, path_speed(tangent, np.where(tangent > 0, up, down)))

    @staticmethod
    def doubts_stop(robot: Robot, state: Point, stop: Curve) -> bool:
        """Tell whether the stop's top speed might be too much for where it ends."""
        limits = robot.limits
        if not is_stated(limits, "approach_gain", "approach_deceleration"):
            return False
        duration = stop.end
        ends = (limits.lower, limits.upper, limits.approach_lower, limits.approach_upper)
        rules = limits.approach_gain, limits.approach_deceleration, limits.approach_velocity_offset
        for q, v, a, lower, upper, own_lower, own_upper, gain, braking, offset in zip(
            *(x.tolist() for x in (*state, *ends, *rules)), strict=True
        ):
            speed = abs(v) + abs(a) * duration * (4 / 27)
            room = min(
                (upper if own_upper == math.inf else own_upper) - q,
                q - (lower if own_lower == -math.inf else own_lower),
            )
            needed = max(speed / gain, (speed + offset) ** 2 / (2 * braking))
            if speed > _NOISE and needed and room - speed * duration < needed:
                return True
        return False

    @cached_property
    def _allowance(self) -> Array:
        return scaled(ALLOWANCE, self.robot.prismatic)

    @cached_property
    def _standing(self) -> Array:
        return scaled(STANDING, self.robot.prismatic)

    @cached_property
    def _reach(self) -> Array:
        """Shape (2, n), like the ends: as far as a joint can get."""
        limits = self._limits
        short = limits.approach_velocity_offset**2 / (2 * limits.approach_deceleration)
        return np.where(self.known, self._ends - short, np.inf)

"""The most effort that each joint takes at any moment."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.limits.base import Cause, Envelope, MagnitudeLimit, Peak
from dynamics_node.motion.limits.kinematic import braking_time
from dynamics_node.motion.limits.samples import CheckedMotion, Samples, StopStart, main_term

STOP_SHARE = 0.6  # of spare effort and its rate; the rest is for feedback and the change of pose


class PeakEffort(MagnitudeLimit):
    """|effort| <= peak_effort."""

    kind = "peak_effort"
    sentence = "needs {value} at {time}, over its peak_effort of {bound}"

    def value(self, samples: Samples) -> Array:
        """Return the total effort."""
        return samples.effort

    def cause(self, motion: CheckedMotion, peak: Peak) -> Cause:
        """Return the largest term."""
        return effort_cause(motion, peak)

    def envelope(self) -> Envelope:
        """Return the bound."""
        return Envelope(effort=self.bound)

    @staticmethod
    def shortest_stop(robot: Robot, start: StopStart) -> Array:
        """Return the T whose peak effort fits in what the other terms leave."""
        return stop_by_effort(start, robot.limits.peak_effort)


def stop_by_effort(start: StopStart, most: Array) -> Array:
    """Return the shortest straight stops [s] whose efforts stay below ``most``."""
    direction = np.sign(start.momentum)
    spare = most + np.minimum(direction * start.gravity, direction * start.bias)
    return braking_time(start.momentum, start.inertial, STOP_SHARE * np.maximum(spare, 0.05 * most))


def effort_cause(motion: CheckedMotion, peak: Peak) -> Cause:
    """Return the main term of too large an effort, on whichever side of a step it occurs."""
    creeping = peak.limit.in_rows(motion.between(peak.start, peak.end).creeping_effort)
    helps = bool(np.abs(creeping[:, peak.joint]).max() <= peak.bound)
    effort, bound = peak.limit.stated(motion, peak)
    if bound <= 0:  # at this speed the drive gives nothing at all
        return "speed", helps
    after, before = (motion.curve.derivatives(peak.time, 3, before=side) for side in (False, True))
    q, v, a = after
    sides = motion.near(peak.time, np.array([[q] * 3, [v] * 3, [a, before[2], np.zeros_like(a)]]))
    parts = np.hstack([peak.limit.in_rows(past.terms)[..., peak.joint] for past in sides.pasts])
    return main_term(parts[:, np.abs(np.abs(parts.sum(axis=0)) - abs(effort)).argmin()]), helps

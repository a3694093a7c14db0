"""Slowing the integral where a joint turns out heavier than its model.

A joint of inertia I with damping D oscillates once an integral takes over its spring's effort
faster than D / I. Cancelling the observer's estimate is such an integral, too. The gains suit the
model's inertia, and a rotor that the URDF lacks can make a wrist's a hundred times as much.
"""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.adaptation.sampling import Sample
from dynamics_node.model.robot import Robot

_MARGIN = 3.0  # by which the integral stays slower than it could be
_BANDWIDTH = 20.0  # [rad/s] of each of the filter's three poles
_MEMORY = 2.0  # [s] of motion
_LEAST_JERK = 0.2  # [rad/s^3 or m/s^3]; less tells nothing


class IntegralPace:
    """Finds each joint's extra inertia as the ratio of unexplained effort rate to jerk.

    In those rates, weight and sliding friction hardly show.

    Attributes:
        share: Shape (n,): the share of its rate at which each joint may integrate; None if all
            may in full.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot, count = robot, len(robot.joints)
        self._stated = robot.drives.armature
        self.share: Array | None = None
        self._last: Sample | None = None
        self._filtered, self._products = np.zeros((3, 2, count)), np.zeros((2, count))

    def configure(self, damping: Array, per_inertia: Array, rate: Array) -> None:
        """Take the gains, each of shape (n,).

        Args:
            damping: [N m s/rad] of each joint where it is lightest.
            per_inertia: [1/s]: what that gains for each kg m^2 that the model learns.
            rate: [1/s] of all that integrates.
        """
        self._damping, self._per_inertia, self._rate = damping, per_inertia, rate
        self._integrates = bool(rate.any())
        self._pace()

    def note(self, sample: Sample) -> None:
        """Take a sample."""
        robot, last, self._last = self._robot, self._last, sample
        if not self._integrates or last is None:
            return
        steady = np.minimum(sample.sliding(robot.drives), last.sliding(robot.drives))
        steady *= sample.velocity * last.velocity > 0
        if not steady.any():
            return
        jerk = (sample.acceleration - last.acceleration) / sample.dt
        now, before = (x.effort - robot.effort(*x.motion) for x in (sample, last))
        value = steady * np.array([jerk, (now - before) / sample.dt + robot.drives.armature * jerk])
        for stage in self._filtered:
            stage += min(_BANDWIDTH * sample.dt, 1.0) * (value - stage)
            value = stage
        self._products += steady * sample.dt / _MEMORY * (value[0] * value - self._products)
        self._pace()

    def _pace(self) -> None:
        known = self._robot.drives.armature
        extra = self._products[1] / (self._products[0] + _LEAST_JERK**2) - known
        bearable = np.maximum(self._damping + self._per_inertia * (known - self._stated), 0.0)
        asked = _MARGIN * self._rate * extra
        too_fast = asked > bearable
        share = np.divide(bearable, asked, out=np.ones(len(asked)), where=too_fast)
        self.share = share if too_fast.any() else None

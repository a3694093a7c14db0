"""Slowing the integral where a joint turns out heavier than its model.

A joint of inertia I, damping D and stiffness K oscillates once an integral takes over its spring's
effort faster than D / I. Cancelling the observer's estimate is an integral too, and bears
D / (I - D^2 / K). The gains suit the model's inertia, and a rotor that the URDF lacks can make a
wrist's a hundred times as much.
"""

from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.adaptation.sampling import Sample
from dynamics_node.model.robot import Robot

_MARGIN = 2.0  # by which the integral stays slower than it could be
_BANDWIDTH = 20.0  # [rad/s] of each of the filter's three poles
_MEMORY = 2.0  # [s] of motion
_LEAST_JERK, _LEAST_ACCELERATION = 0.2, 0.2  # [rad/s^3] and [rad/s^2]; less tells nothing


class JointLoops(NamedTuple):
    """Each joint's loop where it is lightest; arrays have shape (n,)."""

    stiffness: Array  # [N m/rad]
    damping: Array  # [N m s/rad]
    integral_rate: Array  # [1/s]
    cancel_rate: float  # [1/s]


class IntegralPace:
    """Fits the rate of each joint's unexplained effort with an inertia and a viscous friction.

    In that rate, weight and dry friction hardly show. A wrong fit can only slow the integral.

    Attributes:
        share: Shape (n,): the share of its rate at which each joint may integrate; None if all
            may in full.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot, count = robot, len(robot.joints)
        self.share: Array | None = None
        self._last: Sample | None = None
        self._filtered = np.zeros((3, 3, count))  # by pole: jerk, acceleration and effort rate
        self._products = np.zeros((2, 3, count))  # means of the first two times all three

    def configure(self, loops: JointLoops) -> None:
        """Take other gains."""
        self._loops, self._integrates = loops, bool(loops.cancel_rate or loops.integral_rate.any())
        self._pace()

    def note(self, sample: Sample) -> None:
        """Take a sample."""
        robot, last, self._last = self._robot, self._last, sample
        if not self._integrates or last is None:
            return
        steady = np.minimum(sample.sliding_joints(robot.drives), last.sliding_joints(robot.drives))
        steady *= sample.velocity * last.velocity > 0
        if robot.drives.couples:
            v, before = map(robot.drives.drive_velocity, (sample.velocity, last.velocity))
            steady *= robot.drives.at_joints(np.where(v * before > 0, 0.0, 1.0)) == 0
        if not steady.any():
            return
        # What the drives take: all that the links leave of the effort.
        now, before = (
            x.effort - robot.drives.load(robot.body.effort(*x.motion), x.acceleration)
            for x in (sample, last)
        )
        changes = [sample.acceleration - last.acceleration, sample.velocity - last.velocity]
        value = np.array([*changes, now - before]) * (steady / sample.dt)
        for stage in self._filtered:
            stage += min(_BANDWIDTH * sample.dt, 1.0) * (value - stage)
            value = stage
        self._products += steady * sample.dt / _MEMORY * (value[:2, None] * value - self._products)
        self._pace()

    def _pace(self) -> None:
        (jj, ja, je), (_, aa, ae) = self._products
        jj, aa = jj + _LEAST_JERK**2, aa + _LEAST_ACCELERATION**2
        inertia, viscous = np.array([je * aa - ae * ja, ae * jj - je * ja]) / (jj * aa - ja**2)
        loops, extra = self._loops, inertia - self._robot.drives.split_inertia()[0]
        damping = loops.damping + np.maximum(viscous, 0.0)
        undamped = np.maximum(extra - damping**2 / loops.stiffness, 0.0)
        asked = _MARGIN * (loops.integral_rate * extra + loops.cancel_rate * undamped)
        too_fast = asked > damping
        share = np.divide(damping, asked, out=np.ones(len(asked)), where=too_fast)
        self.share = share if too_fast.any() else None

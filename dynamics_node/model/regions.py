"""The velocities and efforts that joints and motors allow together.

With independent drives that is a box. A transmission turns the motors' box against the joints',
and both hold.
"""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dynamics_node.arrays import Array, Mask, frozen

if TYPE_CHECKING:
    from dynamics_node.model.actuators import Limits
    from dynamics_node.model.drives import Drives

_NO_SHARE = 1e-12  # of a row's largest entry; what inverting a matrix leaves of a zero


def reach(matrix: Array, most: Array) -> Array:
    """Return the largest |matrix x| for |x| <= ``most``, which may be infinite; shape (n,)."""
    result: Array = (np.abs(matrix) * np.where(_shares(matrix) > 0, most, 0.0)).sum(axis=1)
    return result


def _shares(matrix: Array) -> Array:
    size = np.abs(matrix)
    return np.where(size > _NO_SHARE * size.max(axis=1, keepdims=True), size, 0.0)


class Region:
    """The joint values x with |x| <= ``joints`` and |``to_motors`` x| <= ``motors``.

    Methods take shape (..., n).

    Attributes:
        joints: Shape (n,), infinite where there is no bound.
        motors: Likewise.
        to_motors: Shape (n, n); None for independent drives, whose bounds are all in ``joints``.
    """

    def __init__(self, joints: Array, motors: Array, to_motors: Array | None) -> None:
        if to_motors is None:
            joints, motors = np.minimum(joints, motors), np.full(len(motors), np.inf)
        self.joints, self.motors, self.to_motors = frozen(joints), frozen(motors), to_motors
        self._least = -self.joints
        if to_motors is not None:
            self._to_joints = frozen(np.linalg.inv(to_motors))
            shares = _shares(to_motors)
            self._demand = shares * np.count_nonzero(shares, axis=1)[:, None]
            self._together = np.linalg.matrix_power((shares.T @ shares) > 0, len(shares))

    @cached_property
    def box(self) -> Array:
        """Shape (n,): bounds that every joint may use at once, in either direction."""
        return frozen(np.minimum(self.joints, self.shared_out(self.motors)))

    @cached_property
    def implied(self) -> Mask:
        """Shape (n,): which joints cannot pass their bound unless a motor passes its own."""
        if self.to_motors is None:
            return np.zeros(len(self.joints), dtype=np.bool_)
        return reach(self._to_joints, self.motors) <= self.joints * (1 + 1e-9)

    def shared_out(self, most: Array) -> Array:
        """Return bounds on the joints that keep the motors within ``most``.

        Each motor's is split evenly among the joints that it serves.
        """
        if self.to_motors is None:
            return most
        serves = self._demand > 0
        each = np.where(serves, most[..., None] / np.where(serves, self._demand, 1.0), np.inf)
        result: Array = each.min(axis=-2)
        return result

    def spare(self, load: Array, lost: Array) -> Array:
        """Return what every joint may add to ``load`` at once, if each motor has ``lost`` some."""
        own: Array = self.joints - np.abs(load)
        if self.to_motors is None:
            return own - lost
        left = self.motors - np.abs(load @ self.to_motors.T) - lost
        spare: Array = np.minimum(own - lost @ np.abs(self._to_joints).T, self.shared_out(left))
        return spare

    def against(self, load: Array, direction: Array | float) -> Array:
        """Return what every joint has left, beside ``load``, to oppose a motion of this sign."""
        own: Array = self.joints + direction * load
        if self.to_motors is None:
            return own
        # A motor that serves one joint gains from a load that helps; a shared one may not.
        at_motors, shared = load @ self.to_motors.T, np.count_nonzero(self._demand, axis=1) > 1
        helping = np.sign((direction + 0 * load) @ self.to_motors.T) * at_motors
        left = self.motors + np.where(shared, -np.abs(at_motors), helping)
        return np.minimum(own, self.shared_out(left))

    def time_left(self, x: Array, rate: Array) -> float:
        """Return how long one ``x``, shape (n,), can change at ``rate`` before it is at a bound."""
        most = self.joints
        if self.to_motors is not None:
            x, rate = (np.append(own, self.to_motors @ own) for own in (x, rate))
            most = np.append(most, self.motors)
        room = np.maximum(most - np.sign(rate) * x, 0.0)
        return float((room / np.maximum(np.abs(rate), 1e-9)).min())

    def usage(self, x: Array) -> Array:
        """Return the share that is used of the bound of joint i or motor i, whichever is more."""
        own: Array = np.abs(x) / self.joints
        if self.to_motors is None:
            return own
        return np.maximum(own, np.abs(x @ self.to_motors.T) / self.motors)

    def clip(self, x: Array) -> Array:
        """Cut each motor at its bound, as its amplifier would, and then each joint at its own."""
        if self.to_motors is None:
            return np.minimum(np.maximum(x, self._least), self.joints)  # quicker than np.clip
        if self.usage(x).max() <= 1:
            return x.copy()
        asked = x @ self.to_motors.T
        cut = x + (asked.clip(-self.motors, self.motors) - asked) @ self._to_joints.T
        # Cutting a joint can load a motor again.
        return self.shrink(cut.clip(self._least, self.joints))

    def shrink(self, x: Array) -> Array:
        """Scale the joints of each transmission down alike, as far as it takes to be inside."""
        usage = self.usage(x)
        if self.to_motors is not None:
            usage = (usage[..., None] * self._together).max(axis=-2)
        result: Array = x / np.maximum(usage, 1.0)
        return result


class Regions(NamedTuple):
    """A robot's :class:`Region` for each quantity that a motor limits."""

    velocity: Region
    effort: Region
    effort_rate: Region
    brake_effort: Region

    @classmethod
    def of(cls, limits: "Limits", drives: "Drives") -> "Regions":
        """Return those of these limits and drives."""
        speeds = efforts = None
        if drives.couples:
            speeds, efforts = drives.matrix, drives.drive_effort(np.eye(len(drives.matrix))).T
        free = np.full(len(drives.matrix), np.inf)
        return cls(
            Region(limits.velocity, limits.motor_velocity, speeds),
            Region(limits.peak_effort, limits.motor_effort, efforts),
            Region(free, limits.effort_rate, efforts),
            Region(free, np.fmin(drives.brake_torque, np.inf), efforts),
        )

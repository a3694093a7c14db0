"""The drives' losses during one time step, for Newton's method.

They must be implicit: 0.2 N m of dry friction on a wrist of 1e-4 kg m^2 has a time constant of 5
microseconds. The plant takes one state at a time, and rollouts take a batch.
"""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.drives import Drives
from dynamics_node.model.drives.presliding import (
    loss_ratio_with,
    memory_after,
    remembered_distance,
    remembered_friction,
    without_presliding,
)
from dynamics_node.simulation.springs import implicit_weight

MAX_ITERATIONS = 60
_TOLERANCE = 0.01  # of friction_velocity; Newton's remaining error is about its square
_AT_REST = 1e-6  # of friction_velocity


def longest_stride(iteration: int) -> float:
    """Return the share of Newton's change to take at most. Half of it ends a cycle."""
    return 1.0 if iteration < MAX_ITERATIONS // 3 else 0.5


def make_friction(drives: Drives, step: float) -> "ImplicitFriction":
    """Return the losses of these drives during a ``step`` [s]."""
    return (PreslidingFriction if drives.remembers else ImplicitFriction)(drives, step)


class ImplicitFriction:
    """Losses at the speeds ``v + ahead a``.

    They act at m places: the n drives, and then the n joints if those have losses of their own.
    ``memory``, shape (..., n), is each drive's at the start of the step; here it plays no part.

    Attributes:
        precision: Shape (n,). Newton's method ends when its change times this has a norm below 1.
        at_rest: Shape (m,): the speeds that count as zero, and the probe for slopes.
    """

    def __init__(self, drives: Drives, step: float) -> None:
        self._drives, self._step, self._side = drives, step, drives.joint_side
        self._drive_losses = drives.drive_losses
        band = drives.friction_velocity
        self._count = len(band)
        self._turning = drives.matrix  # (m, n)
        self.precision = step / (_TOLERANCE * band)
        self.at_rest = _AT_REST * band
        if self._side:
            self._turning = np.vstack([drives.matrix, np.eye(len(band))])
            self.at_rest = np.append(self.at_rest, _AT_REST * self._side.friction_velocity)

    def look_ahead(self, mobility: Array, weight: Array) -> Array:
        """Return how far into a step to take each loss [s], shape (..., m); the stiffer, the later.

        Args:
            mobility: Shape (..., n, n): the inverse of the mass matrix.
            weight: Shape (..., n): the joint efforts that hold the robot.
        """
        own = ((self._turning @ mobility) * self._turning).sum(axis=-1)
        return self._step * implicit_weight(self._pace(own, self._drives.drive_effort(weight)))

    def speeds(self, v: Array) -> Array:
        """Return the speeds at the m places for joint velocities; accelerations map likewise."""
        return v @ self._turning.T if self._side else self._drives.drive_velocity(v)

    def linearised(
        self, speeds: Array, ahead: Array, load: Array | None, memory: Array
    ) -> tuple[Array, Array]:
        """Return the joints' losses and, shape (..., n, n), their slope by acceleration.

        Friction that falls with speed counts as rising, which keeps the slope positive.
        ``load`` is each drive's own, and counts as constant.
        """
        losses, slopes = self._losses(speeds, ahead, load, memory)
        return self._at_joints(losses), self._at_joints(
            self._turning.T * (ahead * slopes)[..., None, :]
        )

    def load_slope(
        self, speeds: Array, ahead: Array, load: Array, memory: Array, links: Array
    ) -> Array:
        """Return the slope that the load adds, whose own by acceleration is ``links``."""
        return self._drives.load_loss_matrix(self._ratio(speeds, ahead, load, memory)) @ links

    def stride(self, speeds: Array, drop: Array, iteration: int) -> Array:
        """Return the share of Newton's change to take, which in full lowers speeds by ``drop``.

        The method leaps across the steep part of dry friction and back. From zero speed it
        converges, so go no further than to the first drive that reverses.
        """
        reverses = (speeds * (speeds - drop) < 0) & (np.abs(speeds) > self.at_rest)
        shares = np.divide(speeds, drop, out=np.ones(drop.shape), where=reverses)
        return np.asarray(shares.min(axis=-1, initial=longest_stride(iteration)))

    def memory_after(self, _speeds: Array, memory: Array, /) -> Array:
        """Return the memory at the end of the step."""
        return memory

    def _at_joints(self, efforts: Array) -> Array:
        return efforts @ self._turning if self._side else self._drives.joint_effort(efforts)

    def _pace(self, mobility: Array, load: Array) -> Array:
        """Return a step over the shortest time constant at each place."""
        return self._step * self._by_speed(np.zeros(mobility.shape), load)[1] * mobility

    def _ratio(self, speeds: Array, _ahead: Array, load: Array, _memory: Array, /) -> Array:
        """Return each drive's load-dependent losses over its load."""
        return self._drives.drive_loss_ratio(speeds[..., : self._count], load)

    def _losses(
        self, speeds: Array, _ahead: Array, load: Array | None, _memory: Array, /
    ) -> tuple[Array, Array]:
        """Return the loss at each place, and its slope by speed."""
        return self._by_speed(speeds, load)

    def _by_speed(self, speeds: Array, load: Array | None) -> tuple[Array, Array]:
        """Return the part of that which has no memory. A probe takes a third of the calls."""
        both = np.array([speeds, speeds + self.at_rest])
        if self._side:
            own = self._drive_losses(both[..., : self._count], load)
            both = np.concatenate([own, self._side.drive_losses(both[..., self._count :])], axis=-1)
        else:
            both = self._drive_losses(both, load)
        return both[0], np.abs(both[1] - both[0]) / self.at_rest


class PreslidingFriction(ImplicitFriction):
    """Losses of which a share follows the memory z, as the speeds leave it after ``ahead``.

    A step moves z by the same speeds, not by the change of position, under which a stiff z would
    ring. The two ways differ by (ahead - step / 2) v in all, so they do not drift apart.
    """

    def __init__(self, drives: Drives, step: float) -> None:
        super().__init__(drives, step)
        self._drive_losses = without_presliding(drives).drive_losses
        self._distance = remembered_distance(drives)
        # At the kink of a reversal Newton's error is not squared, so square the tolerance.
        self.precision = np.maximum(self.precision, step**2 / (_TOLERANCE**2 * self._distance))

    def memory_after(self, speeds: Array, memory: Array, /) -> Array:
        """Return the memory at the end of the step."""
        return memory_after(memory, self._step * speeds[..., : self._count], self._distance)

    def _ahead(self, speeds: Array, ahead: Array, memory: Array) -> Array:
        return memory_after(memory, (ahead * speeds)[..., : self._count], self._distance)

    def _pace(self, mobility: Array, load: Array) -> Array:
        pace, drives = super()._pace(mobility, load), np.s_[..., : self._count]
        stiffness = 2 * remembered_friction(self._drives, load, load) / self._distance
        pace[drives] = np.hypot(pace[drives], self._step * np.sqrt(stiffness * mobility[drives]))
        return pace

    def _ratio(self, speeds: Array, ahead: Array, load: Array, memory: Array, /) -> Array:
        z = self._ahead(speeds, ahead, memory)
        return loss_ratio_with(self._drives, z, speeds[..., : self._count], load)

    def _losses(
        self, speeds: Array, ahead: Array, load: Array | None, memory: Array, /
    ) -> tuple[Array, Array]:
        (losses, slopes), drives = self._by_speed(speeds, load), np.s_[..., : self._count]
        z = self._ahead(speeds, ahead, memory)
        size = remembered_friction(self._drives, z, load)
        # At rest take the steeper side, that of a reversal: from there Newton never overshoots.
        way = np.sign(np.where(np.abs(speeds) > self.at_rest, speeds, 0.0)[drives])
        left = np.where(way == 0, 1 + np.abs(z), 1 - way * z)
        losses[drives] += size * z
        slopes[drives] += size * left * ahead[drives] / self._distance
        return losses, slopes

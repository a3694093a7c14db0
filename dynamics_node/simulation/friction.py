"""The drives' losses during one time step, for Newton's method.

They must be implicit: 0.2 N m of dry friction on a wrist of 1e-4 kg m^2 has a time constant of 5
microseconds. The plant takes one state at a time, and rollouts take a batch.
"""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.drives import Drives
from dynamics_node.simulation.springs import implicit_weight

MAX_ITERATIONS = 60
_TOLERANCE = 0.01  # of friction_velocity; Newton's remaining error is about its square
_AT_REST = 1e-6  # of friction_velocity


def longest_stride(iteration: int) -> float:
    """Return the share of Newton's change to take at most. Half of it ends a cycle."""
    return 1.0 if iteration < MAX_ITERATIONS // 3 else 0.5


class ImplicitFriction:
    """Losses at the speeds ``v + ahead a``.

    They act at m places: the n drives, and then the n joints if those have losses of their own.

    Attributes:
        precision: Shape (n,). Newton's method ends when its change times this has a norm below 1.
        at_rest: Shape (m,): the speeds that count as zero, and the probe for slopes.
    """

    def __init__(self, drives: Drives, step: float) -> None:
        self._drives, self._step, self._side = drives, step, drives.joint_side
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
        steepest = self._losses(np.zeros(own.shape), self._drives.drive_effort(weight))[1]
        return self._step * implicit_weight(self._step * steepest * own)

    def speeds(self, v: Array) -> Array:
        """Return the speeds at the m places for joint velocities; accelerations map likewise."""
        return v @ self._turning.T if self._side else self._drives.drive_velocity(v)

    def linearised(self, speeds: Array, ahead: Array, load: Array | None) -> tuple[Array, Array]:
        """Return the joints' losses and, shape (..., n, n), their slope by acceleration.

        Friction that falls with speed counts as rising, which keeps the slope positive.
        ``load`` is each drive's own, and counts as constant.
        """
        losses, slopes = self._losses(speeds, load)
        return self._at_joints(losses), self._at_joints(
            self._turning.T * (ahead * slopes)[..., None, :]
        )

    def load_slope(self, speeds: Array, load: Array, links: Array) -> Array:
        """Return the slope that the load adds, whose own by acceleration is ``links``."""
        ratio = self._drives.drive_loss_ratio(speeds[..., : self._count], load)
        return self._drives.load_loss_matrix(ratio) @ links

    def stride(self, speeds: Array, drop: Array, iteration: int) -> Array:
        """Return the share of Newton's change to take, which in full lowers speeds by ``drop``.

        The method leaps across the steep part of dry friction and back. From zero speed it
        converges, so go no further than to the first drive that reverses.
        """
        reverses = (speeds * (speeds - drop) < 0) & (np.abs(speeds) > self.at_rest)
        shares = np.divide(speeds, drop, out=np.ones(drop.shape), where=reverses)
        return np.asarray(shares.min(axis=-1, initial=longest_stride(iteration)))

    def _at_joints(self, efforts: Array) -> Array:
        return efforts @ self._turning if self._side else self._drives.joint_effort(efforts)

    def _losses(self, speeds: Array, load: Array | None) -> tuple[Array, Array]:
        """Return the loss at each place and its slope. A probe takes a third of the calls."""
        both = np.array([speeds, speeds + self.at_rest])
        if self._side:
            own = self._drives.drive_losses(both[..., : self._count], load)
            both = np.concatenate([own, self._side.drive_losses(both[..., self._count :])], axis=-1)
        else:
            both = self._drives.drive_losses(both, load)
        return both[0], np.abs(both[1] - both[0]) / self.at_rest

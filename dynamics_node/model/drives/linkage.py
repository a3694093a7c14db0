"""How drives and joints turn together."""

from abc import ABC, abstractmethod

import numpy as np

from dynamics_node.arrays import Array, Mask, frozen
from dynamics_node.model.description.base import Transmission


class Linkage(ABC):
    """The connection of n drives to n joints.

    That is a constant matrix T: the gears' outputs turn at T v, and give the joints T^T times their
    efforts.

    Attributes:
        matrix: T, shape (n, n); the identity for independent drives.
        transmissions: Those in force.
        coupled: Shape (n,): which drives belong to a transmission.
        couples: Whether any does.
    """

    transmissions: tuple[Transmission, ...] = ()

    def __init__(self, count: int) -> None:
        identity = np.eye(count)
        self.matrix: Array = frozen(self.drive_velocity(identity).T)
        differs = self.matrix != identity
        self.coupled: Mask = np.asarray((differs | differs.T).any(axis=0))
        self.couples = bool(differs.any())

    @abstractmethod
    def drive_velocity(self, v: Array) -> Array:
        """Return T v: how fast each gear's output turns. Accelerations map likewise."""

    @abstractmethod
    def drive_effort(self, effort: Array) -> Array:
        """Return T^-T effort: what each drive gives for these joint efforts."""

    @abstractmethod
    def joint_effort(self, effort: Array) -> Array:
        """Return T^T effort: what the joints get when the drives give ``effort``."""

    def at_joints(self, sizes: Array) -> Array:
        """Return |T|^T sizes: the most that the joints get from drive efforts of unknown sign."""
        return sizes @ np.abs(self.matrix) if self.couples else sizes

    def _columns(self, *efforts: Array) -> Array:
        """Return what the joints get of each drive's part of each of ``efforts``."""
        return np.concatenate([self.matrix.T * x[..., None, :] for x in efforts], axis=-1)

"""One drive for each joint, which turns with that joint alone."""

from dynamics_node.arrays import Array
from dynamics_node.model.drives.base import Drives


class IndependentDrives(Drives):
    """Drive coordinates are joint coordinates."""

    def drive_velocity(self, v: Array) -> Array:
        """Return ``v`` itself."""
        return v

    def drive_effort(self, effort: Array) -> Array:
        """Return ``effort`` itself."""
        return effort

    def joint_effort(self, effort: Array) -> Array:
        """Return ``effort`` itself."""
        return effort

    # The control loop calls these, so they skip the three maps.
    losses = Drives.drive_losses

    def split_inertia(self) -> tuple[Array, None]:
        """Return the armature: no rotor couples two joints."""
        return self.armature, None

    def load(self, rigid: Array, a: Array) -> Array:
        """Return the part of ``rigid`` that the gears pass to the links: all but the rotors'."""
        return rigid - self.armature * a

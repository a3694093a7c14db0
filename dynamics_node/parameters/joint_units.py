"""What a threshold that was chosen for a joint that turns comes to on a joint that slides.

A prismatic joint is treated as the end of a lever: a radian becomes ``LEVER`` metres. This holds
for the defaults of parameters and for constants in the code. A value that the user states is taken
as it is, in each joint's own units.
"""

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.parameters.declaration import Numbers
from dynamics_node.parameters.unstated import is_unstated, unstated

LEVER = 0.2  # [m/rad]
POSITION, STIFFNESS = 1, -2  # powers of the lever; velocities go as positions

for_turning = unstated  # marks a default as meant for joints that turn


def scaled(value: float | Numbers, prismatic: Mask, power: int = POSITION) -> Array:
    """Return a threshold in rad and N m as one for each joint, shape (n,), in its own units."""
    each: Array = np.where(prismatic, LEVER**power, 1.0) * np.asarray(value)
    return each


def in_joint_units(value: float | Numbers, prismatic: Mask, power: int = POSITION) -> Array:
    """Return a parameter for each joint, shape (n,): a default scaled, a stated value as it is."""
    return scaled(value, prismatic & is_unstated(value), power)

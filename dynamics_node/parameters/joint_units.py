"""What a threshold that was chosen for a joint that turns comes to on a joint that slides.

A prismatic joint is treated as the end of a lever: a radian becomes ``LEVER`` metres. This holds
for the defaults of parameters and for constants in the code. A value that the user states is taken
as it is, in each joint's own units.
"""

from typing import TypeVar, cast

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.parameters.declaration import Numbers

LEVER = 0.2  # [m/rad]
POSITION, STIFFNESS = 1, -2  # powers of the lever; velocities go as positions

Value = TypeVar("Value", float, Numbers)


class _Number(float):
    """A default that nobody has stated. Stating the same number gives a plain one."""


class _Numbers(tuple[float, ...]):
    """Likewise for a per-joint list."""


def for_turning(default: Value) -> Value:
    """Mark a parameter's default as meant for joints that turn."""
    return cast(Value, _Numbers(default) if isinstance(default, tuple) else _Number(default))


def is_for_turning(value: object) -> bool:
    """Tell whether a parameter still has such a default."""
    return isinstance(value, _Number | _Numbers)


def unmarked(value: object) -> object:
    """Return a parameter's value as a plain number or tuple."""
    if isinstance(value, _Number):
        return float(value)
    return tuple(value) if isinstance(value, _Numbers) else value


def scaled(value: float | Numbers, prismatic: Mask, power: int = POSITION) -> Array:
    """Return a threshold in rad and N m as one for each joint, shape (n,), in its own units."""
    each: Array = np.where(prismatic, LEVER**power, 1.0) * np.asarray(value)
    return each


def in_joint_units(value: float | Numbers, prismatic: Mask, power: int = POSITION) -> Array:
    """Return a parameter for each joint, shape (n,): a default scaled, a stated value as it is."""
    return scaled(value, prismatic & is_for_turning(value), power)

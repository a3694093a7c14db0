"""Rotations as descriptions write them."""

from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from dynamics_node.arrays import Array
from dynamics_node.errors import ModelError


def quaternion_rotation(xyzw: Sequence[float], owner: str) -> Array:
    """Return the rotation matrix of a quaternion of any length."""
    if not 0 < (length := np.linalg.norm(xyzw)) < np.inf:
        raise ModelError(f"{owner} has a quaternion of zero length. No rotation is 0 0 0 1.")
    return np.array(pin.Quaternion(np.divide(xyzw, length)).matrix())


def angles_of(rotation: Array) -> tuple[float, ...]:
    """Return roll, pitch and yaw."""
    return tuple(pin.rpy.matrixToRpy(rotation).tolist())

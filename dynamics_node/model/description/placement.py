"""Poses as descriptions write them, and masses in other frames."""

from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from dynamics_node.arrays import Array
from dynamics_node.errors import ModelError
from dynamics_node.model.description.base import Link
from dynamics_node.model.loads import as_inertia, from_inertia, inertia_tensor


def quaternion_rotation(xyzw: Sequence[float], owner: str) -> Array:
    """Return the rotation matrix of a quaternion of any length."""
    if not 0 < (length := np.linalg.norm(xyzw)) < np.inf:
        raise ModelError(f"{owner} has a quaternion of zero length. No rotation is 0 0 0 1.")
    return np.array(pin.Quaternion(np.divide(xyzw, length)).matrix())


def angles_of(rotation: Array) -> tuple[float, ...]:
    """Return roll, pitch and yaw."""
    return tuple(pin.rpy.matrixToRpy(rotation).tolist())


def placement(xyz: Sequence[float], rpy: Sequence[float]) -> pin.SE3:
    """Return the pose of a position and roll, pitch and yaw."""
    return pin.SE3(pin.rpy.rpyToMatrix(np.array(rpy, dtype=float)), np.array(xyz, dtype=float))


def moved(link: Link, pose: pin.SE3) -> Link:
    """Return a link's mass in the frame in which the link has this ``pose``."""
    return Link(*from_inertia(pose.act(as_inertia(link))))


def joined(links: Sequence[Link]) -> Link:
    """Return the one body that these make, all in the same frame."""
    return Link(*from_inertia(sum(map(as_inertia, links), pin.Inertia.Zero())))


def principal_inertia(link: Link, least: float) -> tuple[Array, Array]:
    """Return the nearest moments that a real body has, none below ``least``, and their axes."""
    tensor = inertia_tensor(link.inertia)
    moments, axes = np.linalg.eigh(tensor)
    if not np.triu(tensor, 1).any():
        moments, axes = tensor.diagonal(), np.eye(3)
    # How the mass spreads along each axis. The margin outlasts rounding to text.
    spread = np.maximum(moments.sum() / 2 - moments, max(least / 2, 1e-13 * moments.max()))
    return spread.sum() - spread, axes * np.sign(np.linalg.det(axes))

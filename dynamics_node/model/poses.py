"""Poses of links: (4, 4) transforms, checked on their way in, and the error between two.

Six-vectors are linear first, then angular, in the axes of the root link. Quaternions are x, y, z,
w, as in ROS.
"""

import math
from collections.abc import Sequence

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from dynamics_node.arrays import Array, Indices, checked
from dynamics_node.errors import InputError, suggestion
from dynamics_node.parameters.task_space import AXES

_ROUNDING = 0.02  # of a quaternion's length: two typed digits pass, Euler angles do not
_FARTHEST = 1e6  # [m]; beyond any robot, and far from overflow


def make_pose(position: ArrayLike, quaternion_xyzw: ArrayLike = (0.0, 0.0, 0.0, 1.0)) -> Array:
    """Return the (4, 4) transform for a position [m] and a unit quaternion.

    Raises:
        InputError: If a number is not finite, or the quaternion's length is off by more than
            rounding explains.
    """
    quaternion = checked("The pose's quaternion", quaternion_xyzw, 4).tolist()
    length = math.hypot(*quaternion)
    if abs(length - 1) > _ROUNDING:
        raise InputError(
            f"The pose's quaternion {quaternion} has the length {length:.3g}. Give a unit "
            "quaternion as x, y, z, w; no rotation is 0, 0, 0, 1."
        )
    place = checked("The pose's position", position, 3).tolist()
    _require_near("The pose", place)
    numbers = np.array(place + [part / length for part in quaternion])
    return np.array(pin.XYZQUATToSE3(numbers).homogeneous, order="C")


def checked_pose(name: str, values: ArrayLike) -> Array:
    """Return a copy of a (4, 4) transform, with rounding taken out of its rotation."""
    pose = checked(name, values, 4, batch=True).copy()
    if pose.shape != (4, 4):
        raise InputError(f"{name} has shape {pose.shape}; expected (4, 4). See make_pose.")
    _require_near(name, numbers := pose.ravel().tolist())
    if _is_rigid(numbers):
        return pose
    left, scales, right = np.linalg.svd(pose[:3, :3])
    pose[:3, :3] = left @ right
    distorted = np.abs(scales - 1).max() > _ROUNDING or np.linalg.det(pose[:3, :3]) < 0
    if distorted or not np.allclose(pose[3], [0, 0, 0, 1]):
        raise InputError(
            f"{name} is no rigid transform. Give a rotation matrix with the position to its right, "
            "over the row 0, 0, 0, 1."
        )
    return pose


def _require_near(name: str, numbers: list[float]) -> None:
    if (largest := max(map(abs, numbers))) > _FARTHEST:
        raise InputError(f"{name} holds the number {largest:g}. Give positions in metres.")


def _is_rigid(numbers: list[float]) -> bool:
    """Tell whether 16 numbers are a transform with nothing to repair, as a streamed one is."""
    a, b, c, _, d, e, f, _, g, h, i, _, *last = numbers
    # Two rows of length one at a right angle, and the third their cross product.
    defects = (a * a + b * b + c * c - 1, d * d + e * e + f * f - 1, a * d + b * e + c * f)
    crossed = (b * f - c * e - g, c * d - a * f - h, a * e - b * d - i)
    return last == [0, 0, 0, 1] and math.hypot(*defects, *crossed) < 1e-14


def pose_error(desired: Array, measured: Array) -> Array:
    """Return the shift [m] and the rotation vector [rad] from ``measured`` to ``desired``: (6,)."""
    turn = pin.log3(desired[:3, :3].dot(measured[:3, :3].T)).tolist()
    x, y, z = desired.item(3), desired.item(7), desired.item(11)
    return np.array((x - measured.item(3), y - measured.item(7), z - measured.item(11), *turn))


def displaced(pose: Array, step: Array) -> Array:
    """Return the pose whose :func:`pose_error` from ``pose`` is ``step``."""
    moved = pose.copy()
    moved[:3, 3] += step[:3]
    moved[:3, :3] = pin.exp3(step[3:]).dot(pose[:3, :3])
    return moved


def lengths(vector: Array) -> tuple[float, float]:
    """Return the lengths of a six-vector's linear and angular halves."""
    x, y, z, rx, ry, rz = vector.tolist()
    return math.hypot(x, y, z), math.hypot(rx, ry, rz)


def bounded(vector: Array, linear: float, angular: float) -> Array:
    """Return a six-vector with each half shortened, if need be, to a length above zero.

    One that is short enough is returned itself.
    """
    first, second = lengths(vector)
    if first <= linear and second <= angular:
        return vector
    first, second = linear / max(first, linear), angular / max(second, angular)
    return vector * (first, first, first, second, second, second)


def rotated(pose: Array, vector: Array) -> Array:
    """Return a six-vector in the root's axes, given in the axes of ``pose``."""
    halves: Array = vector.reshape(2, 3).dot(pose[:3, :3].T)
    return halves.ravel()


def axis_rows(axes: Sequence[str]) -> Indices:
    """Return the rows of a six-vector that ``axes`` name, rising; none named means all."""
    for axis in axes:
        if axis not in AXES:
            raise InputError(f"There is no axis '{axis}'. {suggestion(axis, AXES)}")
    return np.array([row for row, axis in enumerate(AXES) if axis in (axes or AXES)], dtype=np.intp)

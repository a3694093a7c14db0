"""Dynamics as seen from one link: its apparent inertia, and the efforts that accelerate it.

Six-vectors are those of :mod:`dynamics_node.model.poses`, at the link's origin.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dynamics_node.arrays import Array, Indices, checked
from dynamics_node.errors import InputError
from dynamics_node.model.loads import Wrench
from dynamics_node.model.poses import axis_rows
from dynamics_node.model.robot import Robot

SINGULAR_BELOW = 0.03  # [m/rad or rad/rad]: a singular value of J under this is damped
LARGEST_RATE = 1e6  # of a velocity or an acceleration: beyond any robot, and far from overflow


@dataclass(frozen=True, eq=False)
class TaskSolution:
    """The answer of :func:`task_inverse_dynamics`.

    Attributes:
        effort: Shape (n,): the total at the drives.
        acceleration: Shape (n,): of the joints.
        acceleration_in_root: Shape (6,): what the link really gets. It falls short of the request
            where damping acts, or where the robot has too few joints.
        damped: Whether the robot is near enough to a singularity for damping to act.
    """

    effort: Array
    acceleration: Array
    acceleration_in_root: Array
    damped: bool


def task_inertia(robot: Robot, q: ArrayLike, frame: str = "") -> Array:
    """Return (J M^-1 J^T)^+, shape (6, 6), in root axes: the inertia that a push on a link meets.

    A direction in which the link cannot move has an infinite inertia, and gets zero here.

    Raises:
        ModelError: If a joint moves no mass.
    """
    jacobian, mass = robot.frame_jacobian(q, frame), robot.mass_matrix(q)
    robot.require_inertia(mass)
    # Working on a square root of J M^-1 J^T keeps the digits that forming it would lose.
    root = np.linalg.pinv(np.linalg.solve(np.linalg.cholesky(mass), jacobian.T), 1e-9)
    inertia: Array = root @ root.T
    return inertia


def manipulability(robot: Robot, q: ArrayLike, frame: str = "") -> float:
    """Return the product of the singular values of J, which is zero at a singularity.

    Joints that do not move the link, such as another arm's, are left out.
    """
    jacobian = robot.frame_jacobian(q, frame)
    moving = jacobian[:, jacobian.any(axis=0)]
    return float(np.linalg.svd(moving, compute_uv=False).prod()) if moving.size else 0.0


def damped_inverse(jacobian: Array, singular_below: float = SINGULAR_BELOW) -> tuple[Array, float]:
    """Return J^+ and the least singular value of J, leaving out joints whose column is zero.

    A singular value s is inverted as s / max(s, singular_below)^2. So the inverse is exact away
    from singularities, continuous through them, and never amplifies by more than
    1 / singular_below.
    """
    inverse = np.zeros(jacobian.shape[::-1])
    moving = jacobian.any(axis=0)
    if not moving.any():
        return inverse, 0.0
    left, values, right = np.linalg.svd(jacobian[:, moving], full_matrices=False)
    inverse[moving] = (right.T * (values / np.maximum(values, singular_below) ** 2)).dot(left.T)
    return inverse, float(values[-1])


def require_movable(robot: Robot, frame: str, rows: Indices | slice) -> None:
    """Raise :class:`InputError` unless some joint moves a link along these rows of its J."""
    somewhere = np.cos(np.arange(1, len(robot.joints) + 1))  # no special pose
    if not robot.frame_jacobian(somewhere, frame)[rows].any():
        raise InputError(
            f"No commanded joint moves link '{frame or robot.tool_frame}' along these axes. "
            "Choose another frame or other axes."
        )


def task_inverse_dynamics(
    robot: Robot,
    q: ArrayLike,
    v: ArrayLike,
    acceleration_in_root: ArrayLike,
    frame: str = "",
    *,
    axes: Sequence[str] = (),
    wrenches: Sequence[Wrench] = (),
    singular_below: float = SINGULAR_BELOW,
) -> TaskSolution:
    """Return the efforts for ``a = J^+ (x'' - J' v)``, the least joint acceleration that does it.

    Limits are not looked at; ``control.whole_body`` solves the same problem under them.

    Args:
        robot: The model.
        q: Joint positions, shape (n,).
        v: Joint velocities, shape (n,).
        acceleration_in_root: x'', shape (6,): of the link's origin, then angular, in root axes.
        frame: The link; empty means the tool frame.
        axes: Those of x, y, z, rx, ry, rz that count; empty means all.
        wrenches: What the environment applies.
        singular_below: See :func:`damped_inverse`.
    """
    wanted, rows = checked("acceleration_in_root", acceleration_in_root, 6), axis_rows(axes)
    if not 1e-9 <= singular_below <= 1e3:
        raise InputError(f"singular_below is {singular_below:g}; give 1e-9 to 1000, such as 0.03.")
    jacobian, bias = robot.frame_jacobian(q, frame), robot.frame_bias_acceleration(q, v, frame)
    require_movable(robot, frame, rows)
    if (largest := max(np.abs(wanted).max(), np.abs(v).max())) > LARGEST_RATE:
        raise InputError(f"A velocity or acceleration is {largest:g}. Give them in SI units.")
    inverse, least = damped_inverse(jacobian[rows], singular_below)
    a = inverse @ (wanted - bias)[rows]
    effort = robot.inverse_dynamics(q, v, a, wrenches)
    return TaskSolution(effort, a, jacobian @ a + bias, least < singular_below)

"""Linear algebra for the torque loop, straight from LAPACK.

At this size, the checks in ``numpy.linalg`` take several times as long as the arithmetic. Where
LAPACK fails, results are NaN, which the loop turns into a fault.
"""

from functools import cache

import numpy as np
from scipy.linalg.lapack import dgesdd, dposv, dpotrf, dsygv

from dynamics_node.arrays import Array


def largest(values: Array) -> float:
    """Return the largest magnitude in a short vector, in a third of NumPy's time."""
    most: float = max(map(abs, values.tolist()))
    return most


def solve_positive(matrix: Array, right: Array) -> Array:
    """Return ``matrix^-1 right`` for a symmetric, positive definite matrix."""
    solution: Array
    _, solution, failed = dposv(matrix, right)
    return solution * np.nan if failed else solution


def is_regular(jacobian: Array, least: float) -> bool:
    """Tell whether J, shape (m, n), has m singular values above ``least``."""
    return _exceeds(jacobian.dot(jacobian.T), least)


def regular_inverse(jacobian: Array, least: float) -> Array | None:
    """Return J^+, shape (n, m), or None unless J has m singular values above ``least``."""
    square = jacobian.dot(jacobian.T)
    return solve_positive(square, jacobian).T if _exceeds(square, least) else None


def _exceeds(square: Array, least: float) -> bool:
    # Cholesky's method fails unless all eigenvalues are positive.
    return not dpotrf(square - _floor(len(square), least))[1]


@cache
def _floor(size: int, least: float) -> Array:
    return least * least * np.eye(size)


def singular_values(matrix: Array) -> tuple[Array, Array, Array]:
    """Return U, s and V^T of the thin decomposition, with s falling."""
    left, values, right, failed = dgesdd(matrix, full_matrices=0)
    return left, values * np.nan if failed else values, right


def vibration_modes(stiffness: Array, mass: Array) -> tuple[Array, Array]:
    """Return the rising w^2 and the columns X with ``K X = M X w^2`` and ``X^T M X = 1``."""
    squares, shapes, failed = dsygv(stiffness, mass)
    return squares * np.nan if failed else squares, shapes

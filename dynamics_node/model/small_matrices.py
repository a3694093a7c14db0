"""Linear algebra for the torque loop, straight from LAPACK.

At this size, the checks in ``numpy.linalg`` take several times as long as the arithmetic. Where
LAPACK fails, results are NaN, which the loop turns into a fault.
"""

import numpy as np
from scipy.linalg.lapack import dgesdd, dposv, dsygv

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


def regular_inverse(jacobian: Array, least: float) -> Array | None:
    """Return J^+, shape (n, m), if a cheap test shows m singular values above ``least``.

    The test is that the sum of 1 / s^2 is under 1 / least^2, so None does not prove a small one.
    """
    transposed: Array
    _, transposed, failed = dposv(jacobian.dot(jacobian.T), jacobian)
    rows, columns = jacobian.shape
    if failed or rows > columns:
        return None
    flat = transposed.ravel("K")
    # Where J has lost a rank, rounding can give a small result that is no inverse.
    exact = abs(flat.dot(jacobian.ravel("F")) - rows) < 1e-6
    return transposed.T if exact and flat.dot(flat) * least * least < 1 else None


def singular_values(matrix: Array) -> tuple[Array, Array, Array]:
    """Return U, s and V^T of the thin decomposition, with s falling."""
    left, values, right, failed = dgesdd(matrix, full_matrices=0)
    return left, values * np.nan if failed else values, right


def vibration_modes(stiffness: Array, mass: Array) -> tuple[Array, Array]:
    """Return the rising w^2 and the columns X with ``K X = M X w^2`` and ``X^T M X = 1``."""
    squares, shapes, failed = dsygv(stiffness, mass)
    return squares * np.nan if failed else squares, shapes

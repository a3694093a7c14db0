"""Array types, and the check that every array from a user goes through."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dynamics_node.errors import InputError

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]


def checked(
    name: str, values: ArrayLike, width: int, *, batch: bool = False, sequences: bool = False
) -> Array:
    """Return ``values`` as finite floats of shape (width,), or (samples, width) with ``batch``.

    With ``sequences``, each sample is of shape (steps, width). The result may share memory with
    ``values``.
    """
    try:
        array = np.ascontiguousarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error
    if array.shape[-1] != width or not sequences < array.ndim <= 1 + batch + sequences:
        last = f"steps, {width}" if sequences else f"{width}"
        expected = f"({last})" if sequences else f"({last},)"
        expected += f" or (samples, {last})" * batch
        raise InputError(f"{name} has shape {array.shape}; expected {expected}.")
    # For one sample, summing floats is the quicker test. An overflow only asks for the full one.
    quick = array.ndim == 1 and width < 64 and math.isfinite(sum(array.tolist()))
    if not (quick or np.isfinite(array).all()):
        index = np.argwhere(~np.isfinite(array))[0].tolist()
        raise InputError(f"{name}{index} is {array[tuple(index)]}; every value must be finite.")
    return array


def frozen(values: ArrayLike) -> Array:
    """Return a read-only copy, for state that is kept and shared."""
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array


def times(matrix: Array, vector: Array) -> Array:
    """Return the product of shapes (..., m, n) and (..., n)."""
    return (matrix @ vector[..., None])[..., 0]


def solved(matrix: Array, vector: Array) -> Array:
    """Return ``matrix^-1 vector`` for shapes (..., n, n) and (..., n)."""
    return np.linalg.solve(matrix, vector[..., None])[..., 0].astype(np.float64, copy=False)


def wrapped(angle: Array) -> Array:
    """Return the same angles in [-pi, pi)."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


def rms(values: Array) -> Array:
    """Return the root mean square along the first axis."""
    return np.asarray(np.sqrt(np.mean(values**2, axis=0)))


def left_unexplained(table: Array) -> float:
    """Return the sum of squares that a fit by the other columns leaves of a table's last one."""
    columns, target = table[:, :-1], table[:, -1]
    return float(
        np.square(target - columns @ np.linalg.lstsq(columns, target, rcond=None)[0]).sum()
    )

"""The regressor: efforts as a linear function of the links' and drives' parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.errors import InputError, suggestion

# Of one body, in Pinocchio's order: the mass, its first moments, and the inertia about the origin.
INERTIAL_PARAMETERS = ("mass", "mx", "my", "mz", "ixx", "ixy", "iyy", "ixz", "iyz", "izz")


class Regressor(np.ndarray[Any, np.dtype[np.float64]]):
    """An array Y of shape (n, k) or (samples, n, k), with ``Y @ Y.parameters`` the efforts.

    ``Y["elbow.armature"]`` is one column. Arrays that are made from Y have no names.

    Attributes:
        columns: The k names, as ``link.mass`` or ``joint.viscous_friction``.
        parameters: Shape (k,): the robot's own values.
    """

    columns: tuple[str, ...]
    parameters: Array

    @classmethod
    def of(cls, values: Array, columns: Sequence[str], parameters: Array) -> "Regressor":
        """Name the columns of ``values``."""
        regressor = values.view(cls)
        regressor.columns, regressor.parameters = tuple(columns), parameters
        return regressor

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self.columns:
                raise InputError(f"There is no column '{key}'. {suggestion(key, self.columns)}")
            key = (..., self.columns.index(key))
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Let results of arithmetic be plain arrays and numbers."""
        return np.asarray(array)[()]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.ndarray.view, (np.asarray(self), type(self)), vars(self)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state)

"""The part of a model that can be learned in use: the payload, and each drive's rotor and friction.

Effort is linear in all of it, so it is one vector. First come the payload's ten inertial
parameters about the origin of its frame, in Pinocchio's order: m, m c, Ixx, Ixy, Iyy, Ixz, Iyz,
Izz. Then come n values each of armature, viscous friction and Coulomb friction.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pinocchio as pin

from dynamics_node.arrays import Array
from dynamics_node.model.drives.base import DRIVE_TERMS as DRIVE_TERMS
from dynamics_node.model.drives.base import Drives
from dynamics_node.model.loads import Payload, inertia_entries, inertia_tensor

MASS, WEIGHT, PAYLOAD, DRIVES = 0, slice(4), slice(10), slice(10, None)

_NO_MASS = 1e-6  # [kg]


@dataclass(frozen=True, eq=False)
class Learned:
    """Values in place of the stated ones.

    Attributes:
        frame: The link that carries the payload.
        values: Shape (10 + 3 n,); never changed.
    """

    frame: str
    values: Array

    @classmethod
    def of(cls, payload: Payload, drives: Drives) -> "Learned":
        """Return the values of a payload that names its frame, and of these drives."""
        tensor = inertia_tensor(payload.inertia)
        body = pin.Inertia(payload.mass, np.array(payload.center_of_mass), tensor)
        terms = [getattr(drives, name) for name in DRIVE_TERMS]
        return cls(payload.frame, np.concatenate([body.toDynamicParameters(), *terms]))

    @property
    def drive_terms(self) -> Array:
        """Shape (3, n): a row for each of ``DRIVE_TERMS``."""
        return self.values[DRIVES].reshape(3, -1)

    @cached_property
    def payload(self) -> Payload:
        """The payload's mass, centre of mass and inertia."""
        body = real_body(self.values[PAYLOAD])
        return Payload(body.mass, tuple(body.lever), inertia_entries(body.inertia), self.frame)


def as_body(values: Array) -> pin.Inertia:
    """Return the body for ten inertial parameters."""
    if values[MASS] < _NO_MASS:
        return pin.Inertia.Zero()
    return pin.Inertia.FromDynamicParameters(values)


def real_body(values: Array, reach: float = np.inf) -> pin.Inertia:
    """Return a body near ten inertial parameters that can exist, within ``reach`` [m]."""
    body = as_body(values)
    if not (mass := body.mass):
        return body
    center, identity = body.lever, np.eye(3)
    center = center / max(float(np.sqrt(center.dot(center))) / reach, 1.0)
    # A body is real if its mass has no negative spread about its centre along any axis.
    spread, axes = np.linalg.eigh(body.inertia.trace() / 2 * identity - body.inertia)
    moments = (axes * spread.clip(0.0, mass * reach**2)).dot(axes.T)
    return pin.Inertia(mass, center, moments.trace() * identity - (moments + moments.T) / 2)

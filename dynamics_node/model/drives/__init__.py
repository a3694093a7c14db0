"""What the motors give, lose and bear. Nothing else knows of rotor inertia or coupling.

Another way to connect drives and joints is a subclass of :class:`Drives` in a file of its own,
listed in ``KINDS``.
"""

from collections.abc import Mapping

from dynamics_node.model.actuators import Actuator
from dynamics_node.model.description import Description
from dynamics_node.model.drives.base import Drives
from dynamics_node.model.drives.coupled import CoupledDrives
from dynamics_node.model.drives.independent import IndependentDrives
from dynamics_node.parameters.model import FRICTION_SHAPES, SENSED_TERMS, ModelParameters

__all__ = ["Drives", "make_drives"]

KINDS: list[type[Drives]] = [CoupledDrives, IndependentDrives]  # the first that applies is taken


def make_drives(
    actuators: Mapping[str, Actuator], description: Description, params: ModelParameters
) -> Drives:
    """Return the drives of a robot; ``actuators`` has the data of each, by joint."""
    kind = next(kind for kind in KINDS if kind.applies(description, params))
    drives = kind(actuators, description, params)
    if any(getattr(drives, f"sensed_{name}").any() for name in SENSED_TERMS):
        seen = {name: _as_sensed(actuator) for name, actuator in actuators.items()}
        drives.sensed = kind(seen, description, params)
    return drives


def _as_sensed(actuator: Actuator) -> Actuator:
    """Return a drive with the shape of this one's friction, and with what a joint sensor sees."""
    terms = {name: getattr(actuator, f"sensed_{name}") for name in SENSED_TERMS}
    return Actuator(**terms, **{name: getattr(actuator, name) for name in FRICTION_SHAPES})

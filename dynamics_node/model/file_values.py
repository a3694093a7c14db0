"""What the description and the limits file state of each joint."""

import math
from collections.abc import Mapping
from typing import Any

from dynamics_node.model.description import Description
from dynamics_node.parameters.declaration import flatten


def from_files(
    description: Description,
    name: str,
    moveit: Mapping[str, Mapping[str, Any]],
    given: Mapping[str, Any],
) -> dict[str, Any]:
    """Return the ``actuators`` values that files state of a joint, beside ``given`` parameters."""
    joint, encoder_offset = description.joints[name], given.get("encoder_offset", 0.0)
    values = {
        "viscous_friction": joint.damping,
        "coulomb_friction": joint.friction,
        "min_position": joint.lower + encoder_offset,
        "max_position": joint.upper + encoder_offset,
        "max_velocity": joint.velocity,
        "peak_effort": joint.effort,
    }
    for other in description.joints.values():  # the leader's drive pays its followers' friction
        if other.mimic and other.mimic.leader == name:
            values["viscous_friction"] += other.mimic.multiplier**2 * other.damping
            values["coulomb_friction"] += abs(other.mimic.multiplier) * other.friction
    known = {key: x for key, x in values.items() if math.isfinite(x)}
    return known | flatten(joint.drive) | dict(moveit.get(name, {}))

"""Where each limit of a robot comes from."""

import math
from dataclasses import dataclass

from dynamics_node.model.actuators import OF_MOTOR
from dynamics_node.model.description.base import Description, StatedLimit, tightest
from dynamics_node.model.description.limits_file import FileLimits
from dynamics_node.model.file_values import stated_limits
from dynamics_node.model.transmissions import choose_transmissions
from dynamics_node.parameters.declaration import flatten
from dynamics_node.parameters.model import ALL_JOINTS, LIMIT_NAMES, ModelParameters


@dataclass(frozen=True)
class LimitSource:
    """One statement of a limit.

    Attributes:
        joint: The joint's name.
        parameter: The ``actuators`` parameter that sets this limit.
        value: As that parameter would give it.
        source: The file's element, the limits file, or the group of parameters.
        in_force: Whether the robot has this value.
    """

    joint: str
    parameter: str
    value: float
    source: str
    in_force: bool


def limit_sources(
    description: Description, joints: tuple[str, ...], parameters: ModelParameters, file: FileLimits
) -> list[LimitSource]:
    """Return every statement of a limit of ``joints``, by joint and limit."""
    found = []
    transmissions = choose_transmissions(description, joints, parameters).in_force
    for joint in joints:
        groups = {key: flatten(parameters.actuators.get(key)) for key in (ALL_JOINTS, joint)}
        if any(joint in item.joints for item in transmissions):  # those hold beside the files'
            groups = {
                group: {
                    f"{key} of the motor" if key in OF_MOTOR else key: x for key, x in own.items()
                }
                for group, own in groups.items()
            }
        given = groups[ALL_JOINTS] | groups[joint]
        in_files = stated_limits(description, joint, file, given)
        held = [limit for limit, holds in in_files if holds]
        stated = [limit for limit, _ in in_files] + [
            StatedLimit(key, value, f"actuators.{group}")
            for group, values in groups.items()
            for key, value in values.items()
            if key.startswith(LIMIT_NAMES)
        ]
        for limit in dict.fromkeys(stated):
            value = given.get(limit.parameter, tightest(limit.parameter, held))
            in_force = math.isclose(limit.value, value, rel_tol=1e-6)
            found.append(LimitSource(joint, limit.parameter, limit.value, limit.source, in_force))
    return found

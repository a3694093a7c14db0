"""Each commanded joint's drive data: the parameters, over MoveIt's limits, over the URDF."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dynamics_node.arrays import Array, frozen
from dynamics_node.errors import ParameterError
from dynamics_node.model.sources import locate
from dynamics_node.model.urdf import Description
from dynamics_node.parameters.declaration import build, flatten
from dynamics_node.parameters.model import ALL_JOINTS, ActuatorParameters, ModelParameters
from dynamics_node.text import parse_yaml, read_text

# A flag of MoveIt's file -> its keys and ours.
_MOVEIT_KEYS = {
    "has_position_limits": {"min_position": "min_position", "max_position": "max_position"},
    "has_velocity_limits": {"max_velocity": "max_velocity"},
    "has_acceleration_limits": {"max_acceleration": "max_acceleration"},
    "has_effort_limits": {"max_effort": "peak_effort"},
}


@dataclass(frozen=True, eq=False)
class Limits:
    """Joint limits, each of shape (n,), in SI units. One that nobody set is infinite."""

    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array
    peak_effort: Array
    continuous_effort: Array
    effort_rate: Array

    @classmethod
    def of(cls, actuators: Sequence[ActuatorParameters]) -> "Limits":
        """Collect the limits of resolved actuators."""
        return cls(
            lower=column(actuators, "min_position", -math.inf),
            upper=column(actuators, "max_position", math.inf),
            velocity=column(actuators, "max_velocity", math.inf),
            acceleration=column(actuators, "max_acceleration", math.inf),
            peak_effort=column(actuators, "peak_effort", math.inf),
            continuous_effort=column(actuators, "continuous_effort", math.inf),
            effort_rate=column(actuators, "max_effort_rate", math.inf),
        )


def column(actuators: Sequence[ActuatorParameters], name: str, default: float) -> Array:
    """Return one field of every actuator, shape (n,), with ``default`` where it is unset."""
    values = (getattr(actuator, name) for actuator in actuators)
    return frozen([default if value is None else value for value in values])


def resolve_actuators(
    description: Description, joints: tuple[str, ...], parameters: ModelParameters
) -> tuple[ActuatorParameters, ...]:
    """Return the data in force for each of ``joints``."""
    moveit = _moveit_limits(parameters.joint_limits_file, joints)
    resolved = []
    for name in joints:
        shared, own = (flatten(parameters.actuators.get(key)) for key in (ALL_JOINTS, name))
        if own.keys() & {"armature", "rotor_inertia"}:  # two ways to say the same thing
            shared.pop("armature", None)
            shared.pop("rotor_inertia", None)
        given = ActuatorParameters(**(shared | own))
        defaults = _urdf_defaults(description, name, given.encoder_offset or 0.0)
        actuator = replace(given, **(defaults | moveit.get(name, {}) | shared | own))
        _check(name, actuator)
        resolved.append(actuator)
    return tuple(resolved)


def _urdf_defaults(description: Description, name: str, encoder_offset: float) -> dict[str, Any]:
    joint = description.joints[name]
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
    return {key: value for key, value in values.items() if math.isfinite(value)}


def _moveit_limits(address: str, joints: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    if not address:
        return {}
    document = parse_yaml(read_text(locate(address)), address)
    table = document.get("joint_limits") if isinstance(document, Mapping) else None
    if not isinstance(table, Mapping) or not table.keys() & joints:
        raise ParameterError(
            f"{address} has no 'joint_limits:' for any of the joints {', '.join(joints)}. "
            "Give this robot's joint_limits.yaml as joint_limits_file."
        )
    limits = {}
    for name in table.keys() & joints:
        entry = table[name] if isinstance(table[name], Mapping) else {}
        for flag, keys in _MOVEIT_KEYS.items():
            if entry.get(flag) and all(entry.get(key) is None for key in keys):
                raise ParameterError(
                    f"{address}, joint '{name}': {flag} is set, but {' and '.join(keys)} "
                    "has no value. Give it, or set the flag to false."
                )
        values = {
            ours: entry.get(theirs)
            for flag, keys in _MOVEIT_KEYS.items()
            if entry.get(flag)
            for theirs, ours in keys.items()
        }
        try:
            limits[name] = flatten(build(ActuatorParameters, values))
        except ParameterError as error:
            raise ParameterError(f"{address}, joint '{name}': {error}") from error
    return limits


def _check(name: str, actuator: ActuatorParameters) -> None:
    speeds, efforts = actuator.curve_velocities or (), actuator.curve_efforts or ()
    lower, upper = actuator.min_position, actuator.max_position
    backdrive = actuator.backdrive_efficiency or actuator.efficiency or 1.0
    if actuator.armature is not None and actuator.rotor_inertia is not None:
        problem = "both armature and rotor_inertia. Keep one"
    elif lower is not None and upper is not None and lower > upper:
        problem = f"a min_position of {lower:g} above its max_position of {upper:g}. Swap them"
    elif len(speeds) != len(efforts) or len(speeds) == 1 or list(speeds) != sorted(set(speeds)):
        problem = "a bad curve. Give two or more rising curve_velocities and as many curve_efforts"
    elif (actuator.load_friction or 0.0) >= backdrive:
        problem = "a gear that locks itself. Keep load_friction below backdrive_efficiency"
    else:
        return
    raise ParameterError(f"Parameter 'actuators.{name}' has {problem}.")

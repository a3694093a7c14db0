"""Each commanded joint's drive data: parameters, over MoveIt's limits, over the description."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dynamics_node.arrays import Array, Mask, frozen
from dynamics_node.errors import InputError, ParameterError, suggestion
from dynamics_node.model.description import Description
from dynamics_node.model.description.base import Transmission
from dynamics_node.model.description.limits_file import LimitsFile
from dynamics_node.model.file_values import from_files
from dynamics_node.model.regions import reach
from dynamics_node.model.transmissions import choose_transmissions
from dynamics_node.parameters.declaration import flatten
from dynamics_node.parameters.model import ALL_JOINTS, ActuatorParameters, ModelParameters

Columns = dict[str, list[Any]]  # by name of an ``actuators`` parameter: its value for each joint
Edits = Mapping[str, Mapping[str, Any]]  # by joint: values in place of the stated parameters

# An attribute of Limits -> its parameter.
_LIMITS = {
    "lower": "min_position",
    "upper": "max_position",
    "velocity": "max_velocity",
    "acceleration": "max_acceleration",
    "peak_effort": "peak_effort",
    "continuous_effort": "continuous_effort",
    "effort_rate": "max_effort_rate",
    "deceleration": "max_deceleration",
    "jerk": "max_jerk",
    "approach_gain": "approach_gain",
    "approach_deceleration": "approach_deceleration",
    "approach_velocity_offset": "approach_velocity_offset",
    "approach_lower": "approach_lower",
    "approach_upper": "approach_upper",
    "motor_velocity": "motor_velocity",
    "motor_effort": "motor_effort",
}
_ROTOR = {"armature", "rotor_inertia"}  # two ways to say the same thing
_CURVE = {"curve_velocities", "curve_efforts"}
# In a transmission, these parameters limit the motor, beside the limit that the joint has.
OF_MOTOR = {"max_velocity": "motor_velocity", "peak_effort": "motor_effort"}


@dataclass(frozen=True)
class Actuator(ActuatorParameters):
    """All that is stated of a joint and its drive. Effort and velocity limits are the joint's.

    Attributes:
        motor_velocity: The limit of a drive in a transmission, at its gear's output.
        motor_effort: Likewise.
        joint_side: The damping, friction and armature that stay at the joint of such a drive.
    """

    motor_velocity: float | None = None
    motor_effort: float | None = None
    joint_side: "Actuator | None" = None


@dataclass(frozen=True, eq=False)
class Limits:
    """Joint limits, each of shape (n,), in SI units. One that nobody set is infinite.

    In a transmission, ``continuous_effort``, ``effort_rate`` and ``motor_*`` are those of drive i,
    at its gear's output. ``velocity`` and ``peak_effort`` are then the joint's own, or what the
    motors give to this joint alone if that is less; staying within them does not suffice.
    """

    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array
    peak_effort: Array
    continuous_effort: Array
    effort_rate: Array
    deceleration: Array
    jerk: Array
    approach_gain: Array
    approach_deceleration: Array
    approach_velocity_offset: Array  # zero unless set
    approach_lower: Array
    approach_upper: Array
    motor_velocity: Array  # infinite outside transmissions
    motor_effort: Array

    def __post_init__(self) -> None:
        vars(self).update({kind: frozen(values) for kind, values in vars(self).items()})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(vars(self).values())  # or a pickle's arrays would be writable

    @classmethod
    def of(cls, actuators: Sequence[Actuator]) -> "Limits":
        """Collect the limits of resolved actuators."""
        unset = dict.fromkeys(_LIMITS, math.inf) | {"lower": -math.inf}
        unset |= {"approach_lower": -math.inf, "approach_velocity_offset": 0.0}
        return cls(**{kind: column(actuators, _LIMITS[kind], unset[kind]) for kind in _LIMITS})

    def updated(self, changes: Mapping[str, ArrayLike]) -> "Limits":
        """Return these limits with ``changes``: one value for all joints, or shape (n,)."""
        arrays, count = {kind: frozen(values) for kind, values in changes.items()}, len(self.lower)
        for kind, values in arrays.items():
            if kind not in _LIMITS:
                raise InputError(f"There is no limit '{kind}'. {suggestion(kind, _LIMITS)}")
            if values.shape not in ((), (count,)) or np.isnan(values).any():
                raise InputError(f"The limit '{kind}' is {values}. Give one number, or {count}.")
        return replace(self, **{kind: np.full(count, values) for kind, values in arrays.items()})

    def drive_effort(self, coupled: Mask) -> Array:
        """Return the most that each drive gives, of which some are ``coupled``."""
        return np.where(coupled, self.motor_effort, np.minimum(self.peak_effort, self.motor_effort))

    def columns(self) -> Columns:
        """Return the parameters that would give these limits."""
        return {name: getattr(self, kind).tolist() for kind, name in _LIMITS.items()}


def column(actuators: Sequence[ActuatorParameters], name: str, default: float) -> Array:
    """Return one field of every actuator, shape (n,), with ``default`` where it is unset."""
    values = (getattr(actuator, name) for actuator in actuators)
    return frozen([default if value is None else value for value in values])


def resolve_actuators(
    description: Description, joints: tuple[str, ...], parameters: ModelParameters, file: LimitsFile
) -> dict[str, Actuator]:
    """Return the data that is stated for each of ``joints``."""
    moveit, resolved = file.limits(description, joints), {}
    transmissions = choose_transmissions(description, joints, parameters).in_force
    motors = {
        name: x for item in transmissions for name, x in zip_longest(item.joints, item.drives)
    }
    for name in joints:
        shared, own = (flatten(parameters.actuators.get(key)) for key in (ALL_JOINTS, name))
        given = _overridden(shared, own)
        defaults = from_files(description, name, moveit, given)
        if name in motors:
            resolved[name] = _in_transmission(defaults, flatten(motors[name]), given)
        else:
            resolved[name] = Actuator(**_overridden(defaults, given))
        _check(name, resolved[name])
    for item in transmissions:
        resolved |= _within_motors(item, [resolved[name] for name in item.joints])
    return resolved


def _in_transmission(
    joint: dict[str, Any], drive: dict[str, Any], given: dict[str, Any]
) -> Actuator:
    """Return an actuator from what files say of ``joint`` and ``drive``, and from parameters."""
    stated = Actuator(**joint)
    reflected = (stated.rotor_inertia or 0.0) * (stated.gear_ratio or 1.0) ** 2
    terms = {
        "viscous_friction": stated.viscous_friction,
        "coulomb_friction": stated.coulomb_friction,
        "armature": (stated.armature or 0.0) + reflected,
    }
    staying: dict[str, Any] = {k: x for k, x in _overridden(terms, given).items() if k not in given}
    values = {key: x for key, x in joint.items() if key not in {*terms, *_ROTOR}}
    values |= {OF_MOTOR.get(key, key): x for key, x in _overridden(drive, given).items()}
    return Actuator(**values, joint_side=Actuator(**staying) if any(staying.values()) else None)


def _within_motors(item: Transmission, actuators: list[Actuator]) -> dict[str, Actuator]:
    """Lower each joint's speed and effort limit to the most that the motors can give it."""
    matrix = np.reshape(item.matrix, (len(actuators), -1))
    changes: list[dict[str, Any]] = [{} for _ in actuators]
    for key, shares in (("max_velocity", np.linalg.inv(matrix)), ("peak_effort", matrix.T)):
        most = reach(shares, column(actuators, OF_MOTOR[key], math.inf))
        for own, x in zip(changes, np.minimum(most, column(actuators, key, math.inf)), strict=True):
            own[key] = float(x) if x < math.inf else None
    changed = zip(item.joints, actuators, changes, strict=True)
    return {name: replace(actuator, **own) for name, actuator, own in changed}


def kept_edits(
    joints: Sequence[str], stated: Columns, now: Columns, named: set[str], new: ModelParameters
) -> Edits:
    """Return the values that differ from those stated, unless one of ``named`` replaces them."""
    edits: dict[str, dict[str, Any]] = {joint: {} for joint in joints}
    for key, values in now.items():
        groups = (_ROTOR, _CURVE, *map(set, OF_MOTOR.items()))
        keys = next((group for group in groups if key in group), {key})
        for joint, before, value in zip(joints, stated[key], values, strict=True):
            if repr(value) == repr(before):  # as text, NaN equals NaN
                continue
            has_own = keys & flatten(new.actuators.get(joint)).keys()
            owners = [joint] if has_own else [joint, ALL_JOINTS]
            if not any(f"actuators.{owner}.{x}" in named for owner in owners for x in keys):
                edits[joint] |= {key: value} | ({"rotor_inertia": None} if keys is _ROTOR else {})
    return edits


def _overridden(values: Mapping[str, Any], by: dict[str, Any]) -> dict[str, Any]:
    dropped = _ROTOR if _ROTOR & by.keys() else ()
    return {key: value for key, value in values.items() if key not in dropped} | by


def _check(name: str, actuator: ActuatorParameters) -> None:
    speeds, efforts = actuator.curve_velocities or (), actuator.curve_efforts or ()
    lower, upper = actuator.min_position, actuator.max_position
    first, last = actuator.approach_lower, actuator.approach_upper
    backdrive = actuator.backdrive_efficiency or actuator.efficiency or 1.0
    if actuator.armature is not None and actuator.rotor_inertia is not None:
        problem = "both armature and rotor_inertia. Keep one"
    elif lower is not None and upper is not None and lower > upper:
        problem = f"a min_position of {lower:g} above its max_position of {upper:g}. Swap them"
    elif len(speeds) != len(efforts) or len(speeds) == 1 or list(speeds) != sorted(set(speeds)):
        problem = "a bad curve. Give two or more rising curve_velocities and as many curve_efforts"
    elif first is not None and last is not None and first > last:
        problem = "an approach_lower above its approach_upper. Swap them"
    elif actuator.approach_velocity_offset and actuator.approach_deceleration is None:
        problem = "an approach_velocity_offset but no approach_deceleration. Give both"
    elif actuator.presliding_share and actuator.presliding_distance is None:
        problem = "a presliding_share but no presliding_distance. Give both"
    elif (actuator.load_friction or 0.0) >= backdrive:
        problem = "a gear that locks itself. Keep load_friction below backdrive_efficiency"
    else:
        return
    raise ParameterError(f"Parameter 'actuators.{name}' has {problem}.")

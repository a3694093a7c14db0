"""What a twin's format cannot hold. It is kept in one element of the file, which only we read."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dynamics_node.errors import DynamicsError, ModelError
from dynamics_node.model.description.base import (
    LIMITS,
    OWN_LIMIT,
    TERMS,
    Description,
    Joint,
    Link,
    StatedLimit,
    Transmission,
)
from dynamics_node.parameters.declaration import Names, Numbers, build, flatten, parameter
from dynamics_node.parameters.model import LIMIT_NAMES, ActuatorParameters, TransmissionParameters

VERSION = 1

_REPLACES = "replaces."


@dataclass(frozen=True)
class Extras:
    """Values that replace the file's own. The element holds them as JSON, by dotted name.

    ``replaces.<name>`` is what the file had there. Once the user edits that, the edit holds.
    """

    format_version: int = parameter(VERSION, "Of this element.", minimum=1, maximum=VERSION)
    gravity: Numbers | None = parameter(None, "As the parameter.", lengths=(3,))
    tool_frame: str = parameter("", "As the parameter.")
    joints: Names = parameter((), "As the parameter.")
    locked_positions: Mapping[str, float] = parameter({}, "As the parameter.")
    carried: Names = parameter((), "Which of tool and payload are in the links' masses.")
    links: Mapping[str, Numbers] = parameter({}, "Mass, centre and inertia.", lengths=(10,))
    actuators: Mapping[str, ActuatorParameters] = field(default_factory=dict)  # of joints
    transmissions: Mapping[str, TransmissionParameters] = field(default_factory=dict)
    motors: Mapping[str, ActuatorParameters] = field(default_factory=dict)  # in transmissions


def extras_text(values: Mapping[str, Any], written: Description) -> str:
    """Return the element's text for values by dotted name, beside the ``written`` file's own."""
    replaced = {_REPLACES + name: own for name in values if (own := _own(written, name))}
    entries = {"format_version": VERSION, **values, **replaced}
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in entries.items())
    return "{\n" + ",\n".join(lines) + "\n}" if values else ""


def valid_extras(text: str, written: Description) -> dict[str, Any]:
    """Return the values in the element's text, but for those that an edit has overtaken."""
    try:
        values = dict(json.loads(text or "{}"))
        return {
            name: value
            for name, value in values.items()
            if not name.startswith(_REPLACES)
            and _is_same(_own(written, name), values.get(_REPLACES + name, []))
        }
    except (ValueError, TypeError, RecursionError) as error:
        raise ModelError(
            f"its dynamics_node element is damaged: {error}. Export it again."
        ) from error


def _own(written: Description, name: str) -> list[float]:
    """Return what the file itself states in the place of one of the extras, if anything."""
    group, _, rest = name.partition(".")
    owner, _, key = rest.rpartition(".")
    own: Sequence[float] = ()
    if group == "gravity":
        own = written.gravity or ()
    elif group == "links" and rest in written.links:
        own = written.links[rest].numbers
    elif group == "actuators" and (joint := written.joints.get(owner)):
        own = [getattr(joint, TERMS[key]) if key in TERMS else joint.tightest(key)]
    elif group == "motors":
        own = [getattr(written.motors.get(owner), key, None) or 0.0]
    return [float(f"{x:.10g}") for x in own] if any(own) and np.isfinite(own).all() else []


def _is_same(one: Sequence[float], other: Sequence[float]) -> bool:
    return len(one) == len(other) and np.allclose(one, other, rtol=1e-6, atol=1e-9)


def with_extras(description: Description, text: str) -> Description:
    """Return a description with the values in the element's text."""
    try:
        extras: Extras = build(Extras, valid_extras(text, description))
    except DynamicsError as error:
        raise ModelError(
            f"in its dynamics_node element: {error} Is it from a newer release?"
        ) from error
    links, joints = dict(description.links), dict(description.joints)
    named = {*extras.joints, *extras.locked_positions, *extras.actuators, *extras.motors}
    if unknown := sorted((named - joints.keys()) | (extras.links.keys() - links.keys())):
        raise ModelError(
            f"its dynamics_node element names '{unknown[0]}', which is gone. Correct it."
        )
    links |= {name: Link(x[0], x[1:4], x[4:]) for name, x in extras.links.items()}
    joints |= {name: _joint(joints[name], flatten(x)) for name, x in extras.actuators.items()}
    stated = [Transmission(name, x.joints, x.matrix) for name, x in extras.transmissions.items()]
    return replace(
        description,
        links=links,
        joints=joints,
        effort_joints=extras.joints or description.effort_joints,
        transmissions=tuple(
            _with_motors(x, extras.motors) for x in stated or description.transmissions
        ),
        gravity=extras.gravity or description.gravity,
        standing={**description.standing, **extras.locked_positions},
        tool_frame=extras.tool_frame or description.tool_frame,
        carried=extras.carried,
    )


def _joint(joint: Joint, values: dict[str, Any]) -> Joint:
    limits = {key: values.pop(key) for key in list(values) if key.startswith(LIMIT_NAMES)}
    own = {name: limits.pop(key) for key, name in LIMITS.items() if key in limits}
    replaced = {*limits, *(key for key, name in LIMITS.items() if name in own)}
    kept = [limit for limit in joint.limits if limit.parameter not in replaced]
    added = [StatedLimit(key, x, OWN_LIMIT) for key, x in limits.items()]
    drive = replace(joint.drive or ActuatorParameters(), **values)
    return replace(joint, **own, limits=(*kept, *added), drive=drive)


def _with_motors(item: Transmission, motors: Mapping[str, ActuatorParameters]) -> Transmission:
    stated = item.drives or (ActuatorParameters(),) * len(item.joints)
    pairs = zip(item.joints, stated, strict=True)
    return replace(item, drives=tuple(replace(x, **flatten(motors.get(name))) for name, x in pairs))

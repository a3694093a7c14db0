"""From a fit's estimate to a robot, with the description and parameters that users get."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dynamics_node.arrays import Mask
from dynamics_node.identification.fitting.bodies import with_links
from dynamics_node.identification.fitting.drive_model import NO_DISTANCE, SIZES, stated_terms
from dynamics_node.identification.fitting.estimator import Estimate, Estimator
from dynamics_node.model.description.base import TERMS, Transmission
from dynamics_node.model.drives.base import as_plain_friction
from dynamics_node.model.learned import DRIVE_TERMS
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.model import SENSED_TERMS

_LEAST_SHARE = 1e-3  # of presliding
_STICKING = 1e-4  # [rad or m] in place of no distance, at which encoder noise would turn friction


def fitted_robot(estimator: Estimator, estimate: Estimate) -> Robot:
    """Return the fitted robot, loaded from text and parameters as any user of it will."""
    robot = estimator.robot
    links = {
        body.link: body.changed(x)
        for body, x in zip(estimator.bodies, estimate.bodies, strict=True)
    }
    changes = as_parameters(robot.drives.transmissions)  # the fitted values are their motors'
    dynamics = {}
    led = {joint.mimic.leader for joint in robot.description.joints.values() if joint.mimic}
    for index, name in enumerate(robot.joints):
        values = _drive_values(robot, estimate, index)
        if robot.parameters.effort_source == "joint_sensor":
            values = _behind_sensor(robot, index, values)
        values = _as_stated(robot, index, values)
        changes |= {f"actuators.{name}.{key}": value for key, value in values.items()}
        # A leader's friction includes that of its followers, and a coupled motor's is no joint's.
        if name not in led and not robot.drives.coupled[index]:
            dynamics[name] = _as_dynamics(values)
    return with_links(robot, links, {name: x for name, x in dynamics.items() if x}, changes)


def as_parameters(transmissions: Sequence[Transmission]) -> dict[str, Any]:
    """Return the parameters that state these transmissions."""
    return {
        f"transmissions.{item.name}": {"joints": item.joints, "matrix": item.matrix}
        for item in transmissions
    }


def at_motors(robot: Robot, terms: Sequence[str], fitted: Mask) -> Robot:
    """Move ``terms`` from coupled joints to the motors that are ``fitted``, as the result will."""
    side, drives = robot.drives.joint_side, robot.drives.folded()
    if side is None or robot.parameters.effort_source == "joint_sensor":
        return robot
    changes = {
        f"actuators.{robot.joints[index]}.{key}": value
        for index in np.flatnonzero(drives.coupled & fitted).tolist()
        for key, value in _as_stated(robot, index, {
            term: float(getattr(drives, term)[index]) for term in DRIVE_TERMS if term in terms
        }).items()
    }  # fmt: skip
    return robot.with_parameters(changes)


def _drive_values(robot: Robot, estimate: Estimate, drive: int) -> dict[str, float]:
    """Return the ``actuators`` parameters that the fit found for one drive."""
    terms = {name: float(values[drive]) for name, values in estimate.terms.items()}
    values = {key: terms[key] for key, x in estimate.deviations.items() if np.isfinite(x[drive])}
    if gain := values.pop("gain", None):
        values |= {x: values[x] / gain for x in SIZES if x in values and x != "load_friction"}
        values["torque_constant"] = robot.drives.torque_constant[drive] / gain
    if "coulomb_friction" not in values:
        return values
    values = {key: x for key, x in values.items() if not key.startswith("presliding")}
    values["friction_velocity"], share = terms["friction_velocity"], terms["presliding_share"]
    if share > _LEAST_SHARE and terms["coulomb_friction"] + terms["load_friction"] > 1e-9:
        distance = terms["presliding_distance"]
        values["presliding_distance"] = _STICKING if distance == NO_DISTANCE else distance
        values["presliding_share"] = share
    elif robot.drives.remembered_share[drive]:
        values["presliding_share"] = 0.0
    return values


def _as_dynamics(values: dict[str, Any]) -> dict[str, float]:
    """Return the description's ``damping`` and ``friction``, for programs that read only that."""
    saturation = values.get("saturating_friction", 0.0), values.get("saturation_velocity", 1.0)
    return {
        TERMS[key]: float(f"{values[key] + more:.6g}")
        for key, more in as_plain_friction(*saturation).items()
        if key in values
    }


def _behind_sensor(robot: Robot, drive: int, seen: dict[str, float]) -> dict[str, float]:
    """Return the parameters of a drive of which a joint sensor has ``seen`` these terms.

    What the parameters state of the drive may be hidden from the sensor, so it stays, and is only
    raised to what was seen. Any other value gives way to the measured one.
    """
    stated, values = stated_terms(robot, drive), {}
    for key, x in seen.items():
        if key in SENSED_TERMS:
            values[f"sensed_{key}"] = x
        own = getattr(robot.drives, key)[drive]
        hidden = key in stated or key == "armature"
        if key not in SENSED_TERMS or not hidden or (x > own and key != "effort_offset"):
            values[key] = x
    return values


def _as_stated(robot: Robot, joint: int, values: dict[str, float]) -> dict[str, float]:
    """Round a drive's values, and give its rotor in the terms that the parameters use."""
    own = robot.parameters.actuators.get(robot.joints[joint])
    if "armature" in values and own and own.rotor_inertia is not None:
        values["rotor_inertia"] = values.pop("armature") / robot.drives.gear_ratio[joint] ** 2
    return {key: float(f"{round(value, 12) + 0.0:.6g}") for key, value in values.items()}

"""A robot as it is now, in the terms of a description: parameters, loads and all."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pinocchio as pin

from dynamics_node.model.actuators import OF_MOTOR
from dynamics_node.model.description.base import (
    LIMITS,
    OWN_LIMIT,
    TERMS,
    ZERO,
    Description,
    Joint,
    Link,
    StatedLimit,
)
from dynamics_node.model.description.placement import joined, moved, placement
from dynamics_node.model.drives.base import as_plain_friction
from dynamics_node.model.file_values import followers_of
from dynamics_node.model.robot import Robot
from dynamics_node.model.selection import standing_positions
from dynamics_node.parameters.model import FRICTION_VELOCITY, ActuatorParameters

DriveValues = dict[tuple[str, str, str], Any]  # by "actuators" or "motors", joint and parameter

_RATES = {f"max_{name}": name for name in ("acceleration", "deceleration", "jerk")}
# Each follows from another unless it is set.
_FOLLOWS = {"backdrive_efficiency": "efficiency", "measurement_sign": "sign"}


def in_force(robot: Robot, notes: list[tuple[str, str]]) -> Description:
    """Return a description with the robot's masses, limits, losses, rotors and transmissions."""
    description, values = robot.description, _with_plain_friction(robot)
    joints = dict(description.joints)
    for name in robot.joints:
        joints |= _driven(
            description, name, {k[2]: x for k, x in values.items() if k[:2] == ("actuators", name)}
        )
    motors = {
        name: ActuatorParameters(
            **{k[2]: x for k, x in values.items() if k[:2] == ("motors", name)}
        )
        for name in robot.joints
    }
    transmissions = []
    for item in robot.drives.transmissions:
        names = tuple(name for name in joints if name in item.joints)  # in the file's order
        rows = [robot.joints.index(name) for name in names]
        matrix = tuple(robot.drives.matrix[rows][:, rows].ravel().tolist())
        drives = tuple(motors[name] for name in names)
        transmissions.append(replace(item, joints=names, matrix=matrix, drives=drives))
    standing = standing_positions(description, robot.parameters)
    standing |= zip(
        robot.parameters.measured_joints, robot.measured_positions.tolist(), strict=True
    )
    free = (name for name, x in joints.items() if x.movable and not x.mimic)
    links, carried = dict(description.links), list(description.carried)
    for role, load in (("tool", robot.parameters.tool), ("payload", robot.payload)):
        if load.mass:
            link, pose = carrying_link(robot, load.frame or robot.tool_frame)
            links[link] = joined([links[link], moved(Link.of(load), pose)])
            notes.append((f"The {role}'s {load.mass:.4g} kg is part of link {{}}.", link))
            carried.append(role)
    return replace(
        description,
        links=links,
        joints=joints,
        effort_joints=robot.joints,
        transmissions=tuple(transmissions),
        gravity=tuple(robot.parameters.gravity),
        standing={name: standing.get(name, 0.0) for name in free if name not in robot.joints},
        tool_frame=robot.tool_frame,
        carried=tuple(dict.fromkeys(carried)),
    )


def joint_values(joint: Joint) -> dict[str, float]:
    """Return what :meth:`Format.write` takes for a joint."""
    limits = {name: joint.tightest(key) for key, name in (LIMITS | _RATES).items()}
    values = {name: getattr(joint, name) for name in TERMS.values()} | limits
    return {name: value for name, value in values.items() if math.isfinite(value)}


def drive_values(robot: Robot) -> DriveValues:
    """Return the limits and drive data that are set: those of joints, and of coupled motors."""
    drives, values = robot.drives, {}
    columns = robot.limits.columns() | drives.columns()
    for index, joint in enumerate(robot.joints):
        own = {key: column[index] for key, column in columns.items()}
        own = {key: x for key, x in own.items() if key not in _FOLLOWS or x != own[_FOLLOWS[key]]}
        if drives.coupled[index]:
            for key in TERMS:
                values["motors", joint, key] = own[key]
                own[key] = (
                    float(getattr(drives.joint_side, key)[index]) if drives.joint_side else 0.0
                )
            values |= {("motors", joint, key): own.pop(name) for key, name in OF_MOTOR.items()}
            values["motors", joint, "gear_ratio"] = own.pop("gear_ratio")
        values |= {("actuators", joint, key): x for key, x in own.items()}
    return {
        key: x for key, x in values.items() if (math.isfinite(x) if isinstance(x, float) else x)
    }


def _with_plain_friction(robot: Robot) -> DriveValues:
    """Return :func:`drive_values` with what stands in for saturating friction in other programs."""
    drives, values = robot.drives, drive_values(robot)
    plain = as_plain_friction(drives.saturating_friction, drives.saturation_velocity)
    for index in np.flatnonzero(drives.saturating_friction):
        group = "motors" if drives.coupled[index] else "actuators"
        for key, more in plain.items():
            values[group, robot.joints[index], key] += float(more[index])
    return values


def _driven(description: Description, name: str, values: dict[str, Any]) -> dict[str, Joint]:
    """Return a commanded joint with its ``actuators`` values, and the joints that mimic it."""
    followers = {x.name: (x, mimic.multiplier) for x, mimic in followers_of(description, name)}
    changes: dict[str, dict[str, Any]] = {key: {} for key in (name, *followers)}
    for key, term in TERMS.items():
        power = 1 if term == "friction" else 2
        theirs = sum(abs(ratio) ** power * getattr(x, term) for x, ratio in followers.values())
        if theirs > values[key] * (1 + 1e-12):  # the parameter stands for them all
            theirs = 0.0
            for follower in followers:
                changes[follower][term] = 0.0
        changes[name][term] = max(float(f"{values[key] - theirs:.14g}"), 0.0)
    for key, limit in LIMITS.items():
        shift = values["encoder_offset"] * key.endswith("_position")
        changes[name][limit] = values.get(key, -math.inf if limit == "lower" else math.inf) - shift
    rates = (StatedLimit(key, values[key], OWN_LIMIT) for key in _RATES if key in values)
    changes[name]["limits"] = tuple(rates)
    if (width := values["friction_velocity"]) != FRICTION_VELOCITY:
        changes[name]["drive"] = ActuatorParameters(friction_velocity=width)
    return {key: replace(description.joints[key], **own) for key, own in changes.items()}


def carrying_link(robot: Robot, frame: str) -> tuple[str, pin.SE3]:
    """Return the heaviest link that is fixed to ``frame``, and the frame's pose in it."""
    description, poses = robot.description, {frame: placement(ZERO, ZERO)}  # of the frame in each
    fixed = [joint for joint in description.joints.values() if not joint.movable]
    while reached := [x for x in fixed if (x.parent in poses) != (x.child in poses)]:
        for joint in reached:
            step = placement(joint.xyz, joint.rpy)
            if joint.child in poses:
                poses[joint.parent] = step * poses[joint.child]
            else:
                poses[joint.child] = step.inverse() * poses[joint.parent]
    link = max(poses, key=lambda name: description.links[name].mass)
    return link, poses[link]

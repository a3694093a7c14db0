"""MJCF's actuators and fixed tendons, as drives of single joints or as transmissions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.description.base import Description, Mimic, Transmission, named_together
from dynamics_node.model.description.mjcf.compiling import Model, library
from dynamics_node.model.description.mjcf.fields import control_of, field, is_off, names
from dynamics_node.parameters.model import ActuatorParameters

Row = dict[str, float]  # by joint that mimics no other: how far a drive turns with it
LeftOut = list[tuple[str, str]]


@dataclass
class _Drive:
    """All that acts on one joint's or tendon's position, in the units of that position."""

    name: str
    row: Row
    on_joint: bool
    effort: float = 0.0  # zero without an actuator
    gear: float = 1.0
    armature: float = 0.0
    damping: float = 0.0
    friction: float = 0.0

    def take(self, other: "_Drive") -> None:
        """Add a drive whose row is a multiple of this one's."""
        joint = next(iter(self.row))
        ratio = abs(other.row[joint] / self.row[joint])
        self.gear = self.gear if self.effort else ratio * other.gear
        self.effort += ratio * other.effort
        self.friction += ratio * other.friction
        self.armature += ratio**2 * other.armature
        self.damping += ratio**2 * other.damping


def with_drives(description: Description, model: Model) -> Description:
    """Return the description with the effort limits, rotors and losses of the model's drives."""
    left_out: LeftOut = []
    drives = _merged(_drives(description, model, left_out))
    joints, transmissions = dict(description.joints), []
    for group in _groups(description, drives):
        own = [drive for drive in drives if drive.row.keys() <= set(group)]
        if transmission := _transmission(group, own):
            transmissions.append(transmission)
            drives = [drive for drive in drives if drive not in own]
            if sum(drive.effort > 0 for drive in own) < len(group):
                left_out += [
                    ("{} have fewer actuators than joints; all count as driven.", x) for x in group
                ]
    for drive in drives:
        if len(drive.row) > 1:
            sentence = (
                "The tendon {} is left out: its joints have more drives than they can tell apart."
            )
            left_out.append((sentence, drive.name))
            continue
        joint = joints[next(iter(drive.row))]
        total = _Drive(joint.name, {joint.name: 1.0}, on_joint=True)
        total.take(drive)
        joints[joint.name] = replace(
            joint,
            effort=total.effort or math.inf,
            armature=joint.armature + total.armature,
            damping=joint.damping + total.damping,
            friction=joint.friction + total.friction,
            drive=_parameters(gear_ratio=total.gear if total.gear != 1 else 0.0),
        )
    reached = {name for x in drives if x.effort for name in x.row}
    reached |= {name for item in transmissions for name in item.joints}
    for name in description.effort_joints:
        if len(model.actuator_trntype) and name not in reached:
            left_out.append(("No actuator drives {}, which counts as driven all the same.", name))
    for index, name in enumerate(names(model, "joint")):
        if model.jnt_actfrclimited[index] and name in joints:
            most = _magnitude(model.jnt_actfrcrange[index], name, left_out)
            joints[name] = replace(joints[name], effort=min(most, joints[name].effort))
    unmodelled = (*description.unmodelled, *named_together(left_out))
    return replace(
        description, joints=joints, transmissions=tuple(transmissions), unmodelled=unmodelled
    )


def tendon_row(model: Model, tendon: int) -> Row:
    """Return the coefficients of a fixed tendon by joint; a spatial one has none."""
    first = model.tendon_adr[tendon]
    row: Row = {}
    for wrap in range(first, first + model.tendon_num[tendon]):
        if model.wrap_type[wrap] == int(library().mjtWrap.mjWRAP_JOINT):
            name = model.joint(model.wrap_objid[wrap]).name
            row[name] = row.get(name, 0.0) + float(model.wrap_prm[wrap])
    return row


def _drives(description: Description, model: Model, left_out: LeftOut) -> Iterator[_Drive]:
    """Yield a drive for each joint and tendon that something acts on."""
    kinds, damps = library().mjtTrn, not is_off(model, "DAMPER", "PASSIVE")
    joints = [_Drive(name, {name: 1.0}, on_joint=True) for name in names(model, "joint")]
    tendons = [
        _Drive(
            name,
            tendon_row(model, index),
            on_joint=False,
            armature=float(field(model, "tendon_armature", index)[0]),
            damping=float(model.tendon_damping[index]) * damps,
            friction=float(model.tendon_frictionloss[index]) * (not is_off(model, "FRICTIONLOSS")),
        )
        for index, name in enumerate(names(model, "tendon"))
    ]
    targets = {int(kinds.mjTRN_JOINT): joints, int(kinds.mjTRN_JOINTINPARENT): joints}
    targets[int(kinds.mjTRN_TENDON)] = tendons
    for index, name in enumerate(names(model, "actuator")):
        gear, kind = abs(float(model.actuator_gear[index][0])), int(model.actuator_trntype[index])
        if kind not in targets:
            left_out.append(("The actuator {} is left out: it is on no joint or tendon.", name))
        elif gear and not model.opt.disableactuator >> max(model.actuator_group[index], 0) & 1:
            target = targets[kind][model.actuator_trnid[index, 0]]
            target.gear = target.gear if target.effort else gear
            target.effort += gear * _force_limit(model, index, name, left_out)
            target.armature += gear**2 * float(field(model, "actuator_armature", index)[0])
            target.damping += gear**2 * float(field(model, "actuator_damping", index)[0]) * damps
    for index, tendon in enumerate(tendons):
        if field(model, "tendon_actfrclimited", index)[0] and tendon.effort:
            most = _magnitude(model.tendon_actfrcrange[index], tendon.name, left_out)
            tendon.effort = min(tendon.effort, most)
    for drive in (*joints, *tendons):
        if drive.effort or drive.armature or drive.damping or drive.friction:
            if row := _by_leader(description, drive.row):
                yield replace(drive, row=row)
            else:
                sentence = (
                    "What drives or damps {} is left out: it is no hinge, slide or fixed tendon."
                )
                left_out.append((sentence, drive.name))


def _force_limit(model: Model, index: int, name: str, left_out: LeftOut) -> float:
    """Return the most force of an actuator: by its force range, or a motor's control range."""
    mujoco, most = library(), math.inf
    if model.actuator_forcelimited[index]:
        most = _magnitude(model.actuator_forcerange[index], name, left_out)
    gain = mujoco.mjtGain(int(model.actuator_gaintype[index])).name
    if gain in ("mjGAIN_MUSCLE", "mjGAIN_DCMOTOR", "mjGAIN_USER"):
        left_out.append(
            ("Of the actuator {}, only forcerange is read. Set its motor's data.", name)
        )
    integrates = model.actuator_dyntype[index] == int(mujoco.mjtDyn.mjDYN_INTEGRATOR)
    control = control_of(model, index)
    is_motor = gain == "mjGAIN_FIXED" and not model.actuator_biastype[index] and not integrates
    if is_motor and model.actuator_ctrllimited[control] and not is_off(model, "CLAMPCTRL"):
        forces = model.actuator_gainprm[index, 0] * model.actuator_ctrlrange[control]
        most = min(most, _magnitude(np.sort(forces), name, left_out))
    return most


def _magnitude(bounds: Array, name: str, left_out: LeftOut) -> float:
    """Return the limit that holds in both directions."""
    most = min(-float(bounds[0]), float(bounds[1]))
    if most > 0:
        return most
    left_out.append(("{} can push only one way, and is taken to push both ways.", name))
    return float(np.abs(bounds).max()) or math.inf


def _by_leader(description: Description, row: Row) -> Row:
    led: Row = {}
    for name, coefficient in row.items():
        if name in description.joints and (joint := description.joints[name]).movable:
            mimic = joint.mimic or Mimic(name, 1.0, 0.0)
            led[mimic.leader] = led.get(mimic.leader, 0.0) + coefficient * mimic.multiplier
    return {name: x for name, x in led.items() if abs(x) > 1e-12}


def _merged(drives: Iterator[_Drive]) -> list[_Drive]:
    """Return the drives, with those that always turn together as one."""
    merged: dict[tuple[tuple[str, float], ...], _Drive] = {}
    for drive in drives:
        row = sorted(drive.row.items())
        direction = tuple((name, round(x / row[0][1], 12)) for name, x in row)
        if merged.setdefault(direction, drive) is not drive:
            merged[direction].take(drive)
    return list(merged.values())


def _groups(description: Description, drives: list[_Drive]) -> list[list[str]]:
    """Return the sets of joints that tendons connect, each in the file's order."""
    groups: list[set[str]] = []
    for joints in (set(drive.row) for drive in drives if len(drive.row) > 1):
        touched = [group for group in groups if group & joints]
        groups = [group for group in groups if group not in touched] + [joints.union(*touched)]
    return [[name for name in description.joints if name in group] for group in groups]


def _transmission(joints: list[str], drives: list[_Drive]) -> Transmission | None:
    """Give each joint its own actuator, or else the next tendon; None if they do not fit."""
    own = {next(iter(drive.row)): drive for drive in drives if drive.on_joint}
    tendons = [drive for drive in drives if not drive.on_joint]
    waiting = iter(tendons)
    chosen = [own.get(x) or next(waiting, _Drive(x, {x: 1.0}, on_joint=True)) for x in joints]
    matrix = np.array([[drive.row.get(name, 0.0) for name in joints] for drive in chosen])
    if len(drives) > len(joints) or np.linalg.matrix_rank(matrix) < len(joints):
        return None
    values = (
        _parameters(
            peak_effort=x.effort,
            gear_ratio=x.gear if x.gear != 1 else 0.0,
            armature=x.armature,
            viscous_friction=x.damping,
            coulomb_friction=x.friction,
        )
        for x in chosen
    )
    return Transmission(
        tendons[0].name, tuple(joints), tuple(matrix.ravel().tolist()), tuple(values)
    )


def _parameters(**values: float) -> ActuatorParameters:
    """Return the values that say something: neither zero nor infinite."""
    stated: dict[str, Any] = {key: x for key, x in values.items() if 0 < x < math.inf}
    return ActuatorParameters(**stated)

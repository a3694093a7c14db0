"""The bodies and joints of a compiled MJCF model, as a description."""

import math
from dataclasses import replace

import numpy as np
import pinocchio as pin

from dynamics_node.arrays import Array
from dynamics_node.model.description.assembly import Assembly, Freedom, is_upright
from dynamics_node.model.description.base import Description, Joint, Link, describe, named_together
from dynamics_node.model.description.mjcf.compiling import Model
from dynamics_node.model.description.mjcf.drives import with_drives
from dynamics_node.model.description.mjcf.equalities import equalities
from dynamics_node.model.description.mjcf.fields import (
    BALL,
    FREE,
    SLIDE,
    check_numbers,
    is_off,
    names,
    unread,
)
from dynamics_node.model.description.placement import moved, quaternion_rotation

_TOOL_SITES = ("attachment_site", "gripperframe")  # of MuJoCo Menagerie's arms, and of the SO-101


def described(model: Model) -> Description:
    """Return the robot in a model. Sites become links; loose objects are left out."""
    check_numbers(model)
    bodies, joints = names(model, "body"), names(model, "joint")
    kept, loose = _robot_bodies(model)
    rules = equalities(model)
    tree = Assembly({*bodies, *joints})
    for body in kept:
        inertia = np.diag(model.body_inertia[body])[np.triu_indices(3)]
        principal = Link(float(model.body_mass[body]), inertia=tuple(inertia.tolist()))
        center = pose_of(model.body_ipos[body], model.body_iquat[body])
        tree.links[bodies[body]] = moved(principal, center) if principal.mass else Link()
        if body != kept[0]:
            own = np.flatnonzero(model.jnt_bodyid == body).tolist()
            freedoms = [_freedom(model, x, joints[x]) for x in own]
            pose = pose_of(model.body_pos[body], model.body_quat[body])
            tree.attach(bodies[model.body_parentid[body]], bodies[body], pose, freedoms)
    for site in map(model.site, range(model.nsite)):
        if site.name and site.bodyid[0] in kept:
            pose = pose_of(site.pos, site.quat)
            tree.attach(bodies[site.bodyid[0]], tree.new_name(site.name), pose, ())
    mimicking = [replace(joint, mimic=rules.mimics.get(joint.name)) for joint in tree.joints]
    title = model.names.partition(b"\0")[0].decode()
    found = describe(title, "", tree.links, mimicking)
    free = [name for name, joint in found.joints.items() if joint.movable and not joint.mimic]
    standing = {name: float(model.qpos0[model.jnt_qposadr[joints.index(name)]]) for name in free}
    left_out = [*unread(model, kept), *rules.left_out]
    left_out += [("The loose object {} is not part of the robot.", bodies[body]) for body in loose]
    found = replace(
        found,
        effort_joints=tuple(name for name in free if name not in rules.locked),
        unmodelled=tuple(named_together(left_out)),
        gravity=tuple((model.opt.gravity * (not is_off(model, "GRAVITY")) + 0.0).tolist()),
        standing={name: x for name, x in (standing | rules.locked).items() if x},
        tool_frame=next(filter(found.links.__contains__, _TOOL_SITES), ""),
    )
    return with_drives(found, model)


def pose_of(position: Array, wxyz: Array) -> pin.SE3:
    """Return the pose of MuJoCo's position and quaternion."""
    return pin.SE3(quaternion_rotation(np.roll(wxyz, -1).tolist(), "a body"), np.array(position))


def _robot_bodies(model: Model) -> tuple[list[int], list[int]]:
    """Return the robot's bodies with its root first, and the tops of the loose objects.

    A robot on a free joint has that body as its root, which FloatingRobot frees again.
    """
    tops, kinds = model.body_rootid[model.jnt_bodyid], model.jnt_type
    jointed = set(tops[kinds != FREE].tolist())
    free = set(tops[kinds == FREE].tolist())
    kept = [x for x in range(model.nbody) if model.body_rootid[x] not in free - jointed]
    if len(jointed) == 1 and jointed <= free:
        (top,) = jointed
        if is_upright(pose_of(model.body_pos[top], model.body_quat[top])):
            kept = [body for body in kept if model.body_rootid[body] == top]
    return kept, sorted(free - jointed)


def _freedom(model: Model, index: int, name: str) -> Freedom:
    kind, dof = model.jnt_type[index], model.jnt_dofadr[index]
    if kind in (FREE, BALL):
        return Freedom(Joint(name, "floating" if kind == FREE else "fixed", "", ""))
    limited = bool(model.jnt_limited[index])
    lower, upper = model.jnt_range[index].tolist() if limited else (-math.inf, math.inf)
    joint = Joint(
        name,
        "prismatic" if kind == SLIDE else "revolute" if limited else "continuous",
        "",
        "",
        lower,
        upper,
        damping=float(model.dof_damping[dof]) * (not is_off(model, "DAMPER", "PASSIVE")),
        friction=float(model.dof_frictionloss[dof]) * (not is_off(model, "FRICTIONLOSS")),
        armature=float(model.dof_armature[dof]),
        axis=tuple(model.jnt_axis[index].tolist()),
    )
    return Freedom(joint, model.jnt_pos[index], float(model.qpos0[model.jnt_qposadr[index]]))

"""Names and flags of a compiled MJCF model, and what it holds that we do not model."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import compress

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.errors import ModelError
from dynamics_node.model.description.mjcf.compiling import Model, library

FREE, BALL, SLIDE, HINGE = range(4)  # mjtJoint

# An attribute of joints and tendons -> its ``actuators`` parameter.
TERM_PARAMETERS = {"armature": "armature", "damping": "viscous_friction"}
TERM_PARAMETERS |= {"frictionloss": "coulomb_friction"}

_COUNTS = {"body": "nbody", "joint": "njnt", "tendon": "ntendon", "equality": "neq"}
_LOSSES = ("damping", "frictionloss", "armature")
_CHECKED = (
    *(f"body_{key}" for key in ("pos", "quat", "ipos", "iquat", "mass", "inertia")),
    *(f"jnt_{key}" for key in ("pos", "axis", "range", "actfrcrange")),
    *(f"actuator_{key}" for key in ("gear", "gainprm", "ctrlrange", "forcerange")),
    *(f"{kind}_{key}" for kind in ("dof", "tendon", "actuator") for key in _LOSSES),
)
# By kind of element: fields that change the dynamics unless they are zero, and what they are.
_UNREAD = {
    "body": {"body_gravcomp": "gravcomp of {} is left out. Set hardware_compensation for it."},
    "joint": {
        "jnt_stiffness": "spring of {} is left out.",
        "jnt_stiffnesspoly": "spring of {} is left out.",
    },
    "tendon": {
        "tendon_stiffness": "spring of the tendon {} is left out.",
        "tendon_stiffnesspoly": "spring of the tendon {} is left out.",
        "tendon_dampingpoly": "nonlinear damping of the tendon {} is left out.",
        "tendon_limited": "range of the tendon {} is not checked.",
    },
    "actuator": {"actuator_dampingpoly": "nonlinear damping of the actuator {} is left out."},
}


def names(model: Model, kind: str) -> list[str]:
    """Return the names of all elements of a kind; one that has none is numbered."""
    count = getattr(model, _COUNTS[kind]) if kind in _COUNTS else len(model.actuator_trntype)
    element = getattr(model, kind)
    return [element(index).name or f"{kind}_{index}" for index in range(count)]


def field(model: Model, name: str, index: int) -> Array:
    """Return an element's entries in a field, which older releases of MuJoCo may lack."""
    return np.ravel(getattr(model, name)[index]) if hasattr(model, name) else np.zeros(1)


def control_of(model: Model, actuator: int) -> int:
    """Return the index of an actuator's first control; in newer releases some have several."""
    return int(field(model, "actuator_ctrladr", actuator)[0]) or actuator


def is_off(model: Model, *flags: str) -> bool:
    """Tell whether one of these flags of ``<option>``, by any release's name, is disabled."""
    bits = (getattr(library().mjtDisableBit, f"mjDSBL_{flag}", 0) for flag in flags)
    return any(model.opt.disableflags & int(bit) for bit in bits)


def driven_joints(model: Model) -> dict[int, int]:
    """Return the index of the joint of each actuator that is on one."""
    on_joint = model.actuator_trntype <= int(library().mjtTrn.mjTRN_JOINTINPARENT)
    return {int(x): int(model.actuator_trnid[x, 0]) for x in np.flatnonzero(on_joint)}


def check_numbers(model: Model) -> None:
    """Refuse what MuJoCo compiles, but no robot has."""
    owners = {"body": names(model, "body"), "jnt": names(model, "joint")}
    owners |= {"dof": [owners["jnt"][x] for x in model.dof_jntid]}
    owners |= {kind: names(model, kind) for kind in ("tendon", "actuator")}
    for name in filter(partial(hasattr, model), _CHECKED):
        kind, _, key = name.partition("_")
        values = getattr(model, name)
        bad = np.isnan(values) if key.endswith("range") else ~np.isfinite(values)
        if (bad := bad | ((values < 0) & (key in _LOSSES))).any():
            owner = owners[kind][min(np.argwhere(bad)[0, 0], len(owners[kind]) - 1)]
            cure = "a finite number" + " that is not negative" * (key in _LOSSES)
            raise ModelError(f"'{owner}' has {values[bad][0]:g} in its {key}. Write {cure}.")
    if not np.isfinite(model.opt.gravity).all():
        raise ModelError("its gravity is not finite. Write three numbers.")


def _unread_ranges(model: Model) -> Iterator[tuple[str, str]]:
    """Yield the servos whose commands have a narrower range than their joints."""
    joints, actuators = driven_joints(model), names(model, "actuator")
    for index in np.flatnonzero(model.actuator_biastype).tolist():
        control = control_of(model, index)
        limited = model.actuator_ctrllimited[control], model.actuator_actlimited[index]
        ranges = model.actuator_ctrlrange[control], model.actuator_actrange[index]
        gain, (_, stiffness, _) = (
            model.actuator_gainprm[index, 0],
            model.actuator_biasprm[index, :3],
        )
        for ends in compress(ranges, limited):
            if stiffness and index in joints and model.jnt_limited[joints[index]]:
                reach = np.sort(ends * gain / -stiffness / (model.actuator_gear[index, 0] or 1.0))
                if (
                    np.diff([model.jnt_range[joints[index]], reach], axis=0) * [1, -1] < 1e-3
                ).all():
                    continue
            yield "The range of commands of the servo {} is not checked.", actuators[index]


def unread(model: Model, bodies: Collection[int]) -> Iterator[tuple[str, str]]:
    """Yield a sentence and a name for each thing that acts on these bodies, drives aside."""
    for kind, fields in _UNREAD.items():
        for index, name in enumerate(names(model, kind)):
            if kind != "body" or index in bodies:
                yield from (
                    (f"The {x}", name)
                    for key, x in fields.items()
                    if field(model, key, index).any()
                )
    for index, name in enumerate(names(model, "joint")):
        if model.jnt_type[index] == BALL:
            yield "The ball joint {} is taken as fixed. Write it as three hinges.", name
        elif field(model, "dof_dampingpoly", model.jnt_dofadr[index]).any():
            yield "The nonlinear damping of {} is left out.", name
    yield from _unread_ranges(model)
    for name in ("density", "viscosity"):
        if getattr(model.opt, name):
            yield "The {} of the medium is left out.", name
    for name in ("flex", "plugin"):
        if getattr(model, f"n{name}"):
            yield "What a {} adds is left out.", name

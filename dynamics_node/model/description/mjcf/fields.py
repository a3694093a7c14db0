"""Names and flags of a compiled MJCF model, and what it holds that we do not model."""

from collections.abc import Collection, Iterator

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.description.mjcf.compiling import Model, library

FREE, BALL, SLIDE, HINGE = range(4)  # mjtJoint

_COUNTS = {"body": "nbody", "joint": "njnt", "tendon": "ntendon", "equality": "neq"}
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


def is_off(model: Model, *flags: str) -> bool:
    """Tell whether one of these flags of ``<option>``, by any release's name, is disabled."""
    bits = (getattr(library().mjtDisableBit, f"mjDSBL_{flag}", 0) for flag in flags)
    return any(model.opt.disableflags & int(bit) for bit in bits)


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
    for name in ("density", "viscosity"):
        if getattr(model.opt, name):
            yield "The {} of the medium is left out.", name
    for name in ("flex", "plugin"):
        if getattr(model, f"n{name}"):
            yield "What a {} adds is left out.", name

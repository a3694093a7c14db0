"""An SDF joint as one or two joints with one degree of freedom."""

import math
from dataclasses import replace

import numpy as np

from dynamics_node.errors import ModelError, suggestion
from dynamics_node.model.description.assembly import Freedom
from dynamics_node.model.description.base import Joint, Mimic
from dynamics_node.model.description.markup import Element
from dynamics_node.model.description.sdf.document import is_true, value, values, version_of
from dynamics_node.model.description.sdf.frames import Frames

SECOND = "_axis2"  # ends the name of a joint's second degree of freedom

_TWO_AXES = ("universal", "revolute2")
_KINDS = ("revolute", "continuous", "prismatic", "screw", *_TWO_AXES, "ball", "fixed")
_UNLIMITED = 1e15  # older files write 1e16


def freedoms(frames: Frames, joint: Element, link: Element) -> list[Freedom]:
    """Return how a joint lets its child ``link`` move."""
    name, owner, kind = frames.name(joint), frames.owner(joint), joint.get("type", "")
    if kind not in _KINDS:
        raise ModelError(f"{owner} has the type '{kind}'. {suggestion(kind, _KINDS)}")
    if kind in ("ball", "fixed"):
        return [Freedom(Joint(name, "fixed", "", ""))]
    found = [_about(frames, joint, link, "axis")]
    if found[0].lower == found[0].upper == 0 and kind == "revolute":  # how old files weld links
        found = [Joint(name, "fixed", "", "")]
    elif kind in _TWO_AXES:
        found.append(replace(_about(frames, joint, link, "axis2"), name=name + SECOND))
    elif kind == "screw":
        old = -2 * math.pi / (value(joint, "thread_pitch", owner, -2 * math.pi) or math.inf)
        lead = Mimic(name, value(joint, "screw_thread_pitch", owner, old) / (2 * math.pi), 0.0)
        found.append(Joint(f"{name}_travel", "prismatic", "", "", mimic=lead, axis=found[0].axis))
    anchor = frames.pose(link).actInv(frames.pose(joint).translation)
    return [Freedom(each, np.where(np.abs(anchor) < 1e-14, 0.0, anchor)) for each in found]


def _about(frames: Frames, joint: Element, link: Element, tag: str) -> Joint:
    axis, owner, kind = joint.find(tag), frames.owner(joint), joint.get("type")
    direction = np.array(values(axis, "xyz", owner, (0.0, 0.0, 1.0)))
    if not 0 < (length := np.linalg.norm(direction)) < math.inf:
        raise ModelError(f"{owner} has an <{tag}> of zero length. Give one such as 0 0 1.")
    frame: Element | None = joint
    if named := joint.xpath(f"string({tag}/xyz/@expressed_in)"):
        frame = frames.named(named, joint)
    elif version_of(joint) < (1, 5) or is_true(joint.findtext(f"{tag}/use_parent_model_frame")):
        frame = joint.getparent()
    direction = frames.pose(link).rotation.T @ frames.pose(frame).rotation @ direction / length
    lower = value(axis, "limit/lower", owner, -math.inf)
    upper = value(axis, "limit/upper", owner, math.inf)
    if kind == "continuous" or min(-lower, upper) > _UNLIMITED:
        lower, upper = -math.inf, math.inf
    if lower > upper:
        raise ModelError(f"{owner} has a <lower> of {lower:g} above its <upper>. Swap them.")
    losses = {key: value(axis, f"dynamics/{key}", owner, 0.0) for key in ("damping", "friction")}
    for key, amount in losses.items():
        if amount < 0:
            raise ModelError(f"{owner} has <{key}>{amount:g}</{key}>. It cannot be negative.")
    velocity, effort = (value(axis, f"limit/{x}", owner, math.inf) for x in ("velocity", "effort"))
    turning = "continuous" if lower == -upper == -math.inf else "revolute"
    return Joint(
        frames.name(joint),
        "prismatic" if kind == "prismatic" else turning,
        "",
        "",
        lower,
        upper,
        velocity if 0 < velocity < _UNLIMITED else math.inf,  # -1 is "none"
        effort if 0 < effort < _UNLIMITED else math.inf,
        losses["damping"],
        losses["friction"],
        _mimic(frames, joint, joint.find(f"{tag}/mimic")),
        axis=tuple(direction.tolist()),
    )


def _mimic(frames: Frames, joint: Element, mimic: Element | None) -> Mimic | None:
    if mimic is None:
        return None
    owner, leader = frames.owner(joint), frames.name(frames.named(mimic.get("joint", ""), joint))
    ratio = value(mimic, "multiplier", owner, 1.0)
    offset = value(mimic, "offset", owner, 0.0) - ratio * value(mimic, "reference", owner, 0.0)
    return Mimic(leader + SECOND * (mimic.get("axis") == "axis2"), ratio, offset)

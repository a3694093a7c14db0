"""What the ``<ros2_control>`` elements of a URDF or an SDF model say of joints and limits."""

import math
from dataclasses import replace

from dynamics_node.errors import ModelError
from dynamics_node.model.description.base import Description, Joint, StatedLimit
from dynamics_node.model.description.markup import Element, number

SOURCE = "<ros2_control>"

# A command interface -> the limits that its min and its max set, as ros2_control reads them.
_LIMITS = {
    "position": ("min_position", "max_position"),
    "velocity": ("max_velocity", "max_velocity"),
    "acceleration": ("max_deceleration", "max_acceleration"),
    "jerk": ("max_jerk", "max_jerk"),
    "effort": ("peak_effort", "peak_effort"),
}


def with_interfaces(description: Description, robot: Element) -> Description:
    """Return ``description`` with the limits of the command interfaces under ``robot``."""
    joints, driven = dict(description.joints), set()
    left_out: list[str] = []
    for element in robot.xpath("(. | .//model)/ros2_control/joint"):
        scopes = element.xpath("ancestor::model[parent::model]/@name")  # of an SDF's nested models
        joint = joints.get("::".join([*scopes, element.get("name", "")]))
        if joint is None or not joint.movable:
            continue
        found = []
        for interface in element.findall("command_interface"):
            by_effort = interface.get("name") == "effort"
            driven |= {joint.name} if by_effort else set()
            # The manager can be told not to enforce them. An effort limit still clamps our own.
            if by_effort or not interface.xpath("(. | ..)/limits[@enable='false']"):
                found += _limits(joint, interface, left_out)
        joints[joint.name] = replace(joint, limits=(*joint.limits, *found))
    turning = [name for name, joint in joints.items() if _counts_turns(joint)]
    for name in turning:
        kept = (x for x in joints[name].limits if not x.parameter.endswith("_position"))
        joints[name] = replace(joints[name], limits=tuple(kept))
    if turning:
        left_out.append(
            f"The range in {SOURCE} of {', '.join(turning)} is a full turn or more, so it is not "
            "checked: a continuous joint's turns are not counted. Make it revolute to count them."
        )
    return replace(
        description,
        joints=joints,
        effort_joints=tuple(name for name in joints if name in driven),
        unmodelled=(*description.unmodelled, *left_out),
    )


def _limits(joint: Joint, interface: Element, left_out: list[str]) -> list[StatedLimit]:
    kind, found = interface.get("name", ""), []
    owner = f"the {kind} command interface of joint '{joint.name}'"
    for param in interface.xpath("param[@name='min' or @name='max']"):
        end, text = param.get("name"), (param.text or "").strip()
        try:
            value = number(param.makeelement("param", value=text), "value", owner)
        except ModelError:
            if kind == "effort":  # it clamps commands, so it is never passed over
                raise
            value = math.nan
        if kind in _LIMITS and math.isfinite(value) and (value or kind == "position"):
            limit = value if kind == "position" else abs(value)
            found.append(StatedLimit(_LIMITS[kind][end == "max"], limit, SOURCE))
        else:
            left_out.append(
                f"The {end} '{text[:40]}' of {owner} is no limit that can be used. Give a number "
                "other than zero, or set the limit in the parameters."
            )
    return found


def _counts_turns(joint: Joint) -> bool:
    """Tell whether a continuous joint has a range that a wrapped position cannot be judged by."""
    lower, upper = joint.tightest("min_position"), joint.tightest("max_position")
    bounded = math.isfinite(lower) or math.isfinite(upper)
    return joint.kind == "continuous" and bounded and upper - lower > 6.28

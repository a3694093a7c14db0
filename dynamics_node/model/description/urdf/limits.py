"""The limits that a URDF joint states: ``<limit>``, ``<safety_controller>`` and Franka's rule."""

import math
from dataclasses import replace

from dynamics_node.errors import ModelError
from dynamics_node.model.description.base import OWN_LIMIT, Joint, StatedLimit
from dynamics_node.model.description.markup import Element, number

FRANKA = "position_based_velocity_limits"
SINCE_1_2 = ("acceleration", "deceleration", "jerk")  # attributes of <limit>


def with_limits(joint: Joint, element: Element, owner: str) -> Joint:
    """Return a movable joint with the limits that its ``<joint>`` states."""
    limit = element.find("limit")
    lower, upper, velocity, effort = (
        number(limit, key, owner, 0.0) for key in ("lower", "upper", "velocity", "effort")
    )
    if joint.kind == "continuous" or lower == upper == 0:
        lower, upper = -math.inf, math.inf
    if lower > upper:
        raise ModelError(f'{owner} has <limit lower="{lower:g}" upper="{upper:g}">. Swap them.')
    joint = replace(
        joint,
        lower=lower,
        upper=upper,
        velocity=velocity if velocity > 0 else math.inf,  # exporters write 0 or -1 for "unknown"
        effort=effort if effort > 0 else math.inf,
    )
    rates = {f"max_{key}": abs(_optional(limit, key, owner, math.inf)) for key in SINCE_1_2}
    stated = {
        OWN_LIMIT: {key: value for key, value in rates.items() if value},
        "<safety_controller>": _soft_limits(joint, element.find("safety_controller"), owner),
        f"<{FRANKA}>": _franka_limits(joint, element.find(FRANKA), owner),
    }
    limits = [
        StatedLimit(parameter, value, source)
        for source, values in stated.items()
        for parameter, value in values.items()
        if math.isfinite(value)
    ]
    return replace(joint, limits=tuple(limits))


def _optional(element: Element | None, key: str, owner: str, default: float) -> float:
    unlimited = element is not None and element.get(key, "").strip().lower().endswith("inf")
    return default if unlimited else number(element, key, owner, default)


def _soft_limits(joint: Joint, safety: Element | None, owner: str) -> dict[str, float]:
    """Return the range that MoveIt plans in, and the speed that ros2_control allows near it."""
    if safety is None or joint.kind == "continuous":
        return {}
    lower = _optional(safety, "soft_lower_limit", owner, -math.inf)
    upper = _optional(safety, "soft_upper_limit", owner, math.inf)
    if lower == upper == 0:  # as exporters write "none"
        lower, upper = -math.inf, math.inf
    values = {"min_position": lower, "max_position": upper}
    if (gain := _optional(safety, "k_position", owner, 0.0)) > 0:
        ends = {
            "approach_lower": max(lower, joint.lower),
            "approach_upper": min(upper, joint.upper),
        }
        values |= {"approach_gain": gain, **ends}
    return values


def _franka_limits(joint: Joint, rule: Element | None, owner: str) -> dict[str, float]:
    if rule is None or (deceleration := number(rule, "deceleration_limit", owner)) <= 0:
        return {}
    return {
        "approach_deceleration": deceleration,
        "approach_velocity_offset": abs(number(rule, "velocity_offset", owner, 0.0)),
        "approach_lower": joint.lower,
        "approach_upper": joint.upper,
    }
